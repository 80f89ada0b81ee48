// Package helm renders a chart as helm-controller does, with Helm's own engine. It does no I/O, and the same input
// renders the same output.
package helm

import (
	"context"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Provider fetches and renders charts for those who may do no I/O. It is safe for concurrent use, and gives the same
// pointer for the same question. Its errors quote no credential.
type Provider interface {
	// Chart returns the chart that source-controller would give helm-controller. The error matches ErrOutOfSight if that
	// cannot be told from here. Any other, but the context's, means that Flux would fail too.
	Chart(ctx context.Context, from Origin) (*Chart, error)
	// Render is the function of that name, with a cache. The error is the context's.
	Render(ctx context.Context, chart *Chart, release Release) (*Result, error)
}

// Fetchers is how many charts to ask a Provider for at once.
const Fetchers = 16

// ErrOutOfSight marks a chart whose host cannot be reached or denies access, or that is not cached under --offline.
var ErrOutOfSight = errors.New("the chart cannot be read from here")

// Origin says where a chart is.
type Origin struct {
	// Kind and Spec are those of the source: a HelmRepository, an OCIRepository, a GitRepository or a Bucket.
	Kind string
	Spec *yaml.Node
	// Files, unless nil, is what the source holds, because it is one of the config's own artifacts. Spec may then be nil.
	Files *tree.Tree
	// ChartSpec is empty where the source itself is the chart, as with a chartRef to an OCIRepository.
	flux.ChartSpec
}

// Chart is a chart with all its dependencies, as helm-controller gets it. It is immutable.
type Chart struct {
	// Name and Version are what templates see. The version has the suffix that Flux adds.
	Name, Version string
	// Digest is equal for charts that render alike.
	Digest string
	// Fetched has the Digest of each dependency that the chart's own files lack.
	Fetched map[Dependency]string

	// loaded is shared between charts and renders. Helm gets a copy.
	loaded *chart.Chart
	limits limit.Limits
	// prepared is shared with the charts that are made from this one.
	prepared *prepared
}

// Release is all that a render depends on, beside the chart.
type Release struct {
	// ID is that of the HelmRelease.
	ID   flux.Ref
	Spec flux.HelmRelease
	// ValuesFrom has the text of each entry of the spec's valuesFrom that is known, in their order.
	ValuesFrom []ValuesText
	// Values are the inline ones, or nil.
	Values *yaml.Node
	// Unknown has the paths of the inline values that are placeholders. The chart's schema finds no fault in those.
	Unknown      []yamldoc.Path
	Capabilities Capabilities
	// FluxMinor is N in Flux 2.N, or 0 for the newest.
	FluxMinor int
	// HasSecretValues says that some inline value is secret, because it was decrypted or substituted from a Secret.
	HasSecretValues bool
	// DrawsAlike makes each stand-in for a random value depend only on the function and its arguments, so that two
	// versions of a chart draw the same.
	DrawsAlike bool
}

// HoldsSecrets reports whether any value is secret. The Result may then be so too, and must not be written to a disk.
func (r Release) HoldsSecrets() bool {
	return r.HasSecretValues || slices.ContainsFunc(r.ValuesFrom, ValuesText.isSecret)
}

// ValuesText is what one entry of valuesFrom reads.
type ValuesText struct {
	flux.ValuesSource
	Text string
	// IsMissing says that the object lacks the key, which is not optional.
	IsMissing bool
}

func (v ValuesText) isSecret() bool { return v.Kind == "Secret" }

// Capabilities is what a chart may ask about the cluster.
type Capabilities struct {
	// Minor is N in Kubernetes 1.N.
	Minor int
	// APIVersions has GROUP/VERSION and GROUP/VERSION/KIND for each served kind, sorted.
	APIVersions []string
}

// Result is one render. It is immutable.
type Result struct {
	// Objects is empty where there are faults.
	Objects []Object
	// Faults are why the install would fail.
	Faults []Fault
	// UsesLookup says that a template asked the cluster for an object, and was told that there is none.
	UsesLookup bool
	// UsesRandom says that a template got a stand-in for a random value.
	UsesRandom bool
	// SchemaIsPartial says that a values.schema.json refers to a URL, so that the values were checked without that part.
	SchemaIsPartial bool

	asked questions
}

// Role is what Helm does with an object.
type Role int

// The roles.
const (
	// Managed objects are in the release's manifest, so an upgrade or an uninstall deletes them.
	Managed Role = iota
	// Hook is run, and is in no inventory. Hooks that only test, or that the spec disables, are left out.
	Hook
	// Definition is from a crds/ directory. It is applied first, and never deleted.
	Definition
)

// Object is one object of a release, after the post-renderers, and with Flux's labels.
type Object struct {
	// Node is shared: never write to it. It has a namespace only if the template gives it one.
	Node *yaml.Node
	// Template is the file that yields it, as in podinfo/templates/service.yaml.
	Template string
	Role     Role
}

// Fault is one reason why a release fails. Its texts quote no value, except in the message that a chart gives to fail
// or required. Where a value is secret, they have that message only if it is a constant of the chart.
type Fault struct {
	// Problem is a clause, such as "replicaCount must be an integer". Remedy is an instruction, or "".
	Problem, Remedy string
	// Template is the file and line that fail, as in podinfo/templates/service.yaml:12, or "".
	Template string
	// Value is the path among the values that is at fault, and Field the path in the spec, where one can be told.
	Value, Field yamldoc.Path
	// IsLimit says that the render was stopped for its size or its length.
	IsLimit bool
}
