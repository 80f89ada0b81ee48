// Package gitdir reads the files of a Git repository on this host, without
// running git. It uses go-git's storage directly, because go-git's Open refuses
// harmless extensions, such as those of sparse and partial clones.
package gitdir

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/helper/chroot"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// ErrConfig has no detail, because the parser's errors can quote a URL with its token.
var ErrConfig = errors.New("its Git config cannot be read")

// Repository locates the files of a repository.
type Repository struct {
	// Root is the top of the work tree. It is "" for a bare repository.
	Root string
	// Private holds HEAD and the index. Common holds the config, refs and objects.
	// They differ in a linked worktree.
	Private, Common string
}

// Open returns the repository in dir, which is the top of a work tree or a bare
// repository. The error is the file system's, for a HEAD that it cannot find.
// Root is set even then, if dir has a .git.
func Open(dir string) (Repository, error) {
	repo := Repository{Private: dir}
	dotGit := filepath.Join(dir, ".git")
	if _, err := os.Stat(dotGit); err == nil {
		repo.Root, repo.Private = dir, dotGit
		if targets := pathsIn(dotGit, "gitdir: ", dir); len(targets) > 0 {
			repo.Private = targets[0]
		}
	}
	if _, err := os.Stat(filepath.Join(repo.Private, "HEAD")); err != nil {
		return Repository{Root: repo.Root}, err
	}
	repo.Common = repo.Private
	if targets := pathsIn(filepath.Join(repo.Private, "commondir"), "", repo.Private); len(targets) > 0 {
		repo.Common = targets[0]
	}
	return repo, nil
}

// Config is the part of a repository's config that fluxpack needs.
type Config struct {
	// OriginURLs may hold credentials.
	OriginURLs []string
	// ObjectFormat and RefStorage are "" for SHA-1 and plain files, the only
	// formats that this package reads.
	ObjectFormat, RefStorage string
	// NoFileMode and NoSymlinks say that the work tree does not keep the executable bit, and has links as plain files.
	NoFileMode, NoSymlinks bool
}

// Config reads the repository's config. With ErrConfig it returns the part that could be read.
func (r Repository) Config() (Config, error) {
	var file config.Config
	data, err := os.ReadFile(filepath.Join(r.Common, "config"))
	if err == nil {
		err = config.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).Decode(&file)
	}
	extensions := file.Section("extensions")
	c := Config{OriginURLs: file.Section("remote").Subsection("origin").OptionAll("url")}
	isOff := func(key string) bool {
		return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(file.Section("core").Option(key)))
	}
	c.NoFileMode, c.NoSymlinks = isOff("fileMode"), isOff("symlinks")
	if format := extensions.Option("objectFormat"); format != "sha1" {
		c.ObjectFormat = format
	}
	if format := extensions.Option("refStorage"); format != "files" {
		c.RefStorage = format
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, ErrConfig
	}
	return c, nil
}

// References returns HEAD and all below refs/.
func (r Repository) References() storer.ReferenceStorer {
	return filesystem.NewStorage(dotgit.NewRepositoryFilesystem(directory(r.Private), directory(r.Common)), nil)
}

// IsShallow reports whether the repository was cloned without all its history.
func (r Repository) IsShallow() bool {
	_, err := os.Stat(filepath.Join(r.Common, "shallow"))
	return err == nil
}

// TrackedPaths returns the sorted paths of the index, as far as it can be read.
func (r Repository) TrackedPaths() []string {
	return r.indexPaths(func(*index.Entry) bool { return true })
}

// SubmodulePaths returns those of TrackedPaths that are submodules.
func (r Repository) SubmodulePaths() []string {
	return r.indexPaths(func(e *index.Entry) bool { return e.Mode == filemode.Submodule })
}

func (r Repository) indexPaths(wanted func(*index.Entry) bool) []string {
	var paths []string
	files, _ := os.ReadDir(r.Private)
	for _, file := range files {
		// A split index keeps most of its entries in a shared file beside it.
		if file.Name() != "index" && !strings.HasPrefix(file.Name(), "sharedindex.") {
			continue
		}
		data, _ := os.ReadFile(filepath.Join(r.Private, file.Name()))
		// go-git fails on the extensions of a sparse or split index, and on a skipped
		// checksum. All of those come after the entries, which it has read by then.
		var decoded index.Index
		_ = index.NewDecoder(bytes.NewReader(data)).Decode(&decoded)
		for _, entry := range decoded.Entries {
			if wanted(entry) {
				paths = append(paths, entry.Name)
			}
		}
	}
	slices.Sort(paths)
	return paths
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

// directory is dir as go-git takes it. Unlike osfs.New, it follows links that lead
// out of dir: git-new-workdir and Android's repo link refs and objects into .git.
func directory(dir string) billy.Filesystem { return chroot.New(followLinks{osfs.Default}, dir) }

type followLinks struct{ *osfs.ChrootOS }

func (followLinks) Lstat(name string) (fs.FileInfo, error) { return os.Stat(name) }
