package cluster

import (
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux/generator"
)

// filesAt returns the files of the artifact or, if it is lazy, those that some patterns select.
func (a *Artifact) filesAt(patterns []string) *tree.Tree {
	if a.supplier == nil {
		return a.Source().Files
	}
	files := map[string]tree.File{}
	for _, text := range patterns {
		for f := range a.supplier.Supply(compose.Need{Pattern: text}).Files.Files() {
			files[f.Path] = f
		}
	}
	all, err := tree.New(slices.Collect(maps.Values(files)))
	if err != nil {
		return new(tree.Tree) // Two includes conflict, which composing the artifact reports.
	}
	return all
}

// Patterns returns some that select all that the generator may read of an artifact.
func (g *Generator) Patterns(a *Artifact) []string {
	var patterns []string
	for _, s := range g.Spec.Sources {
		if g.feeds[s.Alias] == (feed{artifact: a}) {
			patterns = append(patterns, generator.Patterns(g.Spec, s.Alias)...)
		}
	}
	return patterns
}

// needs returns what the generator reads of a lazy artifact: the very files that it copies, where those are known.
func (g *Generator) needs(a *Artifact) []compose.Need {
	var patterns []string
	if !g.IsListed || len(g.Faults) > 0 {
		patterns = g.Patterns(a)
	}
	alias, dirs, _ := g.Spec.PathPattern.Split()
	var listing *tree.Tree
	if g.feeds[alias] == (feed{artifact: a}) {
		listing = a.filesAt([]string{generator.Widen(dirs, "")})
	}
	for _, o := range g.Outputs {
		exact, all := o.reads(a)
		if exact == nil {
			patterns = append(patterns, all...)
		}
		// The directory that pathPattern has matched is there only as long as some file is in it.
		if listing != nil && !slices.ContainsFunc(exact, func(name string) bool { return tree.Within(o.dir, name) }) {
			exact = append(exact, slices.Collect(listing.Below(o.dir))[0].Path)
		}
		for _, name := range exact {
			patterns = append(patterns, pattern.Escape(name))
		}
	}
	needs := make([]compose.Need, len(patterns))
	for i, text := range patterns {
		needs[i].Pattern = text
	}
	return needs
}

// reads returns the files that the output's copies take from a lazy artifact, and patterns that select those and more.
// exact is nil where the copies would work otherwise on these files alone, as one does that excludes its only file, and
// where a file that they match cannot be read.
func (o *Output) reads(a *Artifact) (exact, patterns []string) {
	if o.Content == nil {
		return nil, nil
	}
	r, result := o.Content.recipe, o.Content.result
	b := r.builder(a)
	for _, alias := range slices.Sorted(maps.Keys(r.feeds)) {
		if r.feeds[alias] != (feed{artifact: a}) {
			continue
		}
		var files []tree.File
		seen := map[string]bool{}
		for _, in := range result.Read {
			if f, _ := b.Sources[alias].File(in.Path); in.Alias == alias && !seen[in.Path] {
				seen[in.Path], files, exact = true, append(files, f), append(exact, in.Path)
			}
		}
		b.Sources[alias], _ = tree.New(files) // a part of a valid tree is valid
		patterns = append(patterns, r.patterns(alias)...)
	}
	fails := func(text string) bool { return a.supplier.Supply(compose.Need{Pattern: text}).Err != nil }
	if again := b.Build(r.Copies); o.Doubt != 0 || len(again.Faults) > 0 || !slices.Equal(again.Read, result.Read) ||
		slices.ContainsFunc(patterns, fails) {
		return nil, patterns
	}
	return exact, patterns
}
