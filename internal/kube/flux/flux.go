// Package flux has the types of Flux's own objects, and the steps that kustomize-controller takes after a build.
// It does no I/O.
package flux

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// The API groups of Flux.
const (
	KustomizeGroup = "kustomize.toolkit.fluxcd.io"
	SourceGroup    = "source.toolkit.fluxcd.io"
	HelmGroup      = "helm.toolkit.fluxcd.io"
	// OperatorGroup is that of Flux Operator.
	OperatorGroup = "fluxcd.controlplane.io"
)

// The kinds that fluxpack follows.
const (
	KindKustomization = "Kustomization"
	KindHelmRelease   = "HelmRelease"

	KindOCIRepository  = "OCIRepository"
	KindGitRepository  = "GitRepository"
	KindBucket         = "Bucket"
	KindHelmRepository = "HelmRepository"
	KindHelmChart      = "HelmChart"

	KindFluxInstance = "FluxInstance"
	KindResourceSet  = "ResourceSet"
)

// IsFlux reports whether an object is of one of Flux's own kinds.
func IsFlux(h kube.Header) bool { return strings.HasSuffix(h.Group(), ".toolkit.fluxcd.io") }

// IsKustomization tells Flux's Kustomization from kustomize's.
func IsKustomization(h kube.Header) bool { return h.Is(KustomizeGroup, KindKustomization) }

// Ref is how one Flux object names another.
type Ref struct {
	Kind      string `yaml:"kind"`
	Namespace string `yaml:"namespace"`
	Name      string `yaml:"name"`
}

// RefTo returns the reference to an object.
func RefTo(h kube.Header) Ref { return Ref{Kind: h.Kind, Namespace: h.Namespace, Name: h.Name} }

// ReadRef reads a mapping such as a sourceRef. What is absent or no text stays empty.
func ReadRef(n *yaml.Node) Ref {
	return Ref{Kind: yamldoc.Scalar(n, "kind"), Namespace: yamldoc.Scalar(n, "namespace"), Name: yamldoc.Scalar(n, "name")}
}

// In returns r as it is meant in an object of that namespace.
func (r Ref) In(namespace string) Ref {
	r.Namespace = cmp.Or(r.Namespace, namespace)
	return r
}

func (r Ref) String() string { return r.Kind + "/" + r.Namespace + "/" + r.Name }

// OCIRepository is the part of that source's spec that says what it holds.
type OCIRepository struct {
	URL string `yaml:"url"`
	Ref struct {
		Tag          string `yaml:"tag"`
		SemVer       string `yaml:"semver"`
		SemVerFilter string `yaml:"semverFilter"`
		Digest       string `yaml:"digest"`
	} `yaml:"ref"`
	// Ignore has rules in the form of .sourceignore.
	Ignore string `yaml:"ignore"`
}

// ReadOCIRepository decodes a spec. Fields of the wrong type stay empty: the API server refuses such an object.
func ReadOCIRepository(spec *yaml.Node) OCIRepository {
	var source OCIRepository
	if spec != nil {
		_ = spec.Decode(&source)
	}
	return source
}

// Tag returns the tag that the source follows where it has neither a digest nor a range.
func (s OCIRepository) Tag() string { return cmp.Or(s.Ref.Tag, "latest") }

// HasPath reports whether the source reads a repository with that path, on any host and below any prefix.
func (s OCIRepository) HasPath(repositoryPath string) bool {
	return strings.HasSuffix(s.URL, "/"+repositoryPath)
}

// Reads reports whether the source follows that tag, or pins that digest, of the repository with that path.
// The host does not count, since clusters may pull from a mirror.
func (s OCIRepository) Reads(repositoryPath, tag, digest string) bool {
	if !s.HasPath(repositoryPath) || s.Ref.Digest != digest {
		return false
	}
	return digest != "" || s.Ref.SemVer == "" && s.Tag() == tag
}

// SplitRevision takes apart Flux's form of a revision, [REF@]ALGORITHM:HASH. The ref is "" if there is none.
func SplitRevision(revision string) (ref, digest string) {
	at := strings.LastIndexByte(revision, '@')
	return revision[:max(at, 0)], revision[at+1:]
}
