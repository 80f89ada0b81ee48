// Package render writes Flux's own objects: its installation, and the sources
// and Kustomizations that sync a cluster. It never talks to a cluster.
package render

import (
	"cmp"
	"errors"
	"path"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// The kinds of source.
const (
	KindGit    = flux.KindGitRepository
	KindOCI    = flux.KindOCIRepository
	KindBucket = flux.KindBucket
)

// Sync is a source and the Kustomizations that apply it.
type Sync struct {
	// Version is the Flux release that will read the objects, or "" for the newest.
	Version        string
	Source         Source
	Kustomizations []Kustomization
}

// Source is a GitRepository, an OCIRepository or a Bucket. Empty fields are left out.
type Source struct {
	Kind, Namespace, Name string
	// Interval defaults to 1m.
	Interval  string
	SecretRef string
	Insecure  bool

	URL string
	Ref Ref

	Provider, BucketName, Endpoint, Region, Prefix string

	// Spec is laid over the rest.
	Spec config.Spec
}

// At returns the source with another ref, whatever its Spec selects.
func (s Source) At(ref Ref) Source {
	s.Ref, s.Spec = ref, s.Spec.Without("ref")
	return s
}

// Ref selects a revision.
type Ref struct {
	Branch, Tag, SemVer, Commit, Digest string
}

// Kustomization applies one path of the source.
type Kustomization struct {
	// Namespace is "" for the source's.
	Namespace, Name string
	// Path is clean, and "." for the root.
	Path string
	// Decrypt adds SOPS decryption with the Secret sops-age.
	Decrypt bool
	// Spec is laid over the rest.
	Spec config.Spec
}

// YAML returns the source and then its Kustomizations.
func (s Sync) YAML() ([]byte, error) {
	objects, err := s.Objects()
	if err != nil {
		return nil, err
	}
	return stream(objects...)
}

// Objects returns what YAML prints. The error has each field that the version lacks.
func (s Sync) Objects() ([]*yaml.Node, error) {
	source := s.Source.spec()
	errs := []error{requireFields(s.Version, s.Source.Kind, source, s.Source.Spec)}
	docs := []*yaml.Node{
		object(sourceAPIVersion(s.Version, s.Source.Kind), s.Source.Kind, s.Source.Namespace, s.Source.Name, field{"spec", source}),
	}
	for _, k := range s.Kustomizations {
		spec := k.spec(s.Source)
		errs = append(errs, requireFields(s.Version, flux.KindKustomization, spec, k.Spec))
		docs = append(docs, object(flux.KustomizeGroup+"/v1", flux.KindKustomization, cmp.Or(k.Namespace, s.Source.Namespace),
			k.Name, field{"spec", spec}))
	}
	return docs, errors.Join(errs...)
}

func (s Source) spec() *yaml.Node {
	return s.Spec.Over(mapping(
		field{"interval", text(cmp.Or(s.Interval, "1m"))},
		field{"url", text(s.URL)},
		field{"ref", mapping(
			field{"branch", text(s.Ref.Branch)}, field{"tag", text(s.Ref.Tag)}, field{"semver", text(s.Ref.SemVer)},
			field{"commit", text(s.Ref.Commit)}, field{"digest", text(s.Ref.Digest)},
		)},
		field{"provider", text(s.Provider)},
		field{"bucketName", text(s.BucketName)},
		field{"endpoint", text(s.Endpoint)},
		field{"region", text(s.Region)},
		field{"prefix", text(s.Prefix)},
		field{"insecure", flag(s.Insecure)},
		field{"secretRef", named(s.SecretRef)},
	))
}

func (k Kustomization) spec(source Source) *yaml.Node {
	var decryption *yaml.Node
	switch written := yamldoc.Field(k.Spec.Node(), "decryption"); {
	case k.Decrypt && yamldoc.Field(written, "serviceAccountName") == nil:
		decryption = mapping(field{"provider", text("sops")}, field{"secretRef", named("sops-age")})
	case written != nil: // a service account means a cloud's key service, which needs no Secret
		decryption = mapping(field{"provider", text("sops")})
	}
	sourceNamespace := ""
	if k.Namespace != "" && k.Namespace != source.Namespace {
		sourceNamespace = source.Namespace
	}
	return k.Spec.Over(mapping(
		field{"interval", text("10m")},
		field{"path", text("." + path.Join("/", k.Path))},
		field{"prune", flag(true)},
		field{"sourceRef", mapping(
			field{"kind", text(source.Kind)}, field{"name", text(source.Name)}, field{"namespace", text(sourceNamespace)},
		)},
		field{"decryption", decryption},
	))
}
