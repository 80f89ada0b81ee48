package generator

import (
	"path"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

var (
	// openRE matches what may stand for any text: a variable, an action of a ResourceSet, a capture or a choice of {a,b}.
	openRE     = regexp.MustCompile(`\$?\{[^}]*\}+|<<.*?>>`)
	wildcardRE = regexp.MustCompile(`(\*|\?|\[[^]]*\])+`)
)

// Widen restates a path of a generator in fluxpack's own pattern language, where it selects all that the generator
// may take, and perhaps more.
func Widen(from string, strategy flux.Strategy) string {
	var segments []string
	for segment := range strings.SplitSeq(path.Clean("/" + openRE.ReplaceAllString(from, "*"))[1:], "/") {
		if segment == "**" && strategy == flux.Extract {
			break
		}
		segments = append(segments, WidenSegment(segment, pattern.Escape))
	}
	// A directory is selected with all that is in it.
	for len(segments) > 0 && segments[len(segments)-1] == "*" {
		segments = segments[:len(segments)-1]
	}
	return path.Join(".", strings.Join(segments, "/"))
}

// WidenSegment puts one * for each run of wildcards in a segment of a path, and quotes the text between them.
func WidenSegment(segment string, quote func(string) string) string {
	parts := wildcardRE.Split(segment, -1)
	for i, part := range parts {
		parts[i] = quote(part)
	}
	return strings.Join(parts, "*")
}

// Patterns returns the widened paths at which a spec, as it is written, reads the source with that alias.
func Patterns(spec flux.Generator, alias string) []string {
	var patterns []string
	add := func(text flux.AliasPath, strategy flux.Strategy) {
		if named, from, _ := text.Split(); named == alias {
			patterns = append(patterns, Widen(from, strategy))
		}
	}
	add(spec.PathPattern, "")
	for _, a := range spec.Artifacts {
		for _, c := range a.Copy {
			add(c.From, c.Strategy)
		}
	}
	return patterns
}
