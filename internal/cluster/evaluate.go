package cluster

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Resolver returns the artifact that an OCIRepository holds, or nil if that is not at hand. It is called concurrently,
// and must give the same *Artifact each time.
type Resolver func(flux.OCIRepository) *Artifact

// Options is what Evaluate needs beyond the artifact. The zero Options evaluates the artifact alone.
type Options struct {
	Resolve Resolver
	// Aliases are sources that stand for the artifact, beside those that its config names.
	Aliases []flux.Ref
	// Charts, unless nil, makes an owner of each HelmRelease whose config asks for that.
	Charts helm.Provider
	// AllCharts does so whatever the config says.
	AllCharts bool
	// Disguise, which Charts needs, returns a release with other values in place of the secret ones, and reports whether
	// there is any. Such a release stays out of the cache, and findings quote none of those values.
	Disguise func(helm.Release) (helm.Release, bool)
	// Beside has other artifacts that may be applied to the same cluster. Releases find their sources and values there too.
	Beside []*Set
}

// maxRounds bounds how often variables that name ConfigMaps that hold further variables are chased.
// Real trees settle in two rounds.
const maxRounds = 8

// Evaluate returns what clusters would hold that apply an artifact. What cannot be built or known is an owner too, with
// the reason as its state. The error is the context's, or the refusal of a limit.
//
// kustomize cannot be interrupted. So when ctx ends Evaluate returns at once, and the builds under way run on unheeded.
func Evaluate(ctx context.Context, a *Artifact, opts Options) (*Set, error) {
	e := &evaluation{Options: opts, artifact: a}
	return memo.Abandonable(ctx, func() (*Set, error) {
		owners, err := e.settle(ctx)
		if err != nil {
			return nil, err
		}
		return &Set{Artifact: a, Owners: owners, Clusters: partition(a, owners)}, refusals(owners)
	})
}

// evaluation is the state of one call of Evaluate.
type evaluation struct {
	Options
	artifact *Artifact
	// withReleases says that walks follow HelmReleases.
	withReleases bool
}

// settle walks the tree of owners until it stays the same. An owner may read a ConfigMap or a source that any other owner
// applies, so each walk starts with what the one before it found. Builds and substitutions are not done again.
// Charts are slow to get, so releases take part only once the Kustomizations have settled.
func (e *evaluation) settle(ctx context.Context) ([]*Owner, error) {
	var earlier inputs
	for round := 1; ; round++ {
		owners, err := e.walk(ctx, earlier)
		if err != nil {
			return nil, err
		}
		owners = withoutNeedlessGuesses(owners)
		found := newInputs()
		found.add(owners)
		found.addBeside(e.Beside)
		e.runGenerators(found)
		if round == maxRounds || !slices.ContainsFunc(owners, func(o *Owner) bool { return e.isStale(o, found) }) {
			if e.withReleases || !e.fetchCharts(ctx, owners, found) {
				found.generators.handOut()
				return owners, nil
			}
			e.withReleases, round = true, 0
		}
		earlier = found
	}
}

// isStale reports whether an owner would get other variables, or another source, from all that a walk found.
func (e *evaluation) isStale(o *Owner, found inputs) bool {
	if o.Release != nil {
		return e.isStaleRelease(o, found)
	}
	if o.Build != nil && !o.Variables.equal(found.variables(o)) || e.named(o) == nil && o.Generated != found.generated(o, o.Source()) {
		return true
	}
	return e.Resolve != nil && e.named(o) == nil && found.source(o) != o.source
}

// walk goes breadth first, and builds each level concurrently. In the first walk, each level sees the inputs of those above it.
func (e *evaluation) walk(ctx context.Context, earlier inputs) ([]*Owner, error) {
	known, isFirst := earlier, earlier.objects == nil
	if isFirst {
		known = newInputs()
	}
	type visit struct {
		tree int
		id   flux.Ref
		spec string
	}
	seen := map[visit]bool{}
	var all []*Owner
	for depth, level := int64(1), e.artifact.roots(); len(level) > 0; depth++ {
		// A variable can give a Kustomization that applies itself a new name each time.
		if err := e.artifact.Content.Parser.Limits().Check(limit.Nesting, depth, "the chain of Flux Kustomizations"); err != nil {
			return nil, report.Locate(err, level[0].Place())
		}
		if err := e.applyAll(ctx, level, known); err != nil {
			return nil, err
		}
		if isFirst {
			known.add(level)
			e.runGenerators(known)
		}
		all = append(all, level...)
		var next []*Owner
		for _, parent := range level {
			for _, child := range e.children(parent) {
				if v := (visit{child.tree, child.ID, keyOf(child.Spec)}); !seen[v] && !child.recurs() {
					seen[v], next = true, append(next, child)
				}
			}
		}
		level = next
	}
	return all, nil
}

func (e *evaluation) applyAll(ctx context.Context, level []*Owner, known inputs) error {
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i := range level {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if level[i].Release != nil {
				return e.install(ctx, level[i], known)
			}
			e.apply(level[i], known)
			if self := e.ownKustomization(level[i]); self != nil {
				self.Parent, self.Root, self.Guessed = nil, self, level[i].Guessed
				level[i] = self
				e.apply(self, known)
			}
			return nil
		})
	}
	return g.Wait()
}

// ownKustomization returns the Kustomization that applies a path of the artifact, if the path itself holds it, as a
// cluster's root does. It takes the place of the owner that the config implies, unless that has a spec of its own.
func (e *evaluation) ownKustomization(root *Owner) *Owner {
	if root.Object != nil {
		return nil
	}
	for _, child := range kustomizationsOf(root) {
		// With either include, the two are one Kustomization.
		isSame := child.ID == root.ID && e.artifact.Config.Bootstrap() != nil || e.artifact.Config.Cluster() != nil
		if child.State == 0 && child.Dir == root.Dir && e.named(child) == e.artifact && (root.configured.spec.IsEmpty() || isSame) {
			return child
		}
	}
	return nil
}

// apply finds an owner's source, and gives it its objects.
func (e *evaluation) apply(o *Owner, known inputs) {
	if o.Artifact = e.named(o); o.Artifact == nil && e.Resolve != nil {
		if o.source = known.source(o); o.source.URL != "" {
			o.Artifact = e.Resolve(o.source)
		}
	}
	if g := known.generated(o, o.Source()); o.Artifact == nil && g != nil {
		o.Artifact, o.Generated = g.Home, g
	}
	if o.Artifact == nil {
		o.State = UnknownSource
	}
	if o.State != 0 {
		return
	}
	o.Variables = known.variables(o)
	o.fill()
}

// fill builds the owner's path, and gives it its objects.
func (o *Owner) fill() {
	switch {
	case o.Generated == nil:
		o.Build = o.Artifact.build(o.Dir, o.Spec.BuildSpec)
	case o.Generated.isWhole():
		o.Build = o.Generated.build(o.Dir, o.Spec.BuildSpec)
	default:
		o.State, o.Build, o.Objects = Failed, nil, nil
		return
	}
	o.State = map[builder.Outcome]State{
		builder.Built: Built, builder.Failed: Failed, builder.NeedsNetwork: NeedsNetwork, builder.NeedsKey: NeedsKey,
	}[o.Build.Outcome]
	substituted := o.substitute()
	o.Objects = make([]*Object, len(o.Build.Objects))
	for i, built := range o.Build.Objects {
		object := &Object{Header: built.Header, Node: built.Node, Owner: o, built: built}
		if substituted != nil {
			object.Substitution, object.Node, object.Header = substituted[i], substituted[i].Node, kube.HeaderOf(substituted[i].Node)
		}
		object.Node = flux.WithMetadata(object.Node, o.Spec.CommonMetadata)
		o.Objects[i] = object
	}
	for _, built := range o.Build.Discarded {
		o.Discarded = append(o.Discarded, &Object{Header: built.Header, Node: built.Node, Owner: o, built: built})
	}
}

// named returns the artifact that a config says an owner's source stands for, or nil.
func (e *evaluation) named(o *Owner) *Artifact {
	a := e.artifactNamed(o, o.Source())
	// Nothing edits a chart, so its Kustomization goes on reading the replaced source, and a cluster include ships nothing for it.
	isFromChart := o.Object != nil && o.Object.Rendered != nil
	if a != nil && isFromChart && a.Config.Cluster() != nil && o.Source() != a.Config.Flux.Self() && !a.Content.Files.IsDir(o.Dir) {
		return nil
	}
	return a
}

// artifactNamed is named for any source that an owner refers to.
func (e *evaluation) artifactNamed(o *Owner, ref flux.Ref) *Artifact {
	if e.artifact.isNamed(ref) || slices.Contains(e.Aliases, ref) {
		return e.artifact
	}
	for above := o.Parent; above != nil; above = above.Parent {
		if above.Artifact.isNamed(ref) {
			return above.Artifact
		}
	}
	return nil
}

// withoutNeedlessGuesses drops each guessed path, with all that it led to, that a Flux Kustomization elsewhere builds with its real spec.
func withoutNeedlessGuesses(owners []*Owner) []*Owner {
	followedFrom := map[string][]int{}
	for _, o := range owners {
		if o.Parent != nil && o.Build != nil && o.Artifact == o.Root.Artifact {
			dir := o.DirInArtifact()
			followedFrom[dir] = append(followedFrom[dir], o.tree)
		}
	}
	dropped := map[int]bool{}
	for _, o := range owners {
		if o.Guessed && slices.ContainsFunc(followedFrom[o.Dir], func(tree int) bool { return tree != o.tree && !dropped[tree] }) {
			dropped[o.tree] = true
		}
	}
	return slices.DeleteFunc(owners, func(o *Owner) bool { return dropped[o.tree] })
}

// refusals joins the findings of the builds that passed a limit. A caller that wants only the objects must not miss those.
func refusals(owners []*Owner) error {
	var errs []error
	for _, o := range owners {
		for _, f := range o.BuildFindings() {
			if f.Rule == report.RuleLimit {
				errs = append(errs, &report.Error{Finding: f})
			}
		}
	}
	return errors.Join(errs...)
}
