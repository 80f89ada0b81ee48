package cluster

import (
	"fmt"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Owner is a Flux Kustomization or a HelmRelease, with the objects that it applies.
type Owner struct {
	// ID is its kind, namespace and name. For one of the artifact's paths, it is the name that `render sync` gives.
	ID   flux.Ref
	Spec flux.Kustomization
	// Dir is the clean form of the spec's path.
	Dir string
	// Artifact is what its source holds, or nil if that is not known.
	Artifact *Artifact
	// Generated is what its source holds if an ArtifactGenerator makes that. Artifact is then the Home of it.
	Generated *Generated
	// Object is the Kustomization itself. It is nil for a path whose Kustomization is in no artifact.
	Object *Object
	// Parent applies Object. It is nil for a path of the artifact. Root is the path that leads here.
	Parent, Root *Owner
	// Guessed marks a path that nothing names. Unspecified marks one that may have any spec in a cluster.
	Guessed, Unspecified bool
	// IsPart marks a kustomization or a component of a library. It is built to be checked, and no cluster need apply it.
	IsPart bool
	// IsNamedAfterDir marks a path whose Kustomization gets another name when its directory does.
	IsNamedAfterDir bool

	// Release is nil for a Kustomization.
	Release *Release

	State State
	// Objects is empty unless the state is Built.
	Objects []*Object
	// Discarded has the built objects of kustomize's own kind Kustomization, which Flux does not apply.
	Discarded []*Object
	// Generators has the ArtifactGenerators among Objects.
	Generators []*Generator
	// Build is nil where none was tried.
	Build     *builder.Result
	Variables Variables

	// tree is the index of Root among the artifact's paths.
	tree       int
	configured configured
	// source is what evaluation took the spec's sourceRef for, where the config does not say.
	source flux.OCIRepository
}

// configured is where the config describes one of the artifact's paths.
type configured struct {
	path report.Place
	spec config.Spec
}

// State says whether an owner's objects are known, or why not.
type State int

// The states.
const (
	Built State = iota + 1
	// Failed means that Flux would fail to build the path. The findings of the build say why, or the faults of a generator.
	Failed
	NeedsNetwork
	NeedsKey
	// InvalidSpec means that a field of the spec has the wrong type.
	InvalidSpec
	// UnknownPath means that the path, or a component, depends on a variable that only the cluster has.
	UnknownPath
	// UnknownSource means that the owner reads a source whose content is not at hand.
	UnknownSource
	// UnknownChart means that the chart of a release is not at hand.
	UnknownChart
)

// Declared returns NAMESPACE/NAME for a Kustomization that an artifact holds, and "" for one that only the config implies.
// That of a release starts with its kind.
func (o *Owner) Declared() string {
	if o.Object == nil {
		return ""
	}
	if o.Release != nil {
		return o.ID.String()
	}
	return path.Join(o.ID.Namespace, o.ID.Name)
}

// Declarer returns the artifact whose files, or whose entry in the config, give the owner its spec.
func (o *Owner) Declarer() *Artifact {
	if o.Object == nil {
		return o.Artifact
	}
	return o.Object.Owner.Artifact
}

// String names the owner within a sentence.
func (o *Owner) String() string {
	if o.Object == nil {
		return fmt.Sprintf("path %q", o.Dir)
	}
	if o.Release != nil {
		return o.Title()
	}
	return fmt.Sprintf("path %q of Kustomization %s", o.Dir, o.Declared())
}

// Title is a short name for the owner within a sentence.
func (o *Owner) Title() string {
	if o.Object == nil {
		return fmt.Sprintf("path %q", o.Dir)
	}
	return o.ID.Kind + " " + path.Join(o.ID.Namespace, o.ID.Name)
}

// Source returns the source that the owner reads, with its namespace.
func (o *Owner) Source() flux.Ref { return o.Spec.SourceRef.In(o.ID.Namespace) }

// AppliesItself reports whether the owner is among its own objects, as the Kustomization of a bootstrap is.
func (o *Owner) AppliesItself() bool {
	return slices.ContainsFunc(o.Objects, func(object *Object) bool { return o.Object != nil && object.ID() == o.Object.ID() })
}

// KeepsObjects says why the owner's objects stay when it is deleted. It returns "" if they go with it.
func (o *Owner) KeepsObjects() string {
	switch policy := o.Spec.DeletionPolicy; {
	case o.Spec.Suspend:
		return "is suspended"
	case policy == "Orphan":
		return "has deletionPolicy: Orphan"
	case !o.Spec.Prune && (policy == "" || policy == "MirrorPrune"):
		return "does not prune"
	}
	return ""
}

// On returns the owner as it would be with other content in its source, and with the same spec and variables.
func (o *Owner) On(a *Artifact) *Owner {
	other := *o
	other.Artifact, other.Generated = a, nil
	other.fill()
	return &other
}

// Reads returns the files of its artifact that the owner's build reads, sorted.
func (o *Owner) Reads() []string {
	if o.Build == nil {
		return nil
	}
	if o.Generated != nil {
		return o.Generated.reads(o.Build.Graph.Reads())
	}
	return o.Build.Graph.Reads()
}

// MayHaveUnknowns reports whether a ${NAME} that is left in the owner's objects may be filled in the cluster.
func (o *Owner) MayHaveUnknowns() bool {
	if o.Release != nil {
		return o.Parent.MayHaveUnknowns() || len(o.Release.Doubts) > 0
	}
	return o.Unspecified || len(o.Spec.PostBuild.SubstituteFrom) > 0
}

// Configured returns the spec that the config gives the owner. It is empty for a Kustomization that an artifact holds.
func (o *Owner) Configured() config.Spec { return o.configured.spec }

// Place returns where the owner's path is written, or where a release is declared.
func (o *Owner) Place() report.Place {
	if o.Release != nil {
		return o.Object.Place()
	}
	return o.Locate(yamldoc.Keys("path")).Place
}

// Locate returns where a field of the owner's spec is written.
func (o *Owner) Locate(field yamldoc.Path) Location {
	if o.Object != nil && o.Object.Kind == flux.KindFluxInstance {
		return o.Object.Locate(append(yamldoc.Keys("spec", "sync"), field...))
	}
	if o.Object != nil {
		return o.Object.Locate(append(yamldoc.Keys("spec"), field...))
	}
	if at, found := o.configured.spec.Locate(field); found {
		return Location{Place: at}
	}
	return Location{Place: o.configured.path}
}

// BuildFindings returns those of the owner's build. The ones about its spec are placed at the owner.
func (o *Owner) BuildFindings() []report.Finding {
	if o.Build == nil {
		return nil
	}
	findings := slices.Clone(o.Build.Findings)
	for i := range findings {
		f := &findings[i]
		if f.Place != (report.Place{}) {
			continue
		}
		f.Place = o.Place()
		if f.Rule != report.RuleMissingPath {
			f.Message = o.String() + ": " + f.Message
		}
	}
	return findings
}
