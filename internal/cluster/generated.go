package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/generator"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// Generated is what the copies of an ArtifactGenerator make of the sources at hand. The same copies of the same
// artifacts give the same *Generated, which keeps its builds as an Artifact does.
type Generated struct {
	// Home is the artifact that answers for it: the one that holds the generator if a copy reads that, or else the first.
	Home *Artifact

	recipe recipe
	result *generator.Result
	source builder.Source
	builds memo.Map[buildKey, *builder.Result]
}

// recipe is all that a Generated follows from.
type recipe struct {
	Name        string
	Copies      []flux.Copy
	OldExcludes bool
	feeds       map[string]feed
}

// feed is a source of a generator that is at hand: an artifact, or what another generator has made.
type feed struct {
	artifact *Artifact
	via      *Generated
}

// files returns those of the feed, of which a lazy one has only what the patterns select. It returns nil for the zero feed.
func (f feed) files(patterns ...string) *tree.Tree {
	switch {
	case f.via != nil:
		return f.via.source.Files
	case f.artifact == nil:
		return nil
	}
	return f.artifact.filesAt(patterns)
}

func (r recipe) patterns(alias string) []string {
	return generator.Patterns(flux.Generator{Artifacts: []flux.OutputArtifact{{Copy: r.Copies}}}, alias)
}

func (r recipe) builder(home *Artifact) generator.Builder {
	b := generator.Builder{Sources: map[string]*tree.Tree{}, Parser: home.Content.Parser, OldExcludes: r.OldExcludes}
	for alias, f := range r.feeds {
		b.Sources[alias] = f.files(r.patterns(alias)...)
	}
	return b
}

// originals returns the files of a that a file of the feed comes from.
func (f feed) originals(name string, a *Artifact) []string {
	switch {
	case f.via != nil:
		return f.via.originals(f.via.result.From[name], a)
	case f.artifact == a:
		return []string{name}
	}
	return nil
}

// generate returns the Generated whose home is a.
func (a *Artifact) generate(r recipe) *Generated {
	key, _ := json.Marshal(r) // it is plain data
	for _, alias := range slices.Sorted(maps.Keys(r.feeds)) {
		key = fmt.Appendf(key, " %s %p %p", alias, r.feeds[alias].artifact, r.feeds[alias].via)
	}
	g, _ := a.generated.Get(string(key), func() (*Generated, error) {
		b := r.builder(a)
		g := &Generated{Home: a, recipe: r, result: b.Build(r.Copies)}
		g.source = builder.Source{
			Files: g.result.Files, Hidden: g.result.Dropped, Parser: b.Parser,
			Generated: flux.KindExternalArtifact + " " + r.Name, Parts: map[string][]tree.File{},
		}
		for name, inputs := range g.result.From {
			for _, in := range inputs {
				// A plain copy needs none, and is told by having the bytes of its only input.
				part, _ := b.Sources[in.Alias].File(in.Path)
				if f, _ := g.source.Files.File(name); len(inputs) > 1 || !bytes.Equal(f.Data, part.Data) {
					g.source.Parts[name] = append(g.source.Parts[name], part)
				}
			}
		}
		return g, nil
	})
	return g
}

// On returns what the same copies make of other content in the place of Home.
func (g *Generated) On(a *Artifact) *Generated { return g.with(g.Home, a) }

func (g *Generated) with(old, next *Artifact) *Generated {
	swap := func(a *Artifact) *Artifact {
		if a == old {
			return next
		}
		return a
	}
	r := g.recipe
	r.feeds = map[string]feed{}
	for alias, f := range g.recipe.feeds {
		if f.artifact = swap(f.artifact); f.via != nil {
			// A generator that fails leaves its last artifact in place.
			if via := f.via.with(old, next); via.isWhole() {
				f.via = via
			}
		}
		r.feeds[alias] = f
	}
	return swap(g.Home).generate(r)
}

// isWhole reports whether all its sources were at hand, and no copy failed.
func (g *Generated) isWhole() bool { return g != nil && g.source.Files != nil }

func (g *Generated) hasSameFiles(other *Generated) bool {
	if !g.isWhole() || !other.isWhole() {
		return len(g.result.Faults) == len(other.result.Faults)
	}
	return slices.EqualFunc(slices.Collect(g.source.Files.Files()), slices.Collect(other.source.Files.Files()),
		func(a, b tree.File) bool { return a.Path == b.Path && bytes.Equal(a.Data, b.Data) })
}

// Copied returns the files of an artifact that the copies take.
func (g *Generated) Copied(a *Artifact) []string { return g.originals(g.result.Read, a) }

func (g *Generated) originals(inputs []generator.Input, a *Artifact) []string {
	var names []string
	for _, in := range inputs {
		names = append(names, g.recipe.feeds[in.Alias].originals(in.Path, a)...)
	}
	return names
}

func (g *Generated) build(dir string, spec flux.BuildSpec) *builder.Result {
	result, _ := g.builds.Get(buildKey{dir, keyOf(spec)}, func() (*builder.Result, error) { return g.source.Build(dir, spec), nil })
	return result
}

// reads returns the files of Home that some of its own files come from, sorted.
func (g *Generated) reads(own []string) []string {
	var names []string
	for _, name := range own {
		names = append(names, g.originals(g.result.From[name], g.Home)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// originalDir returns the directory of Home that one of its own is a copy of. Where several copies fill it, that is the
// one which brings its kustomization, or else its first file. It returns "" if Home has no part in it.
func (g *Generated) originalDir(dir string) string {
	if !g.isWhole() {
		return ""
	}
	names := kustomize.KustomizationsIn(g.source.Files, dir)
	for f := range g.source.Files.Below(dir) {
		names = append(names, f.Path)
	}
	for _, name := range names {
		originals := g.originals(g.result.From[name], g.Home)
		if len(originals) == 0 {
			continue
		}
		if above, keepsLayout := strings.CutSuffix("./"+originals[0], "/"+tree.Rel(dir, name)); keepsLayout {
			return path.Clean(above)
		}
		return path.Dir(originals[0])
	}
	return ""
}

// Files returns what the owner's path is built from: the files of its artifact, or what a generator makes of them.
func (o *Owner) Files() builder.Source {
	if o.Generated.isWhole() {
		return o.Generated.source
	}
	return o.Artifact.Source()
}

// DirInArtifact returns where the owner's path lies in its artifact. That is Dir, unless a generator has copied it there.
func (o *Owner) DirInArtifact() string {
	if o.Generated != nil {
		if dir := o.Generated.originalDir(o.Dir); dir != "" {
			return dir
		}
	}
	return o.Dir
}

// IsBehindGenerator reports whether the owner, or one that leads to it, reads what a generator makes.
func (o *Owner) IsBehindGenerator() bool {
	return o != nil && (o.Generated != nil || o.Parent.IsBehindGenerator())
}

// Reading returns the owner as it would be if its source held g, with the same spec and variables.
func (o *Owner) Reading(g *Generated) *Owner {
	other := *o
	other.Artifact, other.Generated = g.Home, g
	other.fill()
	return &other
}
