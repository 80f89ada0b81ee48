package local

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// reader cannot leave its root, even if a directory is swapped for a link while
// it runs. It looks at an entry before opening it: opening a named pipe blocks.
type reader struct {
	dirs   *dirs
	info   fs.FileInfo // of the root
	memory slabs
	budget
}

// budget is spent by the size that a file states, before it is read: a sparse
// file takes no room on disk, and all of its size in memory.
type budget struct {
	limits limit.Limits
	read   *limit.Meter
}

func newBudget(limits limit.Limits) budget {
	return budget{limits, limits.Meter(limit.UnpackedSize, "what is read from the directory")}
}

func (r *reader) List(dir string) ([]tree.Entry, error) {
	e, err := r.find("list", dir, tree.KindDir)
	if err != nil {
		return nil, err
	}
	defer r.dirs.release(e.parent)
	f, err := e.open()
	if err != nil {
		return nil, e.failed(err)
	}
	defer f.Close()
	infos, err := f.Readdir(int(min(r.limits.Max(limit.Files)+1, math.MaxInt32)))
	if err == nil || errors.Is(err, io.EOF) {
		err = r.limits.Check(limit.Files, int64(len(infos)), "the directory")
	}
	if err != nil {
		return nil, err
	}
	entries := make([]tree.Entry, len(infos))
	for i, info := range infos {
		entries[i] = entryOf(info.Name(), info.Mode())
	}
	slices.SortFunc(entries, func(a, b tree.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

func (r *reader) Read(name string) ([]byte, error) {
	e, err := r.find("read", name, tree.KindFile, tree.KindLink)
	if err != nil {
		return nil, err
	}
	defer r.dirs.release(e.parent)
	if e.info.Mode().IsRegular() {
		if err := r.read.Take(e.info.Size()); err != nil {
			return nil, err
		}
		data, err := e.read(&r.memory)
		return data, e.failed(err)
	}
	target, err := e.parent.Readlink(e.base)
	if err != nil {
		return nil, e.failed(err)
	}
	if filepath.IsAbs(target) {
		target = r.relative(name, target)
	}
	return []byte(filepath.ToSlash(target)), nil
}

// found is an entry, with its directory open.
type found struct {
	name, base string
	parent     openDir
	info       fs.FileInfo
}

// find looks at name, which counts as missing unless it is one of kinds.
func (r *reader) find(op, name string, kinds ...tree.Kind) (found, error) {
	e := found{name: name, base: path.Base(name)}
	var err error
	if e.parent, err = r.dirs.take(path.Dir(name)); err == nil {
		if e.info, err = e.parent.Lstat(e.base); err == nil && slices.Contains(kinds, kindOf(e.info.Mode())) {
			return e, nil
		}
		r.dirs.release(e.parent)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		err = &fs.PathError{Op: op, Err: fs.ErrNotExist}
	}
	return found{}, e.failed(err)
}

// open does not block, which also spares os the calls that switch the mode.
func (e found) open() (*os.File, error) {
	return e.parent.OpenFile(e.base, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (e found) read(memory *slabs) ([]byte, error) {
	f, err := e.open()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// The byte beyond the size tells the end from a file that has grown.
	data := memory.take(e.info.Size() + 1)
	switch n, err := io.ReadAtLeast(f, data, max(1, len(data)-1)); {
	case n == len(data):
		return nil, &fs.PathError{Op: "read", Err: errors.New("the file grew while it was being read")}
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return data[:n:n], nil
	default:
		return nil, err
	}
}

// failed puts the entry's whole name into err.
func (e found) failed(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		inner.Path = e.name
	}
	return err
}

// relative rewrites the absolute target of link to start at the link, if it
// passes through the root. The root is recognised by identity, because it can
// have several names (/tmp and /private/tmp on macOS). The rest is not cleaned:
// ".." after another link does not undo it.
func (r *reader) relative(link, target string) string {
	for end := len(target); end > 0; end-- {
		if end < len(target) && !os.IsPathSeparator(target[end]) {
			continue
		}
		if info, err := os.Stat(target[:end]); err != nil || !os.SameFile(info, r.info) {
			continue
		}
		rest := strings.TrimLeft(filepath.ToSlash(target[end:]), "/")
		if rest == "" {
			rest = "."
		}
		return strings.Repeat("../", strings.Count(link, "/")) + rest
	}
	return target
}

func entryOf(name string, mode fs.FileMode) tree.Entry {
	kind := kindOf(mode)
	// The owner's bit alone, as in Git: the others depend on the umask.
	return tree.Entry{Name: name, Kind: kind, Executable: kind == tree.KindFile && mode&0o100 != 0}
}

func kindOf(mode fs.FileMode) tree.Kind {
	switch {
	case mode.IsRegular():
		return tree.KindFile
	case mode.IsDir():
		return tree.KindDir
	case mode&fs.ModeSymlink != 0:
		return tree.KindLink
	}
	return tree.KindSpecial
}
