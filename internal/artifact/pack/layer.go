package pack

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// ContentDigest returns the digest of a gzip layer's bytes before compression.
// It reads the layer to its end, so a truncated or corrupt one is an error.
//
// It fails for a tar of more than most bytes.
func ContentDigest(layer io.Reader, most int64) (string, error) {
	zr, err := gzip.NewReader(layer)
	if err != nil {
		return "", fmt.Errorf("reading the layer as gzip: %w", err)
	}
	sum := sha256.New()
	if size, err := io.Copy(sum, io.LimitReader(zr, most+1)); err != nil {
		return "", fmt.Errorf("decompressing the layer: %w", err)
	} else if size > most {
		return "", fmt.Errorf("the layer holds more than %d bytes", most)
	}
	return digest(sum.Sum(nil)), nil
}

// packLayer returns t as tar+gzip, and the digest of the tar.
func packLayer(t *tree.Tree) (layer []byte, content string, err error) {
	sum, blocks := sha256.New(), newBlockWriter()
	tarErr := writeTar(io.MultiWriter(sum, blocks), t)
	layer, err = blocks.finish()
	if tarErr != nil {
		return nil, "", tarErr
	}
	return layer, digest(sum.Sum(nil)), err
}

type tarEntry struct {
	name string
	kind byte
	mode int64
	data []byte
}

// writeTar defines the content digest. Any change to its bytes gives every
// published artifact a new revision.
func writeTar(w io.Writer, t *tree.Tree) error {
	tw := tar.NewWriter(w)
	for _, e := range tarEntries(t) {
		err := tw.WriteHeader(&tar.Header{
			Typeflag: e.kind,
			Name:     e.name,
			Mode:     e.mode,
			Size:     int64(len(e.data)),
			ModTime:  time.Unix(0, 0),
			// Plain USTAR, with a record of its own only for a long or non-ASCII name.
			Format: tar.FormatPAX,
		})
		if err == nil {
			_, err = tw.Write(e.data)
		}
		if err != nil {
			return fmt.Errorf("%.200q: %w", e.name, err)
		}
	}
	return tw.Close()
}

// tarEntries is sorted by name. A directory's name ends in a slash, so it comes
// right before what it holds. The root has no entry.
func tarEntries(t *tree.Tree) []tarEntry {
	entries := make([]tarEntry, 0, t.Len())
	for dir := range t.Dirs() {
		entries = append(entries, tarEntry{name: dir + "/", kind: tar.TypeDir, mode: 0o755})
	}
	for f := range t.Files() {
		e := tarEntry{name: f.Path, kind: tar.TypeReg, mode: 0o644, data: f.Data}
		if f.Executable {
			e.mode = 0o755
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b tarEntry) int { return strings.Compare(a.name, b.name) })
	return entries
}
