package reach

import (
	"cmp"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// losses reports what the cluster's Git source does, and the artifact would not.
func (f *follower) losses(c *Cluster) []report.Finding {
	var findings []report.Finding
	for _, d := range f.definitionsOf(c.Root, c.applied) {
		if d.source.Kind != flux.KindGitRepository {
			continue
		}
		// A build that names a missing file fails by itself, but a scan would just find less, and Flux would prune the rest.
		for _, include := range yamldoc.Items(d.spec, "include") {
			from := yamldoc.Scalar(include, "repository", "name")
			dir := flux.Kustomization{Path: cmp.Or(yamldoc.Scalar(include, "toPath"), from)}.Dir()
			if f.isScanned(c, dir) && f.supplier.Supply(everythingIn(dir)).Files.Len() == 0 {
				findings = append(findings, report.Errorf(report.RuleReplacedSource, d.at,
					"%s includes GitRepository %s at %s, which the cluster applies and the artifact lacks", d.source, from, dir).
					Fix("list that repository under sources, and include it with toPath: %s", dir).Finding)
			}
		}
		if d.source != c.Root.Source {
			continue // The warnings below are for a root that still reads this source.
		}
		if yamldoc.Field(d.spec, "verify") != nil && yamldoc.Field(f.spec.Flux.Source.Node(), "verify") == nil {
			findings = append(findings, report.Warningf(report.RuleReplacedSource, d.at,
				"%s verifies signatures, and the source that replaces it would not", d.source).
				Fix("sign the artifact, and set flux.source.verify"))
		}
		for _, key := range []string{"commit", "tag", "semver"} {
			if value := yamldoc.Scalar(d.spec, "ref", key); value != "" && f.spec.Cluster().Source == "" {
				findings = append(findings, report.Warningf(report.RuleReplacedSource, d.at,
					"%s holds the cluster at %s %s, but the artifact has the files of this checkout", d.source, key, value).
					Fix("push from that revision, or have the cluster follow a tag that you promote to, with flux.source.ref"))
			}
		}
	}
	return findings
}

// isScanned reports whether a directory is below a path that has no kustomization.
func (f *follower) isScanned(c *Cluster, dir string) bool {
	return slices.ContainsFunc(c.Set.Own(), func(o *cluster.Owner) bool {
		return o.Generated == nil && tree.Within(o.Dir, dir) &&
			len(kustomize.KustomizationsIn(f.supplier.Supply(compose.Need{Dir: o.Dir}).Files, o.Dir)) == 0
	})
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
	// Once the address of the root's Git source is known, a source that the cluster defines with another is ruled out.
	isKnown := !c.Root.IsGuessed() && c.Root.Source.Kind != flux.KindOCIRepository ||
		slices.ContainsFunc(c.Root.Aliases, func(alias flux.Ref) bool { return definitionOf(alias, c.applied) != nil })
	var warnings []report.Finding
	for _, source := range sources {
		if isForeign[source] || f.spec.Flux.Has("replaces") || isKnown && definitionOf(source, c.applied) != nil {
			continue
		}
		warnings = append(warnings, report.Warningf(report.RuleReplacedSource, f.place(first[source].Place()),
			"what Kustomizations read from %s does not ship, though the source has those paths", source).
			Fix("if that is this repository, list it under flux.replaces, with %s", c.Root.Source))
	}
	return warnings
}
