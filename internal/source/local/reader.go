package local

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fluxpack/fluxpack/internal/limit"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// reader cannot leave its root, even if a directory is swapped for a link while
// it runs. It looks at an entry before opening it: opening a named pipe blocks.
type reader struct {
	root *os.Root
	info fs.FileInfo // of the root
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
	if _, err := r.expect("list", dir, tree.KindDir); err != nil {
		return nil, err
	}
	f, err := r.root.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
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
	info, err := r.expect("read", name, tree.KindFile, tree.KindLink)
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() {
		if err := r.read.Take(info.Size()); err != nil {
			return nil, err
		}
		return r.root.ReadFile(name)
	}
	target, err := r.root.Readlink(name)
	if err != nil {
		return nil, err
	}
	if filepath.IsAbs(target) {
		target = r.relative(name, target)
	}
	return []byte(filepath.ToSlash(target)), nil
}

// expect describes name, which counts as missing unless it is one of kinds.
func (r *reader) expect(op, name string, kinds ...tree.Kind) (fs.FileInfo, error) {
	info, err := r.root.Lstat(name)
	switch {
	case err == nil && slices.Contains(kinds, kindOf(info.Mode())):
		return info, nil
	case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return nil, err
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
