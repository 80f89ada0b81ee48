package provenance

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"

	gitconfig "github.com/go-git/go-git/v5/config"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/source/gitdir"
)

// Submodules tells which directories of this host are Git submodules. Its zero value is ready, and safe for concurrent use.
type Submodules struct {
	// named has the slash paths that a directory's .gitmodules and index name.
	named memo.Map[string, []string]
}

// Has reports whether a directory above dir names it as a submodule, up to the top of the checkout that holds it.
// A .gitmodules counts without a checkout too, as in an exported archive or a container's copy.
func (s *Submodules) Has(dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for rel := ""; dir != filepath.Dir(dir); {
		rel, dir = path.Join(filepath.Base(dir), rel), filepath.Dir(dir)
		repo, _ := gitdir.Open(dir) // most directories are no repository
		named, _ := s.named.Get(dir, func() ([]string, error) { return submodulesOf(dir, repo), nil })
		if found := slices.Contains(named, rel); found || repo.Root != "" {
			return found
		}
	}
	return false
}

// submodulesOf takes a file that cannot be read as empty.
func submodulesOf(dir string, repo gitdir.Repository) []string {
	var paths []string
	if repo.Root != "" && repo.Private != "" {
		paths = repo.SubmodulePaths()
	}
	modules := gitconfig.NewModules()
	if file := filepath.Join(dir, ".gitmodules"); isFile(file) {
		data, _ := os.ReadFile(file)
		_ = modules.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")))
	}
	for _, module := range modules.Submodules {
		paths = append(paths, path.Clean(module.Path))
	}
	return paths
}
