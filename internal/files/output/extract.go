package output

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// maxClashes is how many clashes an error spells out.
const maxClashes = 20

// Extract adds files to dir, which it creates if it is missing. A file that is
// already there with the same content is left alone. Anything else in the way,
// a link included, is an error, and then nothing is written.
func Extract(ctx context.Context, dir string, files *tree.Tree) error {
	return Transact(ctx, dir, func(tx *Transaction) error {
		m := merge{tx: tx, files: files}
		if err := m.plan("."); err != nil {
			return err
		}
		if len(m.clashes) > 0 {
			return m.clashError()
		}
		if len(m.absent) == 0 {
			return nil
		}
		staged, err := tx.stageTree(ctx, files)
		if err != nil {
			return err
		}
		for _, name := range m.absent {
			if err := tx.move(path.Join(staged, name), name); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// merge compares a tree with what a directory holds.
type merge struct {
	tx    *Transaction
	files *tree.Tree
	// absent lists the files and whole directories to move in.
	absent  []string
	clashes []string
}

// plan visits the entries of dir, which exists on disk and is not a link.
func (m *merge) plan(dir string) error {
	entries, err := m.files.List(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := m.planEntry(path.Join(dir, e.Name), e.Kind == tree.KindDir); err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) planEntry(name string, isDir bool) error {
	info, err := m.tx.root.Lstat(name)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case strings.HasPrefix(path.Base(name), OwnPrefix):
		// A marker from elsewhere would let a later build replace the user's directories.
		m.clash(name, "a name that fluxpack keeps for itself")
	case absent && slices.Contains(strings.Split(strings.ToLower(path.Dir(name)), "/"), ".git"):
		// A new hook would run with the user's next Git command.
		m.clash(name, "inside an existing Git directory")
	case absent:
		m.absent = append(m.absent, name)
	case err != nil:
		return err
	case isDir && info.IsDir():
		return m.plan(name)
	case info.Mode()&fs.ModeSymlink != 0:
		m.clash(name, "a link")
	case isDir:
		m.clash(name, "not a directory")
	case !info.Mode().IsRegular():
		m.clash(name, "not a regular file")
	default:
		return m.compare(name, info)
	}
	return nil
}

func (m *merge) compare(name string, info fs.FileInfo) error {
	want, _ := m.files.File(name)
	same := info.Size() == int64(len(want.Data))
	if same {
		data, err := m.tx.root.ReadFile(name)
		if err != nil {
			return err
		}
		same = bytes.Equal(data, want.Data)
	}
	switch {
	case !same:
		m.clash(name, "other content")
	case want.Executable && info.Mode()&0o111 == 0 && runtime.GOOS != "windows":
		m.clash(name, "not executable")
	}
	return nil
}

func (m *merge) clash(name, why string) {
	m.clashes = append(m.clashes, filepath.FromSlash(name)+" ("+why+")")
}

func (m *merge) clashError() error {
	return errorf("the artifact clashes with %s at %s", m.tx.root.Name(), report.FirstOf(m.clashes, maxClashes)).
		Fix("pull into an empty directory, or move these out of the way")
}
