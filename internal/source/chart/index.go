package chart

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/versions"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// listed is one version of a chart in an index.
type listed struct {
	Version string   `json:"version"`
	URLs    []string `json:"urls"`
	Created string   `json:"created"`
}

// index is the index.yaml of a Helm repository. It is safe for concurrent use.
//
// An index can hold 50 MiB, of which a run needs three fields of a few charts. So one in the block style that Helm
// writes is cut by its indentation, and only those lines are parsed. Any other is parsed whole.
type index struct {
	limits limit.Limits
	// sections has the lines below each chart's name. It is nil for an index that cannot be cut.
	sections map[string][]byte
	whole    func() (map[string][]listed, error)
}

var errNoIndex = errors.New("it has no apiVersion, or its entries are not lists of versions")

func newIndex(data []byte, limits limit.Limits) *index {
	whole := sync.OnceValues(func() (map[string][]listed, error) { return parseIndex(data, limits) })
	return &index{limits: limits, sections: cutSections(data), whole: whole}
}

// versionsOf returns nothing for a chart that the index lacks.
func (x *index) versionsOf(chart string) ([]listed, error) {
	if x.sections != nil {
		section, ok := x.sections[chart]
		if !ok {
			return nil, nil
		}
		if lines, ok := neededLines(section); ok {
			// The run's own parser would keep the nodes.
			if file := yamldoc.NewParser(x.limits).Parse(lines); file.Err() == nil && len(file.Roots()) == 1 {
				return readListed(file.Roots()[0]), nil
			}
		}
	}
	all, err := x.whole()
	return all[chart], err
}

// names returns those of the charts, sorted.
func (x *index) names() []string {
	if x.sections != nil {
		return slices.Sorted(maps.Keys(x.sections))
	}
	all, _ := x.whole() // versionsOf reports the error
	return slices.Sorted(maps.Keys(all))
}

// contentOf splits a line at its indentation. text is empty for a blank line or a comment.
func contentOf(line []byte) (indent int, text []byte) {
	text = bytes.TrimLeft(line, " ")
	indent = len(line) - len(text)
	text = bytes.TrimRight(text, " \r\n")
	if len(text) > 0 && text[0] == '#' {
		return indent, nil
	}
	return indent, text
}

var (
	chartKeyRE = regexp.MustCompile(`^["']?(\w[\w.+-]*)["']?:( +\[\])?$`)
	topKeyRE   = regexp.MustCompile(`^(\w+):( |$)`)
)

// cutSections returns nil unless data is plainly an index in block style.
func cutSections(data []byte) map[string][]byte {
	sections := map[string][]byte{}
	var topKey, chart string
	var offset, start, chartIndent int
	hasVersion := false
	for line := range bytes.Lines(data) {
		offset += len(line)
		switch indent, text := contentOf(line); {
		case len(text) == 0, topKey == "" && string(text) == "---":
		case indent == 0:
			m := topKeyRE.FindSubmatch(text)
			if m == nil || string(m[1]) == "entries" && string(text) != "entries:" {
				return nil
			}
			topKey = string(m[1])
			hasVersion = hasVersion || topKey == "apiVersion"
		case topKey != "entries":
		case chart != "" && (indent > chartIndent || indent == chartIndent && text[0] == '-'):
			sections[chart] = data[start:offset]
		default:
			m := chartKeyRE.FindSubmatch(text)
			if m == nil || chart != "" && indent != chartIndent {
				return nil
			}
			chart, chartIndent, start = string(m[1]), indent, offset
			sections[chart] = nil
		}
	}
	if !hasVersion || len(sections) == 0 {
		return nil
	}
	return sections
}

// neededLines returns a section, a list of mappings, with only the keys of listed. It reports false for any other shape.
func neededLines(section []byte) (lines []byte, ok bool) {
	itemIndent, keeps := -1, false
	for line := range bytes.Lines(section) {
		indent, text := contentOf(line)
		if len(text) == 0 {
			continue
		}
		if itemIndent < 0 {
			itemIndent = indent
		}
		const dash = "- "
		if indent == itemIndent {
			if text, ok = bytes.CutPrefix(text, []byte(dash)); !ok {
				return nil, false
			}
			indent += len(dash)
			lines = append(lines, "-\n"...)
		}
		indent -= itemIndent
		switch {
		case indent < len(dash):
			return nil, false
		case indent == len(dash) && text[0] != '-':
			key, _, isKey := bytes.Cut(text, []byte(":"))
			if !isKey || text[0] < 'a' || text[0] > 'z' { // an anchor, a merge, a quoted key, flow style
				return nil, false
			}
			keeps = string(key) == "version" || string(key) == "urls" || string(key) == "created"
		}
		if keeps {
			lines = append(append(append(lines, bytes.Repeat([]byte(" "), indent)...), text...), '\n')
		}
	}
	return lines, true
}

func parseIndex(data []byte, limits limit.Limits) (map[string][]listed, error) {
	var asJSON struct {
		APIVersion string              `json:"apiVersion"`
		Entries    map[string][]listed `json:"entries"`
	}
	if json.Unmarshal(data, &asJSON) == nil && asJSON.APIVersion != "" {
		return asJSON.Entries, nil
	}
	file := yamldoc.NewParser(limits).Parse(data)
	if err := file.Err(); err != nil {
		return nil, err
	}
	roots := file.Roots()
	if len(roots) == 0 || yamldoc.Scalar(roots[0], "apiVersion") == "" {
		return nil, errNoIndex
	}
	all := map[string][]listed{}
	for _, e := range yamldoc.Entries(yamldoc.Field(roots[0], "entries")) {
		all[e.Key.Value] = readListed(e.Value)
	}
	return all, nil
}

func readListed(list *yaml.Node) []listed {
	var all []listed
	for _, item := range yamldoc.Items(list) {
		l := listed{Version: yamldoc.Scalar(item, "version"), Created: yamldoc.Scalar(item, "created")}
		for _, address := range yamldoc.Items(item, "urls") {
			l.URLs = append(l.URLs, yamldoc.Scalar(address))
		}
		all = append(all, l)
	}
	return all
}

// choose returns the version that is written as wanted, else the highest in that range, and of equal ones the newest.
func choose(all []listed, wanted request) (listed, error) {
	names := make([]string, len(all))
	for i, l := range all {
		names[i] = l.Version
		if l.Version == wanted.version {
			return l, nil
		}
	}
	tied, err := versions.Tied(names, wanted.version, "")
	if errors.Is(err, versions.ErrNoMatch) {
		return listed{}, noVersion(wanted.String(), wanted.version, names)
	} else if err != nil {
		return listed{}, err
	}
	best := slices.DeleteFunc(slices.Clone(all), func(l listed) bool { return !slices.Contains(tied, l.Version) })
	return slices.MaxFunc(best, func(a, b listed) int { return a.time().Compare(b.time()) }), nil
}

func (l listed) time() time.Time {
	t, _ := time.Parse(time.RFC3339Nano, l.Created) // one that is missing counts as the oldest
	return t
}

// noVersion says that chart, a noun phrase, has those versions and not the one wanted.
func noVersion(chart, wanted string, have []string) *report.Error {
	err := failf("%s has no version in the range %q", chart, wanted)
	if versions.IsWhole(wanted) {
		err = failf("%s has no version %s", chart, wanted)
	}
	if near := versions.Near(have, wanted); len(near) > 0 {
		return err.Fix("choose one that exists; the nearest are %s", transport.OneLine(strings.Join(near, ", "), maxQuoted))
	}
	return err.Fix("publish a version such as 1.0.0")
}
