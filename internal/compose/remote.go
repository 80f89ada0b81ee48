package compose

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Fetcher downloads what kustomizations refer to. Which remotes an artifact needs is known only as they are followed,
// one leading to the next, so they cannot be fetched ahead like its sources.
//
// It is called concurrently, and many times for one address. An address may hold credentials; the URL that is returned
// and the errors do not.
type Fetcher interface {
	// Repository returns the files of the repository of base, at its ref. Reading them may fetch a submodule.
	Repository(ctx context.Context, base kustomize.RemoteBase) (files tree.Reader, url, revision string, err error)
	// File returns the bytes at an HTTP(S) URL.
	File(ctx context.Context, address string) (data []byte, url, revision string, err error)
	// IsLocal reports whether the named source is a directory of this host.
	IsLocal(source string) bool
}

// Remotes holds the repositories that are vendored in a run, so that its artifacts share what was read from them.
type Remotes struct {
	fetcher      Fetcher
	repositories memo.Map[kustomize.RemoteBase, repository]
}

// NewRemotes fetches nothing until an artifact refers to a remote.
func NewRemotes(fetcher Fetcher) *Remotes { return &Remotes{fetcher: fetcher} }

type repository struct {
	src *Source
	pin Pin
}

// Pin is the version at which a source or a vendored remote was read.
type Pin struct {
	// Name is a source's name in the config. For a remote it is where the copies lie below vendorDir, which has a
	// slash, unlike the name of a source.
	Name string
	// URL holds no credentials. It is "" for a repository on this host.
	URL      string
	Revision string
}

// Pins returns the sources and remotes of an artifact that have a revision.
func (r *Result) Pins() []Pin {
	return slices.DeleteFunc(slices.Concat(r.Sources, r.Vendored), func(p Pin) bool { return p.Revision == "" })
}

// fetched is what one remote reference stands for.
type fetched struct {
	pin Pin
	// entry is the path, below vendorDir, that takes the place of the reference.
	entry string
	// part has its paths in the artifact.
	part *part
}

// fetch tries e, which is written in the file from, as a file and then as a repository, as kustomize does.
func (r *Remotes) fetch(ctx context.Context, e kustomize.Edge, from tree.Origin, parser *yamldoc.Parser) (*fetched, error) {
	var fileErr error
	if e.IsDownload() {
		f, err := r.fetchFile(ctx, e, parser)
		if err == nil || report.IsLimit(err) || !e.Kind.MayBeKustomization() {
			return f, err
		}
		fileErr = err
	}
	base, err := kustomize.ParseRemoteBase(e.Path)
	if err != nil {
		return nil, cmp.Or(fileErr, error(report.Errorf(report.RuleVendor, report.Place{}, "the address is not that of a remote base: %w", err).
			Fix("write it as https://HOST/OWNER/REPO//DIR?ref=VERSION")))
	}
	repo, err := r.repository(ctx, base, from, parser.Limits())
	if err != nil {
		address, _, _ := strings.Cut(e.Path, "?")
		if fileErr != nil && !report.IsLimit(err) && kustomize.IsManifest(address) {
			return nil, fileErr // The address ends like a file's, so the failed download is the better explanation.
		}
		return nil, err
	}
	p, err := takeBase(repo.src, base.Dir, path.Join(e.Base, vendorDir, repo.pin.Name), parser)
	return &fetched{pin: repo.pin, entry: path.Join(repo.pin.Name, base.Dir), part: p}, err
}

// repository returns the repository of base, to which the kustomization at from refers.
func (r *Remotes) repository(ctx context.Context, base kustomize.RemoteBase, from tree.Origin, limits limit.Limits) (repository, error) {
	if base.Host == "" && !r.fetcher.IsLocal(from.Source) {
		return repository{}, report.Errorf(report.RuleVendor, report.Place{},
			"a fetched kustomization cannot refer to a repository on this host").
			Fix("refer to the repository by its https:// address")
	}
	base.Dir = "." // All directories of a repository share it.
	return r.repositories.Get(base, func() (repository, error) {
		files, address, revision, err := r.fetcher.Repository(ctx, base)
		if err != nil {
			return repository{}, err
		}
		name := baseName(base)
		src := NewSource(files, SourceOptions{Name: name, Revision: revision, Limits: limits})
		return repository{src, Pin{Name: name, URL: address, Revision: revision}}, nil
	})
}

// takeBase gathers a remote base. It sees nothing but its own repository.
func takeBase(src *Source, name, to string, parser *yamldoc.Parser) (*part, error) {
	m := newMount(src, ".", newLayout(parser))
	m.remote = true
	dir, err := src.lookup(name)
	if err != nil {
		return nil, src.explainLookup(fmt.Sprintf("the directory %q", name), err)
	}
	if !dir.isDir() {
		return nil, report.Errorf(report.RuleVendor, report.Place{},
			"%s is a file in %s, and kustomize takes only directories from Git", name, src).
			Fix("name the directory of a kustomization, or the URL of the raw file")
	}
	if err := m.takeKustomizations(dir, nil); err != nil {
		return nil, err
	}
	if _, err := m.takeClosure(dir.path, nil, report.Place{}); err != nil {
		return nil, err
	}
	p, err := m.partAt(to)
	if err != nil {
		return nil, err
	}
	return p, p.convertUTF16(parser)
}

func (r *Remotes) fetchFile(ctx context.Context, e kustomize.Edge, parser *yamldoc.Parser) (*fetched, error) {
	u, err := url.Parse(e.Path)
	if err != nil || u.Hostname() == "" { // the parser's error repeats the address
		return nil, report.Errorf(report.RuleVendor, report.Place{}, "the address is not a valid URL").Fix("correct it")
	}
	data, address, revision, err := r.fetcher.File(ctx, e.Path)
	if err != nil {
		return nil, err
	}
	pin := Pin{URL: address, Revision: revision}
	if e.Kind.MayBeKustomization() {
		if holds, err := kustomize.IsResourceFile(parser, data); err != nil {
			return nil, fmt.Errorf("%s: %w", pin.URL, err)
		} else if !holds {
			return nil, report.Errorf(report.RuleVendor, report.Place{}, "%s is not a file of Kubernetes objects", pin.URL).
				Fix("use the URL of the raw file, not that of a web page")
		}
	}
	// The file keeps its name, since a generator makes that a key. A query may hold a token and stays out of the
	// path, so URLs that differ only in their queries are told apart by a hash of the content.
	dir, file := path.Split(path.Clean("/" + u.Path))
	if u.RawQuery != "" {
		dir += fmt.Sprintf("%.6x", sha256.Sum256(data))
	}
	pin.Name = path.Join(hostName(u.Host), escapePath(dir), escape(cmp.Or(file, "index")))
	p := &part{files: []tree.File{{Path: pin.Name, Data: data, Origin: tree.Origin{Source: pin.Name, Path: path.Base(pin.Name)}}}}
	if err := p.moveTo(path.Join(e.Base, vendorDir)); err != nil {
		return nil, err
	}
	if isManifest(pin.Name, e.Kind) {
		err = p.convert(0)
	}
	return &fetched{pin: pin, entry: pin.Name, part: p}, err
}

// baseName gives a repository and ref a path such as example.com/team/app@v1.2.
func baseName(base kustomize.RemoteBase) string {
	host, repo := hostName(base.Host), strings.TrimSuffix(path.Clean("/"+base.Repo), ".git")
	if host == "" { // the directories of this host must not reach an artifact
		host, repo = "local", path.Base(repo)
	}
	return path.Join(host, escapePath(repo)) + "@" + escape(cmp.Or(base.Ref, "HEAD"))
}

func hostName(host string) string {
	return escape(strings.ReplaceAll(strings.ToLower(host), ":", "_"))
}

// unsafeInName matches what needs quotes in YAML, or cannot be in a file's name on some system.
var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._+-]|\.$`)

func escape(segment string) string {
	return unsafeInName.ReplaceAllStringFunc(segment, func(s string) string { return fmt.Sprintf("%%%X", s) })
}

func escapePath(name string) string {
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		segments[i] = escape(segment)
	}
	return path.Join(segments...)
}
