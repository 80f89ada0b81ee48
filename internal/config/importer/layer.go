package importer

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

// layer places part of a source, and becomes one include. A list of layers is a
// view: the files that a Flux object serves. Paths are lists of segments.
type layer struct {
	source string
	// The file or directory at from lands at to. Both are literal but for captures.
	from, to []string
	// glob, in the config's pattern language, narrows a directory to its matches.
	glob []string
	// ignore starts at the source's root.
	ignore                  []string
	file, extract, optional bool
	onConflict              config.Conflict
}

func segments(name string) []string {
	return strings.FieldsFunc(path.Clean("/"+name), func(r rune) bool { return r == '/' })
}

func join(segments []string) string { return strings.Join(segments, "/") }

var extensionRE = regexp.MustCompile(`(?i)\.(ya?ml|json|toml|txt|md|env|conf|cfg|ini|properties|xml|sh|tpl|cue|pem|crt|tgz|gz)$`)

// looksLikeFile guesses from a path as written.
func looksLikeFile(name string) bool { return extensionRE.MatchString(name) }

// take returns the layers that place, as want says, what want selects from view.
func take(view []layer, want layer, at report.Place, n *notes) []layer {
	var taken []layer
	for _, l := range view {
		literal, glob, exact, ok := intersect(l, want)
		if !exact {
			n.add(at, "compare a build with the live artifact",
				"this path cannot be matched exactly against the includes, prefix or sparse checkout of source %s", l.source)
		}
		if !ok {
			continue
		}
		l.file = l.file || want.file && len(literal) == len(want.from) || len(want.glob) > 0 && len(glob) == 0 && looksLikeFile(join(literal))
		l.from = slices.Concat(l.from, literal[len(l.to):])
		l.to = slices.Concat(want.to, literal[len(want.from):])
		l.glob = glob
		taken = append(taken, l)
	}
	// Where a later layer lies inside the selection, it may be all that is there.
	for i := range taken {
		l := &taken[i]
		l.optional = l.optional || want.optional || i < len(taken)-1 && len(want.from)+len(want.glob) > 0
	}
	return taken
}

// intersect returns the paths that l provides and want selects.
func intersect(l, want layer) (literal, glob []string, exact, ok bool) {
	have, asked := slices.Concat(l.to, l.glob), slices.Concat(want.from, want.glob)
	exact = true
	for i := range max(len(have), len(asked)) {
		var segment string
		isLiteral := i < len(l.to) || i < len(want.from)
		switch {
		case i >= len(asked):
			segment = have[i]
		case i >= len(have):
			segment = asked[i]
		case i < len(want.from):
			segment, ok = asked[i], have[i] == asked[i]
			captures := len(pattern.NamesIn(segment)) > 0
			if i >= len(l.to) {
				ok = captures || matches(have[i], segment)
			}
			exact = exact && !captures
			if !ok {
				return nil, nil, exact, false
			}
		case i < len(l.to):
			if segment, exact = have[i], exact && asked[i] != "**"; !matches(asked[i], segment) {
				return nil, nil, exact, false
			}
		case asked[i] == "*":
			segment = have[i]
		default:
			segment, exact = asked[i], false
		}
		if isLiteral {
			literal = append(literal, segment)
		} else {
			glob = append(glob, segment)
		}
	}
	return literal, glob, exact, true
}

func matches(glob, segment string) bool {
	p, err := pattern.Parse(glob)
	if err != nil {
		return false
	}
	_, ok := p.Match(segment, true)
	return ok
}
