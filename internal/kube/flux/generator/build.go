// Package generator makes the artifacts of an ArtifactGenerator as source-watcher does. It works in memory.
package generator

import (
	"fmt"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Builder makes artifacts from the sources of one generator.
type Builder struct {
	// Sources has, by alias, those that are at hand. A copy from any other is passed over.
	Sources map[string]*tree.Tree
	Parser  *yamldoc.Parser
	// OldExcludes matches excludes as source-watcher did before Flux 2.9: below a directory that is copied, against the
	// path from that directory alone.
	OldExcludes bool
}

// Input is a file of a source.
type Input struct{ Alias, Path string }

// Result is one artifact. It is immutable.
type Result struct {
	// Files is nil if there is a fault, or if a copy was passed over.
	Files *tree.Tree
	// From has, for each of Files, the file that it is a copy of, the archive that held it, or the files that were merged.
	From map[string][]Input
	// Dropped has the files that were copied, and that Flux's default ignore rules then removed.
	Dropped map[string]ignore.Rule
	// Read has every file that a copy took, even if a later one replaced it.
	Read   []Input
	Faults []Fault
}

// Fault is a reason why source-watcher fails.
type Fault struct {
	// Field leads to the cause: from the artifact's entry in a Result, and else from the generator's spec.
	Field yamldoc.Path
	// Problem is a clause that follows the field's name.
	Problem, Remedy string
	Rule            report.Rule
}

func faultf(field string, remedy, format string, args ...any) *Fault {
	return &Fault{Field: yamldoc.Keys(field), Problem: fmt.Sprintf(format, args...), Remedy: remedy, Rule: report.RuleBuild}
}

// Build runs the copies of one artifact. source-watcher stops at the first that fails, and Build reports them all.
func (b Builder) Build(copies []flux.Copy) *Result {
	s, isWhole := newStage(b.Parser), true
	result := &Result{}
	for i, spec := range copies {
		alias, from, _ := spec.From.Split()
		to, _ := spec.Target()
		if b.Sources[alias] == nil {
			isWhole = false
			continue
		}
		c := copying{Builder: b, Copy: spec, stage: s, alias: alias, source: b.Sources[alias], from: from, to: to}
		// What a copy meets in the artifact is known only if all before it have run.
		if fault := c.run(); fault != nil && (isWhole || fault.Field[0].Key != "to") {
			fault.Field = append(yamldoc.Keys("copy").Item(i), fault.Field...)
			result.Faults, isWhole = append(result.Faults, *fault), false
		}
	}
	result.Read = s.read
	if isWhole {
		s.finish(result)
	}
	return result
}

// copying is one copy at work.
type copying struct {
	Builder
	flux.Copy
	*stage
	source          *tree.Tree
	alias, from, to string
}

func (c copying) run() *Fault {
	if fault := c.checkPatterns(); fault != nil {
		return fault
	}
	if !flux.IsGlob(c.from) {
		return c.copyLiteral(path.Clean(c.from))
	}
	matches, base, taken := c.glob(), Prefix(c.from), 0
	if len(matches) == 0 {
		return c.missing(base, "matches nothing")
	}
	for _, match := range matches {
		if c.excludes(match, base, ".") {
			continue
		}
		taken++
		var fault *Fault
		switch {
		case c.Strategy != flux.Extract:
			fault = c.copy(match, path.Join(c.to, c.withoutPrefix(match)), base)
		case isTarball(match):
			fault = c.extract(match)
		}
		if fault != nil {
			return fault
		}
	}
	if taken == 0 && !c.Optional {
		return faultf("exclude", "narrow it, or remove the copy", "excludes all that %q matches", c.From)
	}
	return nil
}

// withoutPrefix returns the path that a match has below the copy's target. Only DIR/** loses its directory.
func (c copying) withoutPrefix(match string) string {
	if dir, takesContent := strings.CutSuffix(c.from, "/**"); takesContent {
		return strings.TrimPrefix(match, dir+"/")
	}
	return match
}

// copyLiteral works as `cp -r` does, except that a directory always lands inside the target.
func (c copying) copyLiteral(name string) *Fault {
	_, isFile := c.source.File(name)
	inside := path.Join(c.to, path.Base(name))
	switch {
	case !isFile && !c.source.IsDir(name):
		return c.missing(name, "does not exist")
	case isFile && c.excludes(name, ".", "."):
		return nil
	case c.Strategy == flux.Extract && (!isFile || !isTarball(name)):
		return faultf("from", "name a file that ends in .tar.gz or .tgz, or remove the strategy", "is %q, which Extract cannot unpack", c.From)
	case c.Strategy == flux.Extract:
		return c.extract(name)
	case !isFile || strings.HasSuffix(string(c.To), "/") || c.dirs[path.Clean(c.to)]:
		return c.copy(name, inside, name)
	}
	return c.copy(name, path.Clean(c.to), name)
}

// missing returns the fault of a copy that finds nothing at or below name.
func (c copying) missing(name, problem string) *Fault {
	if c.Optional {
		return nil
	}
	fault := faultf("from", "correct the path, remove the copy, or add an include that puts files there", "is %q, which %s", c.From, problem)
	fault.Rule = report.RuleMissingPath
	switch {
	case flux.IsGlob(c.from) && path.Clean(c.from) != c.from:
		fault.Remedy = fmt.Sprintf("write @%s/%s: a pattern is matched as it is written", c.alias, strings.TrimLeft(path.Clean(c.from), "/"))
	case c.source.IsDir(name) && strings.Contains(c.from, "**/") && c.Strategy != flux.Extract:
		fault.Remedy = "** matches exactly one name here; to copy a directory at any depth, write DIR/** and use exclude"
	case !c.source.IsDir(name):
		if near := kustomize.NearestDir(c.source, name); near != "" {
			fault.Remedy = fmt.Sprintf("did you mean @%s/%s%s?", c.alias, near, strings.TrimPrefix(path.Clean(c.from), name))
		}
	}
	return fault
}

// copy takes a file or a whole directory. Only a file that the copy itself matches is merged.
func (c copying) copy(name, target, base string) *Fault {
	f, isFile := c.source.File(name)
	if !isFile {
		return c.copyDir(name, target, base, name)
	}
	if _, exists := c.files[target]; exists && c.Strategy == flux.Merge {
		return c.merge(target, f, Input{c.alias, name})
	}
	return c.put(target, f, Input{c.alias, name})
}

// copyDir takes dir, which is top or lies below it. base is where the copy's pattern starts.
func (c copying) copyDir(dir, target, base, top string) *Fault {
	var fault *Fault
	// A file in the directory's place does no harm until something is to go inside.
	if _, isFile := c.files[target]; !isFile {
		fault = c.makeDir(target)
	}
	entries, _ := c.source.List(dir) // it is a directory
	for _, e := range entries {
		name := path.Join(dir, e.Name)
		switch f, isFile := c.source.File(name); {
		case fault != nil:
			return fault
		case c.excludes(name, base, top):
		case isFile:
			fault = c.put(path.Join(target, e.Name), f, Input{c.alias, name})
		default:
			fault = c.copyDir(name, path.Join(target, e.Name), base, top)
		}
	}
	return fault
}
