package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

const (
	zipEncrypted   = 1 << 0 // a bit of FileHeader.Flags
	zipEntryMagic  = "PK\x01\x02"
	zipMagicSlack  = 2 // leaves room for the entries of zips that are stored in this one
	zipCreatorUnix = 3 // the high byte of FileHeader.CreatorVersion
)

func readZip(data []byte, b *budget) ([]tree.Item, error) {
	// Package zip holds all entries in memory before it returns one.
	if err := b.limits.Check(limit.Files, int64(bytes.Count(data, []byte(zipEntryMagic)))/zipMagicSlack, subject); err != nil {
		return nil, err
	}
	zr, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // admit judges names
		return nil, fmt.Errorf("the zip archive is truncated or damaged: %w", err)
	}
	// Package zip holds each entry to its stated size, so the whole archive can be
	// admitted before anything is inflated.
	items := make([]tree.Item, len(zr.File))
	for i, f := range zr.File {
		items[i] = zipItem(f)
		if err := b.admit(items[i].Path, items[i].Kind == tree.KindDir, f.UncompressedSize64); err != nil {
			return nil, entryError(f.Name, err)
		}
	}
	for i, f := range zr.File {
		if kind := items[i].Kind; kind != tree.KindFile && kind != tree.KindLink {
			continue
		}
		if items[i].Data, err = inflate(f); err != nil {
			return nil, entryError(f.Name, err)
		}
	}
	return items, nil
}

func zipItem(f *zip.File) tree.Item {
	item := tree.Item{Path: f.Name, Kind: tree.KindSpecial}
	if f.CreatorVersion>>8 != zipCreatorUnix {
		// Windows PowerShell separates directories with backslashes.
		item.Path = strings.ReplaceAll(f.Name, `\`, "/")
	}
	switch mode := f.Mode(); {
	case mode.IsDir() || strings.HasSuffix(item.Path, "/"):
		item.Kind = tree.KindDir
	case mode.IsRegular():
		item.Kind, item.Executable = tree.KindFile, mode&0o111 != 0
	case mode&fs.ModeSymlink != 0:
		item.Kind = tree.KindLink
	}
	return item
}

func inflate(f *zip.File) ([]byte, error) {
	if f.Flags&zipEncrypted != 0 {
		return nil, errors.New("it is encrypted with a password")
	}
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	data, err := readEntry(r, int(f.UncompressedSize64))
	return data, errors.Join(err, r.Close())
}
