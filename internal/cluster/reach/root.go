package reach

import (
	"cmp"
	"context"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/generator"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Root is the Kustomization that applies a cluster's directory.
type Root struct {
	config.Root
	// Dir is that directory.
	Dir string
	// Instance is nil unless Flux Operator makes the root and its source.
	Instance *flux.Instance
	// IsApplied says that the cluster itself applies the file that describes the root.
	IsApplied bool

	// document is nil for a root that no file describes.
	document *document
	// ignore is the spec.ignore of its source, once that is known.
	ignore string
}

// IsGuessed reports whether no file describes the root, as when Terraform or a cloud's add-on creates it.
func (r Root) IsGuessed() bool { return r.document == nil }

// defaultRoot is the one that `flux bootstrap` makes, but for what the config says.
func defaultRoot(spec config.Artifact) Root {
	source := flux.Ref{Kind: flux.KindGitRepository, Namespace: spec.Flux.Namespace, Name: config.DefaultNamespace}
	if len(spec.Flux.Replaces) > 0 {
		source = spec.Flux.Replaces[0].In(spec.Flux.Namespace)
	}
	return rootReading(source)
}

// rootReading returns a root of which only the source is known. It has the name of that, as Flux's own tools give it.
func rootReading(source flux.Ref) Root {
	return Root{Root: config.Root{ID: flux.Ref{Kind: flux.KindKustomization, Namespace: source.Namespace, Name: source.Name}, Source: source}}
}

// findRoot looks from near to far: in the directory, in what that leads to, and in the whole source.
// Built objects come before written ones, since patches and variables have been applied to them.
func (f *follower) findRoot(ctx context.Context) (Root, error) {
	bare := f.spec
	bare.Flux.Name, bare.Flux.Replaces = "", nil // so that no Kustomization is followed
	top, err := f.evaluate(ctx, bare)
	if err != nil {
		return Root{}, err
	}
	near := builtDocuments(top.Owners)
	for _, need := range []compose.Need{{Dir: f.dir}, everythingIn(f.dir)} {
		near = append(near, writtenDocuments(f.supplier.Supply(need).Files.Files(), f.parser)...)
	}
	guess := f.guessRoot(near)
	roots := f.rootsAmong(near)
	if len(roots) == 0 {
		c, err := f.follow(ctx, guess)
		if err != nil {
			return Root{}, err
		}
		roots = f.rootsAmong(c.applied)
	}
	if len(roots) == 0 {
		roots = f.rootsAmong(writtenDocuments(slices.Values(f.supplier.Manifests()), f.parser))
	}
	root, err := f.choose(roots, guess)
	if err != nil {
		return Root{}, err
	}
	if root.Instance != nil {
		root.Spec = render.InstanceKustomization(root.ID, *root.Instance, f.parser)
	}
	if root.document != nil {
		root.At = f.placeOf(*root.document)
	}
	root.Dir = f.dir
	f.describeSource(&root, near)
	return root, nil
}

// rootsAmong returns the roots that point at the include's directory.
func (f *follower) rootsAmong(documents []document) []Root {
	var roots []Root
	for i := range documents {
		for _, root := range rootsIn(&documents[i]) {
			if root.Dir == f.dir {
				roots = append(roots, root)
			}
		}
	}
	// Where a build yields a root, the files that it was built from do not count as further ones.
	if len(roots) > 0 && roots[0].document.object != nil {
		return slices.DeleteFunc(roots, func(r Root) bool { return r.document.object == nil })
	}
	return roots
}

// rootsIn returns what a document would be, or make, if it was a root.
func rootsIn(d *document) []Root {
	var roots []Root
	if spec, ok := d.kustomization(); ok && spec.SourceRef.Name != "" {
		root := Root{Dir: spec.Dir(), document: d}
		root.ID, root.Source, root.Spec = d.ref(), spec.SourceRef.In(d.ref().Namespace), expanded(yamldoc.Field(d.node, "spec"))
		roots = append(roots, root)
	}
	for _, instance := range d.instances() {
		root := rootReading(instance.Source(cmp.Or(yamldoc.Scalar(d.node, "spec", "targetNamespace"), d.ref().Namespace)))
		root.Dir, root.Instance, root.document = instance.Dir(), &instance, d
		roots = append(roots, root)
	}
	return roots
}

// expanded returns a copy of a spec that has no alias, or nil if Flux could not read it.
func expanded(spec *yaml.Node) *yaml.Node {
	out, err := yamldoc.Expand(spec)
	if err != nil {
		return nil
	}
	return out
}

// choose returns the root among several that point at the directory, or guess if there is none.
func (f *follower) choose(roots []Root, guess Root) (Root, error) {
	if len(roots) == 0 {
		return guess, nil
	}
	// An ExternalArtifact has a layout of its own, so the same path means another directory there.
	roots = prefer(roots, func(r Root) bool { return r.Source.Kind != flux.KindExternalArtifact })
	roots = prefer(roots, func(r Root) bool { return r.Source.Name == guess.Source.Name })
	if entry := f.spec.PathIndex().Resolve(f.dir).Declared; entry != nil {
		roots = prefer(roots, func(r Root) bool { return r.ID.Name == entry.Name })
	}
	first := roots[0]
	if i := slices.IndexFunc(roots, func(r Root) bool { return r.ID != first.ID }); i >= 0 {
		return Root{}, report.Errorf(report.RuleConfig, f.spec.Cluster().Of("cluster"),
			"two Kustomizations apply %s: %s in %s, and %s in %s",
			f.dir, first.ID.Name, first.document.file(), roots[i].ID.Name, roots[i].document.file()).
			Fix("say which one the cluster has, as in paths: [{path: %s, name: %s}]", f.dir, first.ID.Name)
	}
	return first, nil
}

// prefer returns the roots that pass a test, or all if none does.
func prefer(roots []Root, passes func(Root) bool) []Root {
	if kept := slices.DeleteFunc(slices.Clone(roots), func(r Root) bool { return !passes(r) }); len(kept) > 0 {
		return kept
	}
	return roots
}

// guessRoot returns a root for the source that most Kustomizations read, among those that no document defines.
func (f *follower) guessRoot(documents []document) Root {
	best, votes := defaultRoot(f.spec), map[flux.Ref]int{}
	if len(f.spec.Flux.Replaces) > 0 {
		return best
	}
	vote := func(source flux.Ref, dir string) {
		if !render.IsSource(source.Kind) || definitionOf(source, documents) != nil {
			return
		}
		// A source that is made elsewhere may also be another repository, whose paths are not here.
		votes[source]++
		if f.mayHave(dir) {
			votes[source] += len(documents)
		}
		if votes[source] > votes[best.Source] {
			best = rootReading(source)
		}
	}
	for _, d := range documents {
		if spec, ok := d.kustomization(); ok {
			vote(spec.SourceRef.In(d.ref().Namespace), spec.Dir())
		}
		spec := d.generator()
		for _, source := range spec.Sources {
			for _, text := range generator.Patterns(spec, source.Alias) {
				vote(source.In(d.ref().Namespace), generator.Prefix(text))
			}
		}
	}
	return best
}
