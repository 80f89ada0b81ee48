package source

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
)

// Base is a commit of a checkout, which stands in for the files that are checked out. It is read from Git's objects,
// so nothing is written. Its methods take the absolute paths that the files would have. It is safe for concurrent use.
type Base struct {
	// Commit is the whole hash.
	Commit string
	// FollowLinks shows each link as its target, as local.Following does.
	FollowLinks bool

	root   string
	files  tree.Reader
	driver *git.Driver
}

// OpenBase opens the commit rev of the checkout that holds dir. A submodule is read when it is first entered.
func OpenBase(ctx context.Context, dir, rev string, opts Options) (*Base, error) {
	root := checkoutOf(dir)
	if root == "" {
		return nil, report.Errorf(report.RuleBase, report.Place{}, "--base names a commit, but %s is in no Git checkout", dir).
			Fix("run it in a clone of the repository")
	}
	d, err := git.New(config.Source{Git: root}, opts.Env())
	if err != nil {
		return nil, err
	}
	pin, err := d.ResolveRevision(ctx, rev)
	if err == nil {
		_, err = d.Fetch(ctx, pin)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return &Base{Commit: pin.Commit, root: root, files: d.RemoteBase(ctx, true), driver: d}, nil
}

// checkoutOf returns the top of the work tree that holds dir, or "".
func checkoutOf(dir string) string {
	info, _, _ := provenance.Detect(dir, func(string) string { return "" })
	return info.Root
}

// Close releases the repository's open files.
func (b *Base) Close() error { return b.driver.Close() }

// ReadFile reads a file of the commit, through any links.
func (b *Base) ReadFile(name string) ([]byte, error) {
	file, inside := b.pathOf(name)
	if !inside {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	file, _, err := b.resolve(file)
	if err != nil {
		return nil, err
	}
	return b.files.Read(file)
}

// PathFrom returns the slash path from dir to name, if that lies in or below it.
func (b *Base) PathFrom(dir, name string) (string, bool) {
	top, dirInside := b.pathOf(dir)
	file, fileInside := b.pathOf(name)
	if !dirInside || !fileInside || !tree.Within(top, file) {
		return "", false
	}
	return tree.Rel(top, file), true
}

// pathOf returns the path from the top of the checkout. Only links on the way into the checkout are followed,
// since those within it may differ in the commit.
func (b *Base) pathOf(name string) (string, bool) {
	var parents []string
	for dir := name; !slices.Contains(parents, dir); dir = filepath.Dir(dir) {
		parents = append(parents, dir)
	}
	for _, dir := range slices.Backward(parents) {
		resolved, errLinks := filepath.EvalSymlinks(dir)
		within, errWithin := filepath.Rel(b.root, resolved)
		rest, errRest := filepath.Rel(dir, name)
		if errors.Join(errLinks, errWithin, errRest) == nil && filepath.IsLocal(within) {
			return filepath.ToSlash(filepath.Join(within, rest)), true
		}
	}
	return "", false
}

// maxLinks is how many links one path may lead through, as on Linux.
const maxLinks = 40

// resolve follows the links in a path of the commit. One that leaves the commit, or loops, leads nowhere.
func (b *Base) resolve(name string) (string, tree.Entry, error) {
	absent := &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	at, entry, links := ".", tree.Entry{Kind: tree.KindDir}, 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		step, next := rest[0], path.Join(at, rest[0])
		rest = rest[1:]
		if tree.Escapes(next) {
			return "", entry, absent
		}
		if step == "" || step == "." || step == ".." {
			at, entry = next, tree.Entry{Kind: tree.KindDir}
			continue
		}
		entries, err := b.files.List(at)
		if err != nil {
			return "", entry, err
		}
		i := slices.IndexFunc(entries, func(e tree.Entry) bool { return e.Name == step })
		if i < 0 {
			return "", entry, absent
		}
		entry = entries[i]
		if entry.Kind != tree.KindLink {
			at = next
			continue
		}
		target, err := b.files.Read(next)
		if err != nil {
			return "", entry, err
		}
		links++
		if links > maxLinks || path.IsAbs(string(target)) {
			return "", entry, absent
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	return at, entry, nil
}

// directory returns a path source as the commit has it. It returns nil for one that no commit of this checkout can
// hold: it lies outside, or is another repository's clone.
func (b *Base) directory(name string) (tree.Reader, error) {
	written, inside := b.pathOf(name)
	if !inside {
		return nil, nil
	}
	dir, entry, err := b.resolve(written)
	switch {
	case err == nil && entry.Kind == tree.KindDir:
		return baseDirectory{b, dir}, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case checkoutOf(name) != b.root:
		return nil, nil
	}
	return nil, report.Errorf(report.RuleSource, report.Place{}, "the commit has no directory %s", written)
}

// headOf returns the commit in place of pin, if spec reads whatever this very checkout has checked out.
func (b *Base) headOf(spec config.Source, pin driver.Pin) driver.Pin {
	if b == nil || !filepath.IsAbs(spec.Git) || spec.Commit+spec.Branch+spec.Tag+spec.SemVer+spec.Ref+spec.AnyRef != "" {
		return pin
	}
	if dir, _ := b.pathOf(spec.Git); dir == "." {
		pin.Commit = b.Commit
	}
	return pin
}

// baseDirectory is the files below one directory of a Base.
type baseDirectory struct {
	base *Base
	dir  string
}

// locate returns the commit's path for a name in the directory.
func (d baseDirectory) locate(name string) string {
	name = path.Join(d.dir, name)
	if d.base.FollowLinks {
		if target, _, err := d.base.resolve(name); err == nil {
			return target
		}
	}
	return name
}

func (d baseDirectory) Read(name string) ([]byte, error) { return d.base.files.Read(d.locate(name)) }

func (d baseDirectory) List(name string) ([]tree.Entry, error) {
	dir := d.locate(name)
	entries, err := d.base.files.List(dir)
	if err != nil || !d.base.FollowLinks {
		return entries, err
	}
	entries = slices.Clone(entries)
	for i, e := range entries {
		if e.Kind != tree.KindLink {
			continue
		}
		// A link to a directory above it would never end, so it stays a link.
		if target, found, err := d.base.resolve(path.Join(dir, e.Name)); err == nil && !tree.Within(target, dir) {
			entries[i].Kind, entries[i].Executable = found.Kind, found.Executable
		}
	}
	return entries, nil
}
