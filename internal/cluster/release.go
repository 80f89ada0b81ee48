package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Release is what only an owner has that is a HelmRelease.
type Release struct {
	Spec flux.HelmRelease
	// Chart and Result are nil as far as evaluation did not get. Err then says why.
	Chart  *helm.Chart
	Result *helm.Result
	Err    error
	// ValuesFrom has what is known of the spec's entries. Those from a Secret must never be shown.
	ValuesFrom []helm.ValuesText
	// Doubts name what the cluster has and the render had not, as in "Secret db-values".
	Doubts []string
	// Input is what Result was rendered from.
	Input helm.Release

	origin helm.Origin
	// disguised renders the release with other secrets, on the first call only.
	disguised func() Twins
	sender    apiserver.Sender
}

// ErrNoSource is the Err of a release whose source is in no artifact.
var ErrNoSource = errors.New("its source is not in sight")

// newRelease returns the owner, not yet rendered, that a HelmRelease is. To the rules that all owners share, it is one
// that prunes. It belongs to the artifact and the path that hold the HelmRelease.
func newRelease(object *Object) *Owner {
	parent := object.Owner
	spec, err := flux.ReadHelmRelease(yamldoc.Field(object.withoutMistypedUnknowns(), "spec"))
	o := &Owner{
		ID:   flux.RefTo(object.Header).In(parent.Artifact.Config.Flux.Namespace),
		Spec: flux.Kustomization{Prune: true, Suspend: spec.Suspend, KubeConfig: spec.KubeConfig},
		Dir:  parent.Dir, Artifact: parent.Artifact, Object: object, Parent: parent, Root: parent.Root, tree: parent.tree,
		Release: &Release{Spec: spec},
	}
	if err != nil {
		o.State = InvalidSpec
	}
	return o
}

// withoutMistypedUnknowns keeps the placeholders of a HelmRelease unless one stands where no string may.
func (o *Object) withoutMistypedUnknowns() *yaml.Node {
	if _, err := flux.ReadHelmRelease(yamldoc.Field(o.Node, "spec")); err != nil {
		return o.withoutUnknowns()
	}
	return o.Node
}

// rendersCharts reports whether an object is a HelmRelease that is to become an owner.
func (e *evaluation) rendersCharts(o *Object) bool {
	return e.Charts != nil && flux.IsHelmRelease(o.Header) && o.IsApplied() &&
		(e.AllCharts || e.artifact.Config.RendersCharts() || o.Owner.Artifact.Config.RendersCharts())
}

// fetchCharts asks for all charts at once, which a walk would do level by level. It reports whether there is any release.
func (e *evaluation) fetchCharts(ctx context.Context, owners []*Owner, found inputs) (hasReleases bool) {
	var g errgroup.Group
	g.SetLimit(helm.Fetchers)
	for object := range ObjectsOf(owners) {
		if !e.rendersCharts(object) {
			continue
		}
		hasReleases = true
		g.Go(func() error {
			if origin, err := e.originOf(newRelease(object), found); err == nil {
				_, _ = e.Charts.Chart(ctx, origin) // the provider keeps the answer
			}
			return nil
		})
	}
	_ = g.Wait() // no task fails
	return hasReleases
}

// install renders a release, and gives it its objects. The error is the context's.
func (e *evaluation) install(ctx context.Context, o *Owner, known inputs) error {
	if o.State != 0 {
		return nil
	}
	r := o.Release
	if r.origin, r.Err = e.originOf(o, known); r.Err == nil {
		r.Chart, r.Err = e.Charts.Chart(ctx, r.origin)
	}
	if r.Err != nil {
		o.State = Failed
		if errors.Is(r.Err, helm.ErrOutOfSight) || errors.Is(r.Err, ErrNoSource) {
			o.State = UnknownChart
		}
		return ctx.Err()
	}
	release := e.releaseOf(o, known)
	r.sender = apiserver.HelmClientSide
	if r.Spec.AppliesServerSide(release.FluxMinor) {
		r.sender = apiserver.HelmServerSide
	}
	r.ValuesFrom, r.Doubts = known.valuesFrom(o)
	release.ValuesFrom = r.ValuesFrom
	disguised, hasSecrets := e.Disguise(release)
	release.HasSecretValues = hasSecrets
	r.Input, r.disguised = release, sync.OnceValue(func() Twins { return o.Rerender(context.WithoutCancel(ctx), disguised) })
	var err error
	if r.Result, err = e.Charts.Render(ctx, r.Chart, release); err != nil {
		return err
	}
	if len(o.Object.UnknownIn(o.Object.Node)) > 0 {
		r.Doubts = append(r.Doubts, "its encrypted values and the cluster's variables")
	}
	if r.Result.UsesLookup {
		r.Doubts = append(r.Doubts, "what its chart looks up")
	}
	o.State = Built
	if len(r.Result.Faults) > 0 {
		o.State = Failed
	}
	home := r.Spec.Installation(o.ID).Namespace
	for i, rendered := range r.Result.Objects {
		header := kube.HeaderOf(rendered.Node)
		if kind := (apiserver.Server{}).Lookup(header.APIVersion, header.Kind); kind.Namespaced || !kind.Known {
			header.Namespace = cmp.Or(header.Namespace, home)
		}
		o.Objects = append(o.Objects, &Object{
			Header: header, Node: rendered.Node, Owner: o, Rendered: &r.Result.Objects[i],
			built: builder.Object{Header: header, Node: rendered.Node},
		})
	}
	return nil
}

var inlineValues = yamldoc.Keys("spec", "values")

// releaseOf returns the input of a render, but for what valuesFrom reads.
func (e *evaluation) releaseOf(o *Owner, known inputs) helm.Release {
	top, own := e.artifact.Config, o.Artifact.Config
	release := helm.Release{
		ID: o.ID, Spec: o.Release.Spec, Values: inlineValues.In(o.Object.Node),
		FluxMinor: config.FluxMinor(cmp.Or(top.Flux.Version, own.Flux.Version)),
	}
	release.Capabilities = known.capabilities(o, cmp.Or(int(top.Check.Kubernetes), int(own.Check.Kubernetes), apiserver.Newest),
		release.FluxMinor)
	for _, field := range o.Object.UnknownIn(o.Object.Node) {
		if len(field) >= len(inlineValues) && slices.Equal(field[:len(inlineValues)], inlineValues) {
			release.Unknown = append(release.Unknown, field[len(inlineValues):])
		}
	}
	return release
}

// isStaleRelease reports whether a release would render otherwise with all that a walk found.
func (e *evaluation) isStaleRelease(o *Owner, found inputs) bool {
	r := o.Release
	if o.State == InvalidSpec {
		return false
	}
	origin, _ := e.originOf(o, found)
	if !yamldoc.Equal(origin.Spec, r.origin.Spec) || origin.Files != r.origin.Files {
		return true
	}
	values, _ := found.valuesFrom(o)
	return r.Result != nil && (!slices.Equal(values, r.ValuesFrom) || !r.Result.HoldsFor(e.releaseOf(o, found).Capabilities))
}

// originOf follows a release's references to the source of its chart.
func (e *evaluation) originOf(o *Owner, known inputs) (helm.Origin, error) {
	spec, holder := o.Release.Spec, o.Object
	origin := helm.Origin{ChartSpec: spec.Chart.Spec}
	written, ref := yamldoc.Keys("spec", "chart"), spec.Chart.Spec.SourceRef.In(o.ID.Namespace)
	switch {
	case spec.Chart.Kind == flux.KindOCIRepository:
		return e.originAt(helm.Origin{Kind: flux.KindOCIRepository}, holder, written.Key("spec"))
	case spec.ChartRef.Kind == flux.KindHelmChart:
		if holder = known.sole(o, spec.ChartRef); holder == nil {
			return helm.Origin{}, ErrNoSource
		}
		written = yamldoc.Keys("spec")
		_ = written.In(holder.Node).Decode(&origin.ChartSpec) // the API server refuses a field of the wrong type
		ref = origin.SourceRef.In(cmp.Or(holder.Namespace, o.ID.Namespace))
	case spec.ChartRef.Name != "":
		origin, ref = helm.Origin{}, spec.ChartRef.In(o.ID.Namespace)
	}
	if holder.HasUnknownAt(written) {
		return helm.Origin{}, fmt.Errorf("%w: a variable of the cluster chooses it", helm.ErrOutOfSight)
	}
	origin.Kind = ref.Kind
	// The artifact of a cluster include holds no chart: releases go on reading those from the source that it replaces.
	switch a := e.artifactNamed(o, ref); {
	case a != nil && a.Config.Cluster() == nil:
		origin.Files = a.Source().Files
		return origin, nil
	case a != nil && a.Content.Charts != nil:
		origin.Files = a.Content.Charts
		return origin, nil
	}
	if g := known.generated(o, ref); g != nil {
		origin.Files = g.source.Files
		if origin.Files == nil {
			return helm.Origin{}, fmt.Errorf("%w: its ArtifactGenerator fails", helm.ErrOutOfSight)
		}
		return origin, nil
	}
	source := known.sole(o, ref)
	if source == nil {
		if library := e.libraryNamed(ref); library != nil {
			origin.Files = library.Source().Files
			return origin, nil
		}
		return helm.Origin{}, ErrNoSource
	}
	return e.originAt(origin, source, yamldoc.Keys("spec"))
}

// originAt completes an origin with the spec of a source, which is at a field of an object.
func (e *evaluation) originAt(origin helm.Origin, holder *Object, field yamldoc.Path) (helm.Origin, error) {
	isUnknown := func(key string) bool { return holder.HasUnknownAt(field.Key(key)) }
	if slices.ContainsFunc([]string{"url", "ref", "endpoint", "bucketName"}, isUnknown) {
		return helm.Origin{}, fmt.Errorf("%w: a variable of the cluster chooses its source", helm.ErrOutOfSight)
	}
	origin.Spec = field.In(holder.Node)
	if origin.Kind == flux.KindOCIRepository && e.Resolve != nil {
		if a := e.Resolve(flux.ReadOCIRepository(origin.Spec)); a != nil {
			origin.Files = a.Source().Files
		}
	}
	return origin, nil
}

func (o *Owner) rendered() *helm.Result {
	if o.Release == nil {
		return nil
	}
	return o.Release.Result
}
