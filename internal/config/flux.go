package config

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// DefaultNamespace is where Flux lives unless told otherwise.
const DefaultNamespace = "flux-system"

// Flux says how clusters consume an artifact.
type Flux struct {
	Pos
	// Name and Namespace are those of the OCIRepository.
	Name      string `key:"name"`
	Namespace string `key:"namespace"`
	// Version is the Flux release that reads the artifact, or "" for the newest.
	Version       string            `key:"version"`
	Kustomization KustomizationSpec `key:"kustomization"`
	Replaces      []SourceRef       `key:"replaces"`
}

// SourceRef names a Flux source object. Once loaded, it has a namespace.
type SourceRef struct {
	Kind, Namespace, Name string
}

func (r SourceRef) String() string { return r.Kind + "/" + r.Namespace + "/" + r.Name }

var fluxSourceKinds = []string{"GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"}

// decode reads KIND/NAME or KIND/NAMESPACE/NAME.
func (r *SourceRef) decode(d *decoder, n *yaml.Node, f field) {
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
func (f Flux) Self() SourceRef { return SourceRef{"OCIRepository", f.Namespace, f.Name} }

var (
	fluxVersionRE = regexp.MustCompile(`^v?2\.(\d{1,4})(\.\d+(-[0-9A-Za-z.-]+)?)?$`)
	labelRE       = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	objectNameRE  = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$`)
)

// Before reports whether the Flux release that reads the artifact is older than 2.minor.
func (f Flux) Before(minor int) bool {
	m := fluxVersionRE.FindStringSubmatch(f.Version)
	if m == nil {
		return false
	}
	own, _ := strconv.Atoi(m[1]) // at most four digits
	return own < minor
}

// IsObjectName reports whether name can be that of a Flux object. Flux copies
// such names into labels, which hold 63 characters.
func IsObjectName(name string) bool { return objectNameRE.MatchString(name) }

const objectNameRemedy = "use at most 63 lower-case letters, digits, '-' and '.'"

// flux validates a.Flux and sets its defaults.
func (d *decoder) flux(a *Artifact) {
	f := &a.Flux
	if f.Has("name") && !d.unfilled("name", f.Name, f.Of("name")) && !IsObjectName(f.Name) {
		d.failf(f.Of("name"), "%q cannot name a Flux object", f.Name).Fix(objectNameRemedy)
	}
	if f.Has("namespace") && !labelRE.MatchString(f.Namespace) {
		d.failf(f.Of("namespace"), "%q cannot name a namespace", f.Namespace).Fix("use at most 63 lower-case letters, digits and '-'")
	}
	if f.Has("version") && f.Version != "latest" && !fluxVersionRE.MatchString(f.Version) {
		d.failf(f.Of("version"), "%q is not a Flux 2 version", f.Version).Fix("write it as in v2.8.8")
	}
	f.Name, f.Namespace = cmp.Or(f.Name, a.Name), cmp.Or(f.Namespace, DefaultNamespace)
	for i := range f.Replaces {
		f.Replaces[i].Namespace = cmp.Or(f.Replaces[i].Namespace, f.Namespace)
	}
}
