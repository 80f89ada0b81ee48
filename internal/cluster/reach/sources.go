package reach

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// describeSource adds to a root what documents say of its source and of Flux, and reports whether that changes what is reached.
func (f *follower) describeSource(root *Root, documents []document) (changed bool) {
	own := definitionOf(root.Source, documents)
	add := func(alias flux.Ref) {
		if alias != root.Source && !slices.Contains(root.Aliases, alias) {
			root.Aliases, changed = append(slices.Clip(root.Aliases), alias), true
		}
	}
	for _, d := range documents {
		// Once the root has moved to OCI, the Kustomizations below it still name the source that it had.
		if spec, ok := d.kustomization(); ok && render.IsSource(spec.SourceRef.Kind) && spec.SourceRef.Kind != flux.KindOCIRepository {
			if source := spec.SourceRef.In(d.ref().Namespace); source.Name == root.Source.Name && source.Namespace == root.Source.Namespace {
				add(source)
			}
		}
		if version := fluxVersionIn(d); version != "" && root.FluxVersion == "" {
			root.FluxVersion, changed = version, true
		}
		if own != nil && d.Kind == flux.KindGitRepository && d.Group() == flux.SourceGroup && holdSameFiles(*own, d) {
			add(d.ref())
		}
	}
	if own != nil && root.ignore == "" {
		if root.ignore = yamldoc.Scalar(own.node, "spec", "ignore"); root.ignore != "" {
			f.use(f.supplier.Ignoring(root.ignore, f.placeOf(*own)))
			changed = true
		}
	}
	return changed
}

// fluxVersionIn returns the release of Flux if a document is the source-controller of `flux install`, and otherwise "".
func fluxVersionIn(d document) string {
	if !d.Is("apps", "Deployment") || d.Name != "source-controller" {
		return ""
	}
	if version := yamldoc.Scalar(d.node, "metadata", "labels", "app.kubernetes.io/version"); config.FluxMinor(version) > 0 {
		return version
	}
	return ""
}

func holdSameFiles(a, b document) bool {
	differs := func(key string) bool {
		return !yamldoc.Equal(yamldoc.Field(a.node, "spec", key), yamldoc.Field(b.node, "spec", key))
	}
	return a.Kind == b.Kind && !slices.ContainsFunc([]string{"url", "ref", "ignore", "include", "sparseCheckout"}, differs)
}

// mayHave reports whether the source has a directory that a path may mean. Any source has the root, so that does not count.
func (f *follower) mayHave(dir string) bool {
	if before, _, hasVariable := strings.Cut(dir, "${"); hasVariable {
		dir = before[:max(strings.LastIndexByte(before, '/'), 0)]
	}
	return dir != "." && dir != "" && f.supplier.HasDir(dir)
}

// warnOfLookalikes names each source that is not replaced, although nothing defines it and its paths are all here.
func (f *follower) warnOfLookalikes(c *Cluster) []report.Finding {
	var sources []flux.Ref
	first, isForeign := map[flux.Ref]*cluster.Owner{}, map[flux.Ref]bool{}
	for _, o := range c.Set.Owners {
		source := o.Source()
		if o.State != cluster.UnknownSource || source.Kind != flux.KindGitRepository || o.Dir == "." {
			continue
		}
		if first[source] == nil {
			first[source], sources = o, append(sources, source)
		}
		isForeign[source] = isForeign[source] || !f.mayHave(o.Dir)
	}
	var warnings []report.Finding
	for _, source := range sources {
		// A root that is known rules out the sources that the cluster defines with another address or revision.
		if isForeign[source] || f.spec.Flux.Has("replaces") || !c.Root.IsGuessed() && definitionOf(source, c.applied) != nil {
			continue
		}
		warnings = append(warnings, report.Warningf(report.RuleReplacedSource, f.place(first[source].Place()),
			"what Kustomizations read from %s does not ship, though the source has those paths", source).
			Fix("if that is this repository, list it under flux.replaces, with %s", c.Root.Source))
	}
	return warnings
}

// everythingIn is the need for a directory as it is.
func everythingIn(dir string) compose.Need { return compose.Need{Pattern: pattern.Escape(dir)} }
