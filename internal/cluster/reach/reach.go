// Package reach works out what a cluster include brings. It finds the root, which is the Kustomization that applies the
// include's directory, evaluates the cluster from there, and takes what the builds read. It does no I/O but through
// the artifact's sources.
package reach

import (
	"context"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Cluster is what following a cluster include has found.
type Cluster struct {
	// Spec is the artifact with the settings that follow from Root.
	Spec config.Artifact
	Root Root
	// Set is the cluster as the source holds it, with no chart rendered.
	Set     *cluster.Set
	Reached *compose.Reached
	// Unknown names, sorted, the variables in paths whose values only the cluster has.
	Unknown []string
	// Findings may have errors, with which the artifact must not ship.
	Findings []report.Finding

	// applied has the documents that the cluster's builds yield or read.
	applied []document
	// tooOld, unless nil, is why the cluster cannot be given an OCIRepository.
	tooOld error
	// given is flux.source as the config has it.
	given  config.Spec
	parser *yamldoc.Parser
}

// follower is the state of one call of Follow.
type follower struct {
	// spec is the artifact as the config has it, and dir the directory of its cluster include.
	spec     config.Artifact
	dir      string
	parser   *yamldoc.Parser
	resolve  cluster.Resolver
	supplier *compose.Supplier
	// content has no file. lazy keeps the builds from one evaluation to the next.
	content *compose.Result
	lazy    *cluster.Artifact
}

// Follow resolves the cluster include of an artifact. resolve, which may be nil, finds the artifacts that it pins.
func Follow(ctx context.Context, spec config.Artifact, in compose.Inputs, resolve cluster.Resolver) (*Cluster, error) {
	supplier, content, err := compose.NewSupplier(spec, in)
	if err != nil {
		return nil, err
	}
	f := &follower{spec: spec, dir: spec.Cluster().ClusterDir(), parser: in.Parser, resolve: resolve, content: content}
	f.use(supplier)
	root, err := f.findRoot(ctx)
	if err != nil {
		return nil, err
	}
	c, err := f.follow(ctx, root)
	if err != nil {
		return nil, err
	}
	// The sources that the cluster defines may say more of the root's. An alias may in turn lead to further sources.
	for f.describeSource(&c.Root, c.applied) {
		if c, err = f.follow(ctx, c.Root); err != nil {
			return nil, err
		}
	}
	c.Reached.Supplier, c.Reached.Charts = f.supplier, f.charts(c)
	c.tooOld = f.refuseOldFlux(c)
	c.Findings = slices.Concat(c.Findings, f.warnOfLookalikes(c), f.losses(c))
	return c, nil
}

// OfPublished returns the settings of an artifact for files that its cluster include once brought.
// It is for commands that read no source. If no cluster can be found in files, the settings stay as they are.
func OfPublished(ctx context.Context, spec config.Artifact, files *tree.Tree, parser *yamldoc.Parser) config.Artifact {
	if spec.Cluster() == nil || spec.HasRoot {
		return spec
	}
	alone := spec
	alone.Include, alone.Check.Given = []config.Include{*spec.Cluster()}, nil
	source := compose.NewSource(files, compose.SourceOptions{Limits: parser.Limits()})
	c, err := Follow(ctx, alone, compose.Inputs{Sources: map[string]*compose.Source{spec.Cluster().Source: source}, Parser: parser}, nil)
	if err != nil {
		return spec.WithRoot(defaultRoot(spec).Root)
	}
	return spec.WithRoot(c.Root.Root)
}

func (f *follower) use(supplier *compose.Supplier) {
	f.supplier, f.lazy = supplier, cluster.NewLazyArtifact(f.spec, f.content, supplier)
}

// evaluate returns the cluster that starts at the include's directory, and at the other directories that spec names literally.
func (f *follower) evaluate(ctx context.Context, spec config.Artifact) (*cluster.Set, error) {
	index := spec.PathIndex()
	paths := []compose.Path{index.Resolve(f.dir)}
	for _, entry := range spec.Paths {
		if p, err := pattern.Parse(entry.Path); err == nil {
			if dir, isLiteral := p.Literal(); isLiteral && dir != f.dir {
				paths = append(paths, index.Resolve(dir))
			}
		}
	}
	return cluster.Evaluate(ctx, f.lazy.With(spec, paths), cluster.Options{Resolve: f.resolve})
}

// follow takes all that a root leads to.
func (f *follower) follow(ctx context.Context, root Root) (*Cluster, error) {
	c := &Cluster{Spec: f.spec.WithRoot(root.Root), Root: root, Reached: &compose.Reached{Spare: map[string]bool{}}, parser: f.parser}
	c.given = f.spec.Flux.Source.Spec
	var err error
	if c.Set, err = f.evaluate(ctx, c.Spec); err != nil {
		return nil, err
	}
	read := map[string]bool{}
	for _, need := range c.Set.Needs() {
		supply := f.supplier.Supply(need)
		c.Reached.Supplies = append(c.Reached.Supplies, supply)
		for file := range supply.Files.Files() {
			read[file.Path] = true
		}
	}
	c.applied = builtDocuments(c.Set.Own())

	s := &spares{follower: f, Cluster: c, seen: map[string]bool{}, unknown: map[string]bool{}}
	s.takeAll()
	c.Unknown = slices.Sorted(maps.Keys(s.unknown))
	maps.DeleteFunc(c.Reached.Spare, func(name string, _ bool) bool { return read[name] })

	c.Reached.Supplies = append(c.Reached.Supplies, f.supplier.Supply(everythingIn(f.dir)))
	if root.document != nil {
		// The root's own file is often in the directory without being applied from there.
		c.Root.IsApplied = root.document.object != nil || read[root.document.file()] || c.Reached.Spare[root.document.file()]
		c.Reached.Spare[root.document.file()] = true
	}
	return c, nil
}

// isOwn reports whether a source stands for the artifact.
func (c *Cluster) isOwn(source flux.Ref) bool {
	return source == c.Spec.Flux.Self() || slices.Contains(c.Spec.Flux.Replaces, source)
}

// place returns where an object of the lazy artifact is declared. That artifact does not know the name of its source.
func (f *follower) place(at report.Place) report.Place {
	if at.File != f.spec.At.File {
		at.Source = f.spec.Cluster().Source
	}
	return at
}
