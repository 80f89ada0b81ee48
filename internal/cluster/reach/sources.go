package reach

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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
	add := func(alias flux.Ref) {
		if alias != root.Source && !slices.Contains(root.Aliases, alias) {
			root.Aliases, changed = append(slices.Clip(root.Aliases), alias), true
		}
	}
	for _, source := range f.formerSources(*root) {
		if definitionOf(source, documents) != nil || slices.ContainsFunc(documents, func(d document) bool { return d.reads(source) }) {
			add(source)
		}
	}
	own := f.definitionsOf(*root, documents)
	for _, d := range documents {
		if version := fluxVersionIn(d); version != "" && root.FluxVersion == "" {
			root.FluxVersion, changed = version, true
		}
		if d.Is(flux.SourceGroup, flux.KindGitRepository) && slices.ContainsFunc(own, func(o definition) bool { return o.holdsFilesOf(d) }) {
			add(d.ref())
		}
	}
	for _, d := range own {
		if text := yamldoc.Scalar(d.spec, "ignore"); text != "" && root.ignore == "" {
			f.use(f.supplier.Ignoring(text, d.at))
			root.ignore, changed = text, true
			if root.Instance == nil {
				root.Ignore = text
			}
		}
	}
	return changed
}

// formerSources returns those that the root may have read before it moved to OCI. The files below it still name that one.
func (f *follower) formerSources(root Root) []flux.Ref {
	former := []flux.Ref{root.Source}
	if root.Source.Kind == flux.KindOCIRepository && (f.spec.Flux.Has("name") || f.spec.Flux.Has("namespace")) {
		former = append(former, root.ID) // The config has renamed the source, and Flux's own tools name it like the root.
	}
	var sources []flux.Ref
	for _, ref := range former {
		for _, kind := range []string{flux.KindGitRepository, "Bucket"} {
			sources = append(sources, flux.Ref{Kind: kind, Namespace: ref.Namespace, Name: ref.Name})
		}
	}
	return sources
}

// definition is the spec of a source that holds the cluster's files.
type definition struct {
	source flux.Ref
	spec   *yaml.Node
	at     report.Place
}

// definitionsOf returns those that are known of the root's source, and then of the sources that stand for it.
func (f *follower) definitionsOf(root Root, documents []document) []definition {
	var found []definition
	made := func(source flux.Ref) {
		found = append(found, definition{source, render.InstanceSource(source, *root.Instance, f.parser), root.At})
	}
	if root.Instance != nil {
		made(root.Source)
	}
	for _, source := range slices.Concat([]flux.Ref{root.Source}, root.Aliases) {
		if d := definitionOf(source, documents); d != nil {
			found = append(found, definition{source, yamldoc.Field(d.node, "spec"), f.placeOf(*d)})
		}
	}
	if root.Instance != nil && root.Source.Kind == flux.KindOCIRepository {
		made(f.formerSources(root)[0]) // Its patches for the Git source outlast the move.
	}
	return found
}

func (d definition) holdsFilesOf(other document) bool {
	differs := func(key string) bool {
		return !yamldoc.Equal(yamldoc.Field(d.spec, key), yamldoc.Field(other.node, "spec", key))
	}
	return d.source.Kind == other.Kind && !slices.ContainsFunc([]string{"url", "ref", "ignore", "include", "sparseCheckout"}, differs)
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

// everythingIn is the need for a directory as it is.
func everythingIn(dir string) compose.Need { return compose.Need{Pattern: pattern.Escape(dir)} }
