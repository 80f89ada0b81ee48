package provenance

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/source/gitdir"
)

// Ignored tells which paths of a work tree Git ignores. It reads files as they
// are needed, and is safe for concurrent use.
//
// Its answers only ever cause a warning, so a file that cannot be read counts as
// empty. The user's global excludes are left out: they differ between hosts.
type Ignored struct {
	repo gitdir.Repository
	// tracked returns the sorted paths of the index.
	tracked func() []string

	mu   sync.Mutex
	dirs map[string]*ignoreDir
}

// ignoreDir is what decides about the entries of one directory.
type ignoreDir struct {
	// rules are those of the directory and its parents. The last match wins.
	rules []ignoreRule
	// excluded says that the directory or a parent matched. No rule below undoes that.
	excluded bool
	// nested is the submodule or other checkout that the directory belongs to.
	nested *Ignored
}

// GitIgnored returns the rules of the work tree at root, which is Info.Root.
// Outside a checkout nothing is ignored.
func GitIgnored(root string) *Ignored {
	if root == "" {
		return &Ignored{}
	}
	repo, err := findCheckout(root)
	if err != nil {
		return &Ignored{}
	}
	return newIgnored(repo)
}

func newIgnored(repo gitdir.Repository) *Ignored {
	return &Ignored{repo: repo, tracked: sync.OnceValue(repo.TrackedPaths), dirs: map[string]*ignoreDir{}}
}

// Match reports whether Git ignores the file or directory at absPath. A tracked
// file is not ignored, nor is a directory that holds one.
func (g *Ignored) Match(absPath string, isDir bool) bool {
	name, ok := g.relative(absPath)
	if !ok {
		return false
	}
	g.mu.Lock()
	parent := g.dir(path.Dir(name))
	g.mu.Unlock()
	if parent.nested != nil {
		return parent.nested.Match(absPath, isDir)
	}
	return parent.excludes(name, isDir) && !g.isTracked(name)
}

// relative returns the slash path of absPath below the root.
func (g *Ignored) relative(absPath string) (string, bool) {
	if g.repo.Root == "" {
		return "", false
	}
	rel, err := filepath.Rel(g.repo.Root, absPath)
	if err != nil || !filepath.IsLocal(rel) {
		// The root has its links resolved, and the caller's path may not.
		dir, err := filepath.EvalSymlinks(filepath.Dir(absPath))
		if err != nil {
			return "", false
		}
		if rel, err = filepath.Rel(g.repo.Root, filepath.Join(dir, filepath.Base(absPath))); err != nil {
			return "", false
		}
	}
	return filepath.ToSlash(rel), rel != "." && filepath.IsLocal(rel)
}

// dir loads a directory and its parents. The caller holds g.mu.
func (g *Ignored) dir(name string) *ignoreDir {
	d, ok := g.dirs[name]
	if !ok {
		d = g.load(name)
		g.dirs[name] = d
	}
	return d
}

func (g *Ignored) load(name string) *ignoreDir {
	onDisk := filepath.Join(g.repo.Root, filepath.FromSlash(name))
	gitignore := filepath.Join(onDisk, ".gitignore")
	if name == "." {
		exclude := filepath.Join(g.repo.Common, "info", "exclude")
		return &ignoreDir{rules: slices.Concat(readRules(exclude, name), readRules(gitignore, name))}
	}
	parent := g.dir(path.Dir(name))
	if parent.nested != nil {
		return parent
	}
	excluded := parent.excludes(name, true)
	repo, err := gitdir.Open(onDisk)
	if err == nil && repo.Root != "" && (!excluded || g.isTracked(name)) {
		return &ignoreDir{nested: newIgnored(repo)}
	}
	if excluded {
		return &ignoreDir{excluded: true}
	}
	return &ignoreDir{rules: append(slices.Clip(parent.rules), readRules(gitignore, name)...)}
}

func (d *ignoreDir) excludes(name string, isDir bool) bool {
	for _, rule := range slices.Backward(d.rules) {
		if rule.matches(name, isDir) {
			return !rule.negated
		}
	}
	return d.excluded
}

// isTracked reports whether the index holds name or a path below it.
func (g *Ignored) isTracked(name string) bool {
	tracked := g.tracked()
	if _, found := slices.BinarySearch(tracked, name); found {
		return true
	}
	i, _ := slices.BinarySearch(tracked, name+"/")
	return i < len(tracked) && strings.HasPrefix(tracked[i], name+"/")
}
