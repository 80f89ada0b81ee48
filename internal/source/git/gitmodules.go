package git

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	gitconfig "github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// gitlink is a submodule as one commit records it.
type gitlink struct {
	name, path, url string
	commit          plumbing.Hash
}

// isSubmodule reports whether the tree has a submodule's commit at name.
func (r *reader) isSubmodule(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, err := r.find(name, tree.KindSubmodule)
	return err == nil
}

// gitlinks returns the submodules that both .gitmodules and the tree have. As
// in Git, an entry without a commit in the tree means nothing. A commit without
// an entry stays a tree.KindSubmodule, which is an error to include.
func (r *reader) gitlinks() ([]gitlink, error) {
	data, err := r.Read(".gitmodules")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// go-git leaves out the entries whose name or path climbs out of its directory.
	modules := gitconfig.NewModules()
	if modules.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff"))) != nil {
		// The parser's message may quote an address with its password.
		return nil, report.Errorf(report.RuleSource, report.Place{}, "the .gitmodules of %s is not in Git's config format", r.name).
			Fix("find the line with: git config --file .gitmodules --list")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var links []gitlink
	for _, name := range slices.Sorted(maps.Keys(modules.Submodules)) {
		link := gitlink{name: name, path: path.Clean(modules.Submodules[name].Path), url: modules.Submodules[name].URL}
		switch link.commit, err = r.find(link.path, tree.KindSubmodule); {
		case err == nil:
			links = append(links, link)
		case !errors.Is(err, errAbsent):
			return nil, r.failure("read", link.path, err)
		}
	}
	return links, nil
}
