package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

const tarBlock = 512

func readTar(r io.Reader, b *budget) ([]tree.Item, error) {
	stream := &tarStream{r: r, budget: b}
	tr := tar.NewReader(stream)
	var items []tree.Item
	byPath := map[string]int{}
	for {
		entryEnd := stream.offset
		header, err := tr.Next()
		switch {
		case errors.Is(err, io.EOF):
			if err := stream.checkEnd(entryEnd); err != nil {
				return nil, errorAfter(items, err)
			}
			return items, nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // admit judges names
			return nil, errorAfter(items, err)
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}

		var item tree.Item
		if header.Typeflag != tar.TypeLink {
			item, err = tarItem(tr, header, b)
		} else if i, found := byPath[path.Clean(header.Linkname)]; found {
			item = items[i]
			item.Path = header.Name
			err = b.admit(item.Path, false, uint64(len(item.Data)))
		} else {
			err = fmt.Errorf("it is a hard link to %.200q, which is not an earlier file", header.Linkname)
		}
		if err != nil {
			return nil, entryError(header.Name, err)
		}
		if item.Kind != tree.KindDir {
			byPath[path.Clean(item.Path)] = len(items)
		}
		items = append(items, item)
	}
}

func tarItem(tr *tar.Reader, header *tar.Header, b *budget) (tree.Item, error) {
	item := tree.Item{Path: header.Name, Kind: tree.KindSpecial}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		item.Kind, item.Executable = tree.KindFile, header.Mode&0o111 != 0
	case tar.TypeDir:
		item.Kind = tree.KindDir
	case tar.TypeSymlink:
		item.Kind, item.Data = tree.KindLink, []byte(header.Linkname)
	}
	size := uint64(max(header.Size, 0)) + uint64(len(item.Data))
	if err := b.admit(item.Path, item.Kind == tree.KindDir, size); err != nil {
		return tree.Item{}, err
	}
	// Reading every kind leaves the stream at the entry's end, which checkEnd relies on.
	if b.size > b.trusted {
		b.dropped = true
		_, err := io.Copy(io.Discard, tr)
		return item, err
	}
	data, err := readEntry(tr, int(size))
	if item.Kind == tree.KindFile {
		item.Data = data
	}
	return item, err
}

// errorAfter places a problem that lies between entries.
func errorAfter(items []tree.Item, err error) error {
	if len(items) == 0 {
		return fmt.Errorf("reading the first tar header: %w", explain(err))
	}
	return fmt.Errorf("after entry %.200q: %w", items[len(items)-1].Path, explain(err))
}

// tarStream counts the bytes of a tar, and bounds those that belong to no entry:
// extended headers, and whatever follows the end marker.
type tarStream struct {
	r      io.Reader
	budget *budget
	offset uint64
}

func (s *tarStream) Read(p []byte) (int, error) {
	if limits := s.budget.limits; s.offset > uint64(limits.TarSize()) {
		return 0, limits.Exceeded(limit.UnpackedSize, subject)
	}
	n, err := s.r.Read(p)
	s.offset += uint64(n)
	return n, err
}

// checkEnd makes sure that no entry is lost. Package tar takes a cut between two
// entries for the end, and stops at the first end marker even if more follows.
// Reading on also makes gzip verify its checksum.
func (s *tarStream) checkEnd(lastEntryEnd uint64) error {
	if s.offset < lastEntryEnd+tarBlock {
		return errTruncated
	}
	for buf := make([]byte, 16*tarBlock); ; {
		n, err := s.Read(buf)
		switch {
		case !allZero(buf[:n]):
			return errors.New("more data follows the tar's end marker, as when two archives are joined")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}
