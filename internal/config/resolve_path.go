package config

import "github.com/fluxpack/fluxpack/internal/files/pattern"

// ResolvedPath is a directory of an artifact that a Flux Kustomization points at.
type ResolvedPath struct {
	Dir string
	// Declared is the entry of `paths` that owns Dir, or nil if none names it.
	Declared *Path
	// Captures are what the entry's pattern captured in Dir.
	Captures pattern.Captures
	// Literal says that Dir was written out: as an entry of `paths`, an overlay or a bootstrap's toPath.
	Literal bool
	// Yielded says that a pattern or a split also yields this literal path. PatternName is the name that the pattern
	// gives it, if it has one.
	Yielded     bool
	PatternName string
}

// Namespace returns that of the path's Kustomization in an artifact.
func (p ResolvedPath) Namespace(a Artifact) string {
	if p.Declared != nil && p.Declared.Namespace != "" {
		return p.Declared.Namespace
	}
	return a.Flux.Namespace
}

// PathIndex holds the parsed entries of an artifact's `paths`. Its zero value has none.
type PathIndex struct {
	literals map[string]*Path
	patterns []pathPattern
}

type pathPattern struct {
	entry   *Path
	pattern *pattern.Pattern
}

// PathIndex parses the artifact's `paths`. It leaves out an entry that is no valid pattern, which composing reports.
func (a Artifact) PathIndex() PathIndex {
	index := PathIndex{literals: map[string]*Path{}}
	for i := range a.Paths {
		entry := &a.Paths[i]
		p, err := pattern.Parse(entry.Path)
		if err != nil {
			continue
		}
		dir, isLiteral := p.Literal()
		if !isLiteral {
			index.patterns = append(index.patterns, pathPattern{entry, p})
		} else if index.literals[dir] == nil {
			index.literals[dir] = entry
		}
	}
	return index
}

// Resolve finds the entry that owns dir, and so gives its Flux Kustomization a name and a spec. That is the first
// entry that names dir literally, wherever it is listed, or else the first pattern that matches.
func (x PathIndex) Resolve(dir string) ResolvedPath {
	matched := x.match(dir)
	entry := x.literals[dir]
	if entry == nil {
		return matched
	}
	literal := ResolvedPath{Dir: dir, Declared: entry, Literal: true}
	// Patterns yield only the directories below the root.
	if matched.Declared != nil && dir != "." {
		literal.Yielded, literal.PatternName = true, pattern.Fill(matched.Declared.Name, matched.Captures)
	}
	return literal
}

// match resolves dir by the patterns alone.
func (x PathIndex) match(dir string) ResolvedPath {
	for _, p := range x.patterns {
		if captures, ok := p.pattern.Match(dir, true); ok {
			return ResolvedPath{Dir: dir, Declared: p.entry, Captures: captures}
		}
	}
	return ResolvedPath{Dir: dir}
}
