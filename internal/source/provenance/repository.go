package provenance

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

const (
	sha1Digits   = 40
	sha256Digits = 64
	// maxSymrefDepth is as far as Git follows symbolic refs.
	maxSymrefDepth = 5
)

// errConfig has no detail: the parser's errors can quote a URL with its token.
var errConfig = errors.New("its Git config cannot be read")

// repository locates the files of a checkout. They are read directly, because
// go-git's Open refuses extensions that sparse and partial clones switch on.
type repository struct {
	// root is the top of the work tree.
	root string
	// private holds HEAD and the index. common holds the config, refs and objects.
	// They differ in a linked worktree.
	private, common string
}

// findRepository returns the innermost checkout that holds dir, or the zero
// repository. With an error, only its root is set.
func findRepository(dir string) (repository, error) {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for {
		repo, err := openRepository(dir)
		if repo.root != "" || dir == filepath.Dir(dir) {
			return repo, err
		}
		dir = filepath.Dir(dir)
	}
}

// openRepository is findRepository for a work tree whose top is root itself.
func openRepository(root string) (repository, error) {
	private := filepath.Join(root, ".git")
	if isFile(private) {
		line, err := readLine(private)
		target, ok := strings.CutPrefix(line, "gitdir: ")
		private = resolve(root, target)
		if err != nil || !ok || !isFile(filepath.Join(private, "HEAD")) {
			return repository{root: root}, errors.New("its .git file does not lead to a repository")
		}
	} else if !isFile(filepath.Join(private, "HEAD")) {
		return repository{}, nil
	}
	repo := repository{root: root, private: private, common: private}
	if common, err := readLine(filepath.Join(private, "commondir")); err == nil {
		repo.common = resolve(private, common)
	}
	return repo, nil
}

// head returns what is checked out, without its time. The id is empty on a
// branch that has no commit yet. With an error it returns what it did learn.
func (r repository) head() (commit, error) {
	var c commit
	cfg, configErr := r.config()
	// Git fetches from the first of a remote's URLs.
	if urls := cfg.Section("remote").Subsection("origin").OptionAll("url"); len(urls) > 0 {
		c.source = normalizeSource(urls[0])
	}
	extensions := cfg.Section("extensions")
	if format := extensions.Option("refStorage"); format != "" && format != "files" {
		return c, fmt.Errorf("its refs are stored as %s, which fluxpack does not read", format)
	}
	if format := extensions.Option("objectFormat"); format != "" && format != "sha1" {
		return c, fmt.Errorf("its objects are named by %s, which fluxpack does not read", format)
	}

	value, err := readLine(filepath.Join(r.private, "HEAD"))
	ref := ""
	for range maxSymrefDepth {
		target, symbolic := strings.CutPrefix(value, "ref: ")
		if err != nil || !symbolic {
			break
		}
		ref = target
		value, err = r.readRef(ref)
	}
	switch {
	case err != nil:
		return c, err
	case isObjectID(value):
		c.ref, c.id = shortRef(ref), value
	case value != "" || ref == "":
		return c, errors.New("its HEAD names no commit")
	}
	return c, configErr
}

// config is never nil: with an error it holds the part that could be read.
func (r repository) config() (*config.Config, error) {
	cfg := config.New()
	data, err := os.ReadFile(filepath.Join(r.common, "config"))
	if errors.Is(err, fs.ErrNotExist) {
		return cfg, nil
	}
	if err != nil || config.NewDecoder(bytes.NewReader(trimBOM(data))).Decode(cfg) != nil {
		return cfg, errConfig
	}
	return cfg, nil
}

// readRef returns the value of a loose or packed ref, or "" if there is none.
func (r repository) readRef(name string) (string, error) {
	if !strings.HasPrefix(name, "refs/") || !filepath.IsLocal(name) {
		return "", errors.New("its HEAD names no branch")
	}
	if loose := filepath.Join(r.common, name); isFile(loose) {
		return readLine(loose)
	}
	f, err := os.Open(filepath.Join(r.common, "packed-refs"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer closeReader(f)
	lines, suffix := bufio.NewScanner(f), []byte(" "+name)
	for lines.Scan() {
		if id, found := bytes.CutSuffix(lines.Bytes(), suffix); found {
			return string(id), nil
		}
	}
	return "", lines.Err()
}

func isObjectID(s string) bool {
	return (len(s) == sha1Digits || len(s) == sha256Digits) && strings.Trim(s, "0123456789abcdef") == ""
}
