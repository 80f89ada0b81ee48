package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Layout is an OCI image layout on disk.
type Layout struct {
	Dir     string
	Entries []Entry
}

func newLayout(dir string, index *layoutIndex) *Layout {
	l := &Layout{Dir: dir}
	for _, e := range index.entries {
		l.Entries = append(l.Entries, e.Entry)
	}
	return l
}

// ReadLayout reads the index of the layout in dir.
func ReadLayout(dir string) (*Layout, error) {
	data, err := os.ReadFile(filepath.Join(dir, indexFile))
	if err != nil {
		return nil, report.Errorf(report.RuleLayout, report.Place{}, "%s is not an OCI layout: %w", dir, err).
			Fix("name the directory that holds %s", indexFile)
	}
	index, err := parseIndex(data)
	if err != nil {
		return nil, report.Errorf(report.RuleLayout, report.Place{File: filepath.Join(dir, indexFile)}, "the layout's index is damaged: %w", err).
			Fix("write or transfer the layout again")
	}
	return newLayout(dir, index), nil
}

// PreviewLayout returns what UpdateLayout would find in dir, and writes nothing.
func PreviewLayout(dir string) (*Layout, error) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return &Layout{Dir: dir}, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	if isNew, err := checkLayout(root); isNew || err != nil {
		return &Layout{Dir: dir}, err
	}
	return ReadLayout(dir)
}

// Blob reads a blob and verifies its size and digest. It follows no link out of the layout.
func (l *Layout) Blob(digest string, size int64) ([]byte, error) {
	data, err := l.readBlob(digest, size)
	if err != nil {
		return nil, report.Errorf(report.RuleLayout, report.Place{}, "blob %s of the layout %s is missing or damaged: %w", digest, l.Dir, err).
			Fix("write or transfer the layout again")
	}
	return data, nil
}

func (l *Layout) readBlob(digest string, size int64) ([]byte, error) {
	if !digestRE.MatchString(digest) {
		return nil, errors.New("that is not a digest")
	}
	f, err := os.OpenInRoot(l.Dir, blobPath(digest))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, size+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) != size {
		return nil, fmt.Errorf("its size is not %d bytes", size)
	}
	if got := ociref.DigestOf(data); got != digest {
		return nil, fmt.Errorf("its bytes have digest %s", got)
	}
	return data, nil
}
