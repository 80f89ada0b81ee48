package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/generator"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Generator is an ArtifactGenerator that an owner applies, with what it makes.
type Generator struct {
	Object *Object
	Spec   flux.Generator
	// Outputs is empty unless IsListed, which says that the names of its artifacts are known.
	Outputs  []*Output
	IsListed bool
	// Faults are the reasons why source-watcher would fail. Their fields start at the spec.
	Faults []generator.Fault
	// Doubt, unless zero, is why nothing that it makes of the sources at hand was worked out.
	Doubt Doubt

	// feeds has the sources that are at hand, and open the OCIRepositories that were not resolved.
	feeds map[string]feed
	open  []flux.OCIRepository
}

// Output is an ExternalArtifact that a generator makes.
type Output struct {
	Ref       flux.Ref
	Generator *Generator
	// Index is that of its entry in the generator's spec.
	Index int
	// Content is nil if no copy reads a source at hand.
	Content *Generated
	// Unseen has the sources that its copies read, and that are not at hand.
	Unseen []flux.Ref
	Doubt  Doubt

	copies []flux.Copy
	// dir is the directory that pathPattern has matched.
	dir string
}

// Doubt is a reason, other than a source that is not at hand, why the content of a generated artifact is not known.
type Doubt int

// The doubts.
const (
	// RestsOnVariable means that the spec has a variable that only the cluster has.
	RestsOnVariable Doubt = iota + 1
	// RestsOnVersion means that the excludes give other files since Flux 2.9, and the config names no version.
	RestsOnVersion
)

// newExcludesSince is the minor version of Flux whose source-watcher matches excludes from the start of a copy's pattern.
const newExcludesSince = 9

// Source returns the source with that alias, with its namespace.
func (g *Generator) Source(alias string) flux.Ref {
	i := slices.IndexFunc(g.Spec.Sources, func(s flux.GeneratorSource) bool { return s.Alias == alias })
	return g.Spec.Sources[i].In(g.namespace())
}

func (g *Generator) namespace() string {
	return cmp.Or(g.Object.Namespace, g.Object.Owner.Artifact.Config.Flux.Namespace)
}

// isKnown reports whether the output is made whole, or fails.
func (o *Output) isKnown() bool { return o.Content != nil && len(o.Unseen) == 0 && o.Doubt == 0 }

// runGenerators works out what the generators among the inputs make. One may read another, so it goes on until a pass
// brings nothing new.
func (e *evaluation) runGenerators(in inputs) {
	for whole, pass := 0, 0; len(in.generators.objects) > 0 && pass < maxRounds; pass++ {
		made, before := generators{objects: in.generators.objects, outputs: map[flux.Ref][]*Output{}}, whole
		whole = 0
		for _, object := range made.objects {
			g := e.runGenerator(object, in)
			made.all = append(made.all, g)
			for _, o := range g.Outputs {
				made.outputs[o.Ref] = append(made.outputs[o.Ref], o)
				if o.Content.isWhole() {
					whole++
				}
			}
		}
		*in.generators = made
		if whole == before {
			return
		}
	}
}

// generators is the part of inputs that has the ArtifactGenerators.
type generators struct {
	objects []*Object
	all     []*Generator
	outputs map[flux.Ref][]*Output
}

// handOut gives each generator to the owner that applies it.
func (g *generators) handOut() {
	for _, one := range g.all {
		one.Object.Owner.Generators = append(one.Object.Owner.Generators, one)
	}
}

// generated returns the content of the ExternalArtifact that an owner means by ref, or nil if that is not known.
// As in find, a generator that the owner's own path leads to comes first, and another cluster's never counts.
func (in inputs) generated(o *Owner, ref flux.Ref) *Generated {
	var own, others []*Output
	for _, output := range in.generators.outputs[ref] {
		if tree := output.Generator.Object.Owner.tree; tree == o.tree {
			own = append(own, output)
		} else if !in.clusters[o.tree] || !in.clusters[tree] {
			others = append(others, output)
		}
	}
	if len(own) == 0 {
		own = others
	}
	if len(own) == 0 || slices.ContainsFunc(own, func(other *Output) bool { return !other.isKnown() || other.Content != own[0].Content }) {
		return nil
	}
	return own[0].Content
}

func (e *evaluation) runGenerator(object *Object, in inputs) *Generator {
	g := &Generator{Object: object, feeds: map[string]feed{}}
	spec, err := flux.ReadGenerator(yamldoc.Field(object.Node, "spec"))
	g.Spec = spec
	for _, s := range spec.Sources {
		e.findFeed(g, s, in)
	}
	if flux.GeneratorDisabled.On(object.Node) {
		return g
	}
	if object.Owner.MayHaveUnknowns() && strings.Contains(fmt.Sprint(spec), "${") || err != nil && object.HasUnknownAt(yamldoc.Keys("spec")) {
		if len(g.feeds) > 0 {
			g.Doubt = RestsOnVariable
		}
		return g
	}
	if err != nil {
		g.Faults = []generator.Fault{{
			Problem: "has a field of the wrong type", Remedy: "write sources, artifacts, copy and exclude as lists", Rule: report.RuleInvalid,
		}}
		return g
	}
	alias, dirs, _ := spec.PathPattern.Split()
	g.Faults = generator.Validate(spec)
	if len(g.Faults) > 0 || spec.PathPattern != "" && g.feeds[alias] == (feed{}) {
		return g
	}
	requests, fault := generator.Expand(spec, g.feeds[alias].files(generator.Widen(dirs, "")))
	g.IsListed = fault == nil
	if fault != nil {
		g.Faults = append(g.Faults, *fault)
	}
	for _, r := range requests {
		g.Outputs = append(g.Outputs, e.output(g, r))
	}
	return g
}

// findFeed notes one of a generator's sources if that is at hand.
func (e *evaluation) findFeed(g *Generator, s flux.GeneratorSource, in inputs) {
	// The generator finds its source as a Kustomization in its place would.
	parent := g.Object.Owner
	reader := &Owner{ID: flux.Ref{Namespace: g.namespace()}, Spec: flux.Kustomization{SourceRef: s.Ref}, Parent: parent, tree: parent.tree}
	a, ref := e.named(reader), reader.Source()
	if a != nil && ref != a.Config.Flux.Self() && slices.Contains(a.Config.Flux.Replaces, ref) && !a.Config.RepointsGenerators() {
		return // It goes on reading the old source.
	}
	if source := in.source(reader); a == nil && source.URL != "" {
		if e.Resolve != nil {
			a = e.Resolve(source)
		}
		if a == nil {
			g.open = append(g.open, source)
		}
	}
	if a != nil {
		g.feeds[s.Alias] = feed{artifact: a}
	} else if via := in.generated(reader, ref); via.isWhole() {
		g.feeds[s.Alias] = feed{artifact: via.Home, via: via}
	}
}

func (e *evaluation) output(g *Generator, request generator.Request) *Output {
	o := &Output{
		Ref:       flux.Ref{Kind: flux.KindExternalArtifact, Namespace: request.Namespace, Name: request.Name}.In(g.namespace()),
		Generator: g, Index: request.Index, copies: request.Copy, dir: request.Dir,
	}
	holder := g.Object.Owner.Artifact
	version := cmp.Or(e.artifact.Config.Flux.Version, holder.Config.Flux.Version)
	r := recipe{Name: request.Name, Copies: request.Copy, OldExcludes: config.FluxBefore(version, newExcludesSince), feeds: map[string]feed{}}
	var home *Artifact
	for _, c := range request.Copy {
		alias, _, _ := c.From.Split()
		switch f, isAtHand := g.feeds[alias]; {
		case isAtHand:
			if r.feeds[alias] = f; home == nil || f.artifact == holder {
				home = f.artifact
			}
		case !slices.Contains(o.Unseen, g.Source(alias)):
			o.Unseen = append(o.Unseen, g.Source(alias))
		}
	}
	if home == nil {
		return o
	}
	o.Content = home.generate(r)
	hasExcludes := slices.ContainsFunc(r.Copies, func(c flux.Copy) bool { return len(c.Exclude) > 0 })
	mayBeOld := version == "" && !holder.Config.Defaults.AssumeNewest
	// With no version to go by, the files are known only if both ways to match excludes give the same.
	r.OldExcludes = true
	if hasExcludes && mayBeOld && !o.Content.hasSameFiles(home.generate(r)) {
		o.Doubt = RestsOnVersion
		return o
	}
	for _, fault := range o.Content.result.Faults {
		fault.Field = append(yamldoc.Keys("artifacts").Item(o.Index), fault.Field...)
		g.Faults = append(g.Faults, fault)
	}
	return o
}

// HasPathsIn reports whether an artifact has the directory or file at which one of the output's copies from a source starts.
func (o *Output) HasPathsIn(a *Artifact, source flux.Ref) bool {
	return slices.ContainsFunc(o.copies, func(c flux.Copy) bool {
		alias, from, _ := c.From.Split()
		_, isFile := a.Source().Files.File(generator.Prefix(from))
		return o.Generator.Source(alias) == source && (isFile || a.Source().Files.IsDir(generator.Prefix(from)))
	})
}
