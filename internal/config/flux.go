package config

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// DefaultNamespace is where Flux lives unless told otherwise.
const DefaultNamespace = "flux-system"

// Flux says how clusters consume an artifact.
type Flux struct {
	Pos
	// Name and Namespace are those of the OCIRepository.
	Name      string `key:"name" text:"name"`
	Namespace string `key:"namespace"`
	// URL is the address that clusters use, where it is not the artifact's.
	URL    string     `key:"url" text:"env,repository,name"`
	Source SourceSpec `key:"source"`
	// Version is the Flux release that reads the artifact, or "" for the newest.
	Version       string            `key:"version"`
	Kustomization KustomizationSpec `key:"kustomization"`
	Replaces      []flux.Ref        `key:"replaces" text:"name"`

	repository ociref.Repository
}

// SourceRef names a Flux source object. Once loaded, it has a namespace.
type SourceRef = flux.Ref

var fluxSourceKinds = []string{flux.KindGitRepository, flux.KindOCIRepository, flux.KindBucket, flux.KindExternalArtifact}

// sourceRef reads KIND/NAME or KIND/NAMESPACE/NAME.
func (d *decoder) sourceRef(n *yaml.Node, r *flux.Ref, f field) {
	before := len(d.errs)
	parts := strings.Split(d.text(n, f), "/")
	switch {
	case len(d.errs) > before:
	case len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, ""):
		d.failf(d.place(n), "%s must be KIND/NAME or KIND/NAMESPACE/NAME", f.key).Fix("write it as in GitRepository/flux-system")
	default:
		d.oneOf("the kind of "+f.key, parts[0], d.place(n), fluxSourceKinds...)
		r.Kind, r.Name = parts[0], parts[len(parts)-1]
		if len(parts) == 3 {
			r.Namespace = parts[1]
		}
	}
}

// Self returns the OCIRepository that stands for the artifact in a cluster.
func (f Flux) Self() flux.Ref {
	return flux.Ref{Kind: flux.KindOCIRepository, Namespace: f.Namespace, Name: f.Name}
}

var (
	fluxVersionRE = regexp.MustCompile(`^v?2\.(\d{1,4})(\.\d+(-[0-9A-Za-z.-]+)?)?$`)
	labelRE       = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	objectNameRE  = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
)

// FluxBefore reports whether version is a release older than 2.minor. The
// empty version and "latest" are older than none.
func FluxBefore(version string, minor int) bool {
	return fluxVersionRE.MatchString(version) && FluxMinor(version) < minor
}

// RepointsGenerators reports whether flux.replaces applies to the sources of ArtifactGenerators. It does only with a
// cluster include, since any other artifact may lack what they copy from the old source.
func (a Artifact) RepointsGenerators() bool { return a.Cluster() != nil }

// FluxMinor returns the 8 of v2.8.1, and 0 for the empty version and "latest".
// Flux 2.0 gives 0 as well: FluxBefore tells it from those.
func FluxMinor(version string) int {
	m := fluxVersionRE.FindStringSubmatch(version)
	if m == nil {
		return 0
	}
	minor, _ := strconv.Atoi(m[1]) // at most four digits
	return minor
}

// IsFluxVersion reports whether version is "latest" or names a release, or a minor version, of Flux 2.
func IsFluxVersion(version string) bool {
	return version == "latest" || fluxVersionRE.MatchString(version)
}

// IsNamespace reports whether name can be that of a namespace.
func IsNamespace(name string) bool { return len(name) <= 63 && labelRE.MatchString(name) }

// ClusterRepository is where clusters pull the artifact from.
func (a Artifact) ClusterRepository() ociref.Repository {
	return cmp.Or(a.Flux.repository, a.Repository)
}

// IsObjectName reports whether name can be that of a Flux object. Flux copies
// such names into labels, which hold 63 characters.
func IsObjectName(name string) bool { return len(name) <= 63 && objectNameRE.MatchString(name) }

// What to tell a user whose name fails IsObjectName or IsNamespace.
const (
	ObjectNameRemedy = "use at most 63 lower-case letters, digits, '-' and '.'"
	NamespaceRemedy  = "use at most 63 lower-case letters, digits and '-'"
)

// flux validates a.Flux and sets its defaults.
func (d *decoder) flux(a *Artifact) {
	f := &a.Flux
	if f.Has("name") && !d.unfilled("name", f.Name, f.Of("name")) && !IsObjectName(f.Name) {
		d.failf(f.Of("name"), "%q cannot name a Flux object", f.Name).Fix(ObjectNameRemedy)
	}
	if a.Bootstrap() == nil || f.Has("namespace") {
		d.namespace(f.Namespace, f.Of("namespace"))
	}
	d.fluxVersion(f.Version, f.Of("version"))
	d.layerSelector(a)
	if f.URL != "" && !d.unfilled("url", f.URL, f.Of("url")) {
		f.repository = d.repository(f.URL, f.Of("url"))
	}
	f.Name, f.Namespace = cmp.Or(f.Name, a.Name), cmp.Or(f.Namespace, DefaultNamespace)
	if a.Cluster() != nil {
		return // The namespace that the entries of replaces default to is not known yet.
	}
	for i := range f.Replaces {
		f.Replaces[i] = f.Replaces[i].In(f.Namespace)
	}
}

func (d *decoder) namespace(name string, at report.Place) {
	if name != "" && !IsNamespace(name) {
		d.failf(at, "%q cannot name a namespace", name).Fix(NamespaceRemedy)
	}
}

func (d *decoder) fluxVersion(version string, at report.Place) {
	if version != "" && !IsFluxVersion(version) {
		d.failf(at, "%q is not a Flux 2 version", version).Fix("write it as in v2.8.8")
	}
}
