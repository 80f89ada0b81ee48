package config

import (
	"cmp"
	"path"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// The values of a sync include's pin.
const (
	PinDigest = "digest"
	PinTag    = "tag"
)

// Globs select artifacts by name.
type Globs []string

// decode reads one glob or a list.
func (g *Globs) decode(d *decoder, n *yaml.Node, f field) {
	if n.Kind == yaml.ScalarNode {
		*g = Globs{d.text(n, f)}
		return
	}
	d.list(n, reflect.ValueOf(g).Elem(), f)
}

// Bootstrap renders Flux itself. Its keys are the flags of `render install`;
// what is absent keeps Flux's default.
type Bootstrap struct {
	Pos
	Version            string   `key:"version"`
	BaseURL            string   `key:"baseURL" text:"env"`
	Manifests          string   `key:"manifests"`
	Namespace          string   `key:"namespace"`
	Components         []string `key:"components"`
	ComponentsExtra    []string `key:"componentsExtra"`
	Registry           string   `key:"registry" text:"env"`
	ImagePullSecret    string   `key:"imagePullSecret"`
	WatchAllNamespaces *bool    `key:"watchAllNamespaces"`
	NetworkPolicy      *bool    `key:"networkPolicy"`
	LogLevel           string   `key:"logLevel" enum:"debug,info,error"`
	ClusterDomain      string   `key:"clusterDomain"`
	TolerationKeys     []string `key:"tolerationKeys"`
	Patches            []Patch  `key:"patches"`

	// BaseURLCamel is the other way to write --base-url in camel case.
	BaseURLCamel string `key:"baseUrl" text:"env"`
}

// PatchNodes returns the patches as items of a kustomization's list.
func (b Bootstrap) PatchNodes() []*yaml.Node { return encode(reflect.ValueOf(b.Patches)).Content }

// IsGenerated reports whether the include reads no source.
func (in Include) IsGenerated() bool { return in.Sync != nil || in.Bootstrap != nil }

// Bootstrap returns the artifact's bootstrap include, or nil.
func (a Artifact) Bootstrap() *Include {
	if i := slices.IndexFunc(a.Include, func(in Include) bool { return in.Bootstrap != nil }); i >= 0 {
		return &a.Include[i]
	}
	return nil
}

func (d *decoder) sync(in *Include) {
	d.only(in, "sync", "toPath", "pin")
	if len(in.Sync) == 0 {
		d.failf(in.Of("sync"), "sync names no artifact").Fix("give a name or a glob")
	}
	for _, glob := range in.Sync {
		if _, err := path.Match(glob, ""); err != nil {
			d.failf(in.Of("sync"), "%q is neither a name nor a glob", glob).Fix("close its bracket")
		}
	}
	in.Pin = cmp.Or(in.Pin, PinDigest)
}

// bootstrap validates the include, and makes it the default of a.Flux: the
// artifact is then the one that Flux's own sync points at.
func (d *decoder) bootstrap(a *Artifact, in *Include) {
	d.only(in, "bootstrap", "toPath")
	if first := a.Bootstrap(); first != in {
		d.failf(in.Of("bootstrap"), "this artifact has a bootstrap already, on line %d", first.At.Line).
			Fix("make one artifact per cluster, with `each`")
		return
	}
	b, f := in.Bootstrap, &a.Flux
	if b.Has("baseURL") && b.Has("baseUrl") {
		d.failf(b.Of("baseUrl"), "baseURL is given twice").Fix("keep one")
	}
	b.BaseURL = cmp.Or(b.BaseURL, b.BaseURLCamel)
	if b.BaseURL != "" && b.Manifests != "" {
		d.failf(b.Of("manifests"), "manifests and baseURL both say where Flux comes from").Fix("keep one")
	}
	d.absolute(&b.Manifests)
	d.fluxVersion(b.Version, b.Of("version"))
	d.namespace(b.Namespace, b.Of("namespace"))
	if b.Namespace != "" && f.Namespace != "" && b.Namespace != f.Namespace {
		d.failf(f.Of("namespace"), "flux.namespace is %s, but the bootstrap's is %s", f.Namespace, b.Namespace).Fix("keep one")
	}
	b.Version, b.Namespace = cmp.Or(b.Version, f.Version), cmp.Or(b.Namespace, f.Namespace, DefaultNamespace)
	f.Name, f.Namespace = cmp.Or(f.Name, b.Namespace), b.Namespace
}
