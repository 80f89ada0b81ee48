package reach

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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
		if version := fluxVersionIn(d); config.FluxMinor(version) > 0 && root.FluxVersion == "" {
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
		for _, kind := range []string{flux.KindGitRepository, flux.KindBucket} {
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
		made(f.formerSources(root)[0]) // The instance's patches for its former Git source may still hold an ignore.
	}
	return found
}

// holdsFilesOf reports whether another source fetches the same files: it has the same address, revision and filters.
func (d definition) holdsFilesOf(other document) bool {
	differs := func(key string) bool {
		return !yamldoc.Equal(yamldoc.Field(d.spec, key), yamldoc.Field(other.node, "spec", key))
	}
	return d.source.Kind == other.Kind && !slices.ContainsFunc([]string{"url", "ref", "ignore", "include", "sparseCheckout"}, differs)
}

// mayHave reports whether the source has a directory that a path may mean. Any source has the root, so that does not count.
func (f *follower) mayHave(dir string) bool {
	if before, _, hasVariable := strings.Cut(dir, "${"); hasVariable {
		dir = before[:max(strings.LastIndexByte(before, '/'), 0)]
	}
	return dir != "." && dir != "" && f.supplier.HasDir(dir)
}

// everythingIn is the need for a directory as it is.
func everythingIn(dir string) compose.Need { return compose.Need{Pattern: pattern.Escape(dir)} }
