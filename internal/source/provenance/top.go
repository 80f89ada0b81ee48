package provenance

import (
	"path/filepath"
)

// Top returns the top of the checkout that holds dir, and the slash path from there to dir. With no checkout, dir is the top.
// The top is relative to the working directory if dir is.
func Top(dir string) (top, below string) {
	resolved := realPath(dir)
	repo, _ := findCheckout(resolved) // a checkout that cannot be read still has its top
	below, err := filepath.Rel(repo.Root, resolved)
	if repo.Root == "" || err != nil {
		return dir, "."
	}
	if top, err = filepath.Rel(realPath("."), repo.Root); err != nil || filepath.IsAbs(dir) {
		top = repo.Root
	}
	return top, filepath.ToSlash(below)
}

// realPath returns an absolute path with no link in it, as far as that can be found.
func realPath(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		name = abs
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}
