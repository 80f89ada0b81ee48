package compose

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Remotes fetches what kustomizations refer to. It is called concurrently, and
// many times for one address. Addresses may hold credentials; errors do not.
type Remotes interface {
	// Repository returns the repository of base at its ref, as a Source with the
	// given name. The kustomization that asks for it is in from.
	Repository(base kustomize.RemoteBase, name string, from tree.Origin) (*Source, Pin, error)
	// File returns the bytes at an HTTP(S) URL.
	File(address string) ([]byte, Pin, error)
}

// Pin is the version of a remote that was vendored.
type Pin struct {
	// Name is where its copies lie below vendorDir. Compose sets it. Unlike the
	// name of a config's source, it holds a slash.
	Name string
	// URL holds no credentials. It is "" for a repository on this host.
	URL      string
	Revision string
}

// fetched is what one remote reference stands for.
type fetched struct {
	pin Pin
	// src is nil for a single file.
	src *Source
	// entry is the path, below vendorDir, that takes the place of the reference.
	entry string
	// part has its paths in the artifact.
	part *part
}

// fetch tries l as a file and then as a repository, as kustomize does.
func fetch(remotes Remotes, l link, limits limit.Limits) (*fetched, error) {
	var fileErr error
	if l.IsDownload() {
		f, err := fetchFile(remotes, l, limits)
		if err == nil || report.IsLimit(err) || !l.Kind.MayBeKustomization() {
			return f, err
		}
		fileErr = err
	}
	base, err := kustomize.ParseRemoteBase(l.Path)
	if err != nil {
		return nil, cmp.Or(fileErr, error(report.Errorf(report.RuleVendor, report.Place{}, "the address is not that of a remote base: %w", err).
			Fix("write it as https://HOST/OWNER/REPO//DIR?ref=VERSION")))
	}
	name := baseName(base)
	src, pin, err := remotes.Repository(base, name, l.holder.Origin)
	if address, _, _ := strings.Cut(l.Path, "?"); err != nil && !report.IsLimit(err) && fileErr != nil && kustomize.IsManifest(address) {
		return nil, fileErr // a file was meant
	} else if err != nil {
		return nil, err
	}
	pin.Name = name
	p, err := takeBase(src, base.Dir, path.Join(l.from.dir, vendorDir, name))
	return &fetched{pin: pin, src: src, entry: path.Join(name, base.Dir), part: p}, err
}

// takeBase gathers a remote base. It sees nothing but its own repository.
func takeBase(src *Source, name, to string) (*part, error) {
	m := newMount(src, ".")
	m.remote = true
	dir, err := src.lookup(name)
	if err != nil {
		return nil, src.explainLookup(fmt.Sprintf("the directory %q", name), err)
	}
	if !dir.isDir() {
		return nil, report.Errorf(report.RuleVendor, report.Place{}, "%s is a file in %s, and kustomize takes only directories from Git", name, src).
			Fix("name the directory of a kustomization, or the URL of the raw file")
	}
	t := newTracer(newLayout(src.opts.Limits), nil, m)
	if err := errors.Join(t.enter(visit{dir: name}, dir), t.err()); err != nil {
		return nil, err
	}
	p, err := m.partAt(to)
	if err != nil {
		return nil, err
	}
	return p, p.convertUTF16(src.opts.Limits)
}

func fetchFile(remotes Remotes, l link, limits limit.Limits) (*fetched, error) {
	u, err := url.Parse(l.Path)
	if err != nil || u.Hostname() == "" { // the parser's error repeats the address
		return nil, report.Errorf(report.RuleVendor, report.Place{}, "the address is not a valid URL").Fix("correct it")
	}
	data, pin, err := remotes.File(l.Path)
	if err != nil {
		return nil, err
	}
	if l.Kind.MayBeKustomization() {
		if holds, err := kustomize.IsResourceFile(yamldoc.NewParser(limits), data); err != nil {
			return nil, fmt.Errorf("%s: %w", pin.URL, err)
		} else if !holds {
			return nil, report.Errorf(report.RuleVendor, report.Place{}, "%s is not a file of Kubernetes objects", pin.URL).
				Fix("use the URL of the raw file, not that of a web page")
		}
	}
	// The last segment is kept, since a generator makes it a key. A query may hold
	// a token, so the content tells such files apart.
	dir, file := path.Split(path.Clean("/" + u.Path))
	if u.RawQuery != "" {
		dir += fmt.Sprintf("%.6x", sha256.Sum256(data))
	}
	pin.Name = path.Join(hostName(u.Host), escapePath(dir), escape(cmp.Or(file, "index")))
	p := &part{files: []tree.File{{Path: pin.Name, Data: data, Origin: tree.Origin{Source: pin.Name, Path: path.Base(pin.Name)}}}}
	if err := p.moveTo(path.Join(l.from.dir, vendorDir)); err != nil {
		return nil, err
	}
	if isManifest(pin.Name, l.Kind) {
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
