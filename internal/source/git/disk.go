package git

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

// disk is a repository on this host, read in place. It uses go-git's storage
// directly, because go-git's file transport runs git, and its Open refuses
// harmless extensions such as the one that a sparse checkout sets.
type disk struct {
	dir    string
	limits limit.Limits

	shared string // the directory that holds the objects and the config
	origin string // the address that it was cloned from; may hold credentials
	refs   storer.ReferenceStorer
	store  *store
}

func (d *disk) references(context.Context) (storer.ReferenceStorer, error) {
	err := d.open()
	return d.refs, err
}

func (d *disk) objects(context.Context, plumbing.Hash) (*store, error) {
	err := d.open()
	return d.store, err
}

func (d *disk) peel(ref *plumbing.Reference) (plumbing.Hash, error) {
	for hash := ref.Hash(); ; {
		encoded, err := d.store.get(hash)
		if err != nil {
			return hash, unreadable(d.dir, err)
		}
		if encoded.Type() != plumbing.TagObject {
			return hash, nil
		}
		var tag object.Tag
		if err := tag.Decode(encoded); err != nil {
			return hash, unreadable(d.dir, err)
		}
		hash = tag.Target
	}
}

func (d *disk) close() error { return d.store.close() }

func (d *disk) open() error {
	if d.store != nil {
		return nil
	}
	// A linked worktree has a HEAD of its own and shares everything else.
	own := gitDir(d.dir)
	shared := own
	if dirs := pathsIn(filepath.Join(own, "commondir"), "", own); len(dirs) > 0 {
		shared = dirs[0]
	}
	for _, required := range []string{filepath.Join(own, "HEAD"), filepath.Join(shared, "objects")} {
		if _, err := os.Stat(required); errors.Is(err, fs.ErrPermission) {
			return unreadable(d.dir, err)
		} else if err != nil {
			return report.Errorf(report.RuleSource, report.Place{}, "%s is not a Git repository", d.dir).
				Fix("name the top directory of a repository, or use path for a plain directory")
		}
	}
	cfg := readConfig(shared)
	if err := d.checkFormat(cfg); err != nil {
		return err
	}
	d.shared, d.origin = shared, cfg.Section("remote").Subsection("origin").Option("url")
	d.refs = filesystem.NewStorage(dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(shared)), nil)
	d.store = newStore(d.limits, withAlternates(shared)...)
	return nil
}

// readConfig returns what go-git can parse of a repository's config. The rest is
// no reason to refuse: no extension can be misread as the usual format, only
// fail with a vaguer error.
func readConfig(gitDir string) *gitconfig.Config {
	var cfg gitconfig.Config
	if data, err := os.ReadFile(filepath.Join(gitDir, "config")); err == nil {
		_ = gitconfig.NewDecoder(bytes.NewReader(data)).Decode(&cfg)
	}
	return &cfg
}

// checkFormat refuses the extensions that change how objects or references are stored.
func (d *disk) checkFormat(cfg *gitconfig.Config) error {
	extensions := cfg.Section("extensions")
	if format := extensions.Option("objectFormat"); format != "" && format != "sha1" {
		return report.Errorf(report.RuleSource, report.Place{}, "%s names its objects by %s, which is not supported", d.dir, format).
			Fix("use path to read its checkout")
	}
	if format := extensions.Option("refStorage"); format != "" && format != "files" {
		return report.Errorf(report.RuleSource, report.Place{}, "%s keeps its references in the %s format, which is not supported", d.dir, format).
			Fix("use path to read its checkout, or run: git refs migrate --ref-format=files")
	}
	return nil
}

// gitDir returns where the repository at dir keeps its HEAD.
func gitDir(dir string) string {
	dotGit := filepath.Join(dir, ".git")
	if dirs := pathsIn(dotGit, "gitdir: ", dir); len(dirs) > 0 {
		return dirs[0]
	}
	if _, err := os.Stat(dotGit); err == nil {
		return dotGit
	}
	return dir
}

// withAlternates returns gitDir and the repositories that it borrows objects from.
func withAlternates(gitDir string) []string {
	dirs := []string{gitDir}
	for i := 0; i < len(dirs); i++ {
		objects := filepath.Join(dirs[i], "objects")
		for _, borrowed := range pathsIn(filepath.Join(objects, "info", "alternates"), "", objects) {
			if dir := filepath.Dir(borrowed); !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// pathsIn reads one of Git's optional files that point elsewhere: a path on
// each line that starts with prefix, absolute or relative to base.
func pathsIn(file, prefix, base string) []string {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	// ".." climbs from the real directory, not from a link to it.
	if resolved, err := filepath.EvalSymlinks(base); err == nil {
		base = resolved
	}
	var paths []string
	for line := range strings.Lines(string(data)) {
		name, ok := strings.CutPrefix(strings.TrimRight(line, "\r\n"), prefix)
		switch {
		case !ok || name == "" || name[0] == '#':
		case filepath.IsAbs(name):
			paths = append(paths, filepath.Clean(name))
		default:
			paths = append(paths, filepath.Join(base, name))
		}
	}
	return paths
}
