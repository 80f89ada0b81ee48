package kustomize

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// RemoteBase is a directory of a Git repository, as a kustomization names one.
type RemoteBase struct {
	// Clone is the repository's address. It may hold credentials.
	Clone string
	// Host, with its port, and Repo are the parts of Clone that hold none. Host
	// is "" for a file:// address.
	Host, Repo string
	// Dir is clean, and "." for the repository's root.
	Dir string
	// Ref is a branch, tag or commit, or "" for the default branch.
	Ref string
	// NoSubmodules is set by submodules=false.
	NoSubmodules bool
}

// baseAddress captures the scheme, the user and the rest of a remote base.
var baseAddress = regexp.MustCompile(`(?is)^(?:git::)?((?:https?|ssh|file)://)?([a-z][a-z0-9-]*@)?(.*)$`)

// PrefersLocal reports whether kustomize takes a local file or directory at the path of r, which looks like an address.
// It tries a file first, and takes a directory for local when its path is no valid address.
func (r Reference) PrefersLocal(isDir bool) bool {
	if r.IsHTTP() {
		return false
	}
	if !isDir {
		return r.Kind != RefComponent
	}
	_, err := ParseRemoteBase(r.Path)
	return err != nil
}

// IsDownload reports whether kustomize first tries to download r as one file.
func (r Reference) IsDownload() bool { return r.Kind != RefComponent && r.IsHTTP() }

// ParseRemoteBase splits an address as kustomize does. Of the query only ref,
// version and submodules choose content. Errors do not repeat the address.
func ParseRemoteBase(address string) (RemoteBase, error) {
	address, query, _ := strings.Cut(address, "?")
	var base RemoteBase
	if values, err := url.ParseQuery(query); err == nil {
		base.Ref = cmp.Or(values.Get("ref"), values.Get("version"))
		submodules, err := strconv.ParseBool(values.Get("submodules"))
		base.NoSubmodules = err == nil && !submodules
	}
	parts := baseAddress.FindStringSubmatch(address)
	scheme, user, rest := strings.ToLower(parts[1]), parts[2], parts[3]
	lower := strings.ToLower(rest)

	var prefix string
	switch {
	case scheme == "file://":
		prefix, rest = scheme, user+rest
	case strings.HasPrefix(lower, "github.com/"), strings.HasPrefix(lower, "github.com:"):
		base.Host, prefix, rest = "github.com", "https://github.com/", rest[len("github.com/"):]
		if scheme == "ssh://" || user != "" {
			prefix = user + "github.com:"
		}
	case scheme == "" && user == "":
		return RemoteBase{}, errors.New("it has no scheme")
	default:
		end := strings.Index(rest, "/")
		if scheme == "" {
			end = strings.IndexAny(rest, "/:")
		}
		if end <= 0 {
			return RemoteBase{}, errors.New("it names no repository on a host")
		}
		base.Host = strings.ToLower(rest[strings.LastIndex(rest[:end], "@")+1 : end])
		prefix, rest = scheme+user+rest[:end+1], rest[end+1:]
	}

	repo, dir := splitRepository(rest, scheme == "file://")
	base.Clone, base.Repo, base.Dir = prefix+repo, repo, path.Clean(strings.TrimLeft(dir, "/"))
	switch {
	case repo == "":
		return RemoteBase{}, errors.New("it names no repository")
	case tree.Escapes(base.Dir):
		return RemoteBase{}, errors.New("its directory lies outside the repository")
	}
	return base, nil
}

// splitRepository finds where the repository's path ends: one segment after
// Azure's _git, at //, after .git, or else after an owner and a name.
func splitRepository(name string, onDisk bool) (repo, dir string) {
	if before, after, ok := strings.Cut(name, "_git/"); ok {
		repo, dir, _ = strings.Cut(after, "/")
		return before + "_git/" + repo, dir
	}
	if repo, dir, ok := strings.Cut(name, "//"); ok {
		return repo, dir
	}
	if repo, dir, ok := strings.Cut(name, ".git"); ok {
		return repo + ".git", dir
	}
	if onDisk {
		return name, ""
	}
	owner, rest, ok := strings.Cut(name, "/")
	if !ok {
		return "", ""
	}
	repo, dir, _ = strings.Cut(rest, "/")
	return owner + "/" + repo, dir
}

// IsResourceFile reports whether kustomize could take a download for a file of resources, as it cannot a repository's
// web page. The error is that of a limit.
func IsResourceFile(parser *yamldoc.Parser, data []byte) (bool, error) {
	file := parser.Parse(data)
	err := file.Err()
	if report.IsLimit(err) {
		return false, err
	}
	hasKind := func(n *yaml.Node) bool { return yamldoc.FieldFold(n, "kind") != nil }
	return err == nil && !slices.ContainsFunc(file.Roots(), func(root *yaml.Node) bool {
		return !hasKind(root) && !slices.ContainsFunc(yamldoc.Items(root), hasKind)
	}), nil
}
