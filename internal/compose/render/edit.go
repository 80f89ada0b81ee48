package render

import (
	"bytes"
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// edit replaces the first old at or after a place in a YAML file.
type edit struct {
	line, column int
	old, new     string
}

var plainRE = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9.-]*$`)

// spell returns a name as a YAML string.
func spell(name string) string {
	if plainRE.MatchString(name) && !oldBoolRE.MatchString(name) && !slices.Contains([]string{"true", "false", "null"}, strings.ToLower(name)) {
		return name
	}
	return strconv.Quote(name)
}

// setValue returns the edit that gives the scalar or alias n another value.
func setValue(n *yaml.Node, value string) edit {
	switch {
	case n.Kind == yaml.AliasNode:
		return edit{n.Line, n.Column, "*" + n.Value, spell(value)}
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return edit{n.Line, n.Column, n.Value, value}
	default:
		return edit{n.Line, n.Column, n.Value, spell(value)}
	}
}

// repoint returns the edits that turn the sourceRef in the map ref from one source to another.
func repoint(ref *yaml.Node, from, to flux.Ref) []edit {
	var edits []edit
	set := func(key, was, want string) {
		if was != want {
			// An alias is itself replaced, so that its anchor keeps its value.
			edits = append(edits, setValue(cmp.Or(writtenValue(ref, key), yamldoc.Field(ref, key)), want))
		}
	}
	set("kind", from.Kind, to.Kind)
	set("name", from.Name, to.Name)
	if yamldoc.Field(ref, "namespace") != nil {
		set("namespace", from.Namespace, to.Namespace)
	} else if from.Namespace != to.Namespace {
		edits = append(edits, addEntries(ref, [2]string{"namespace", to.Namespace}))
	}
	return edits
}

// addEntries returns the edit that puts keys and their values at the start of a map, in the style of that.
func addEntries(m *yaml.Node, entries ...[2]string) edit {
	first := m.Content[0]
	separator := "\n" + strings.Repeat(" ", first.Column-1)
	if m.Style&yaml.FlowStyle != 0 {
		separator = ", "
	}
	added := ""
	for _, entry := range entries {
		if first.Style&yaml.DoubleQuotedStyle != 0 { // JSON stays JSON
			added += strconv.Quote(entry[0]) + ": " + strconv.Quote(entry[1]) + separator
		} else {
			added += entry[0] + ": " + spell(entry[1]) + separator
		}
	}
	return edit{first.Line, first.Column, "", added}
}

// within moves an edit of the YAML in the string text to its place in data, the file that holds the string.
// In a quoted string with escapes, the place can be too early.
func (e edit) within(text *yaml.Node, data []byte) edit {
	line := yamldoc.LineWithin(text, e.line)
	if text.Style&yaml.LiteralStyle == 0 {
		return edit{line, text.Column + e.column, e.old, e.new}
	}
	indentOf := func(data []byte, number int) int {
		lines := lineRE.FindAll(data, number)
		last := lines[len(lines)-1]
		return len(last) - len(bytes.TrimLeft(last, " "))
	}
	return edit{line, e.column + indentOf(data, line) - indentOf([]byte(text.Value), e.line), e.old, e.new}
}

// lineRE ends a line wherever the YAML parser counts one.
var lineRE = regexp.MustCompile(`(?s).*?(?:\r\n|[\n\r\x{85}\x{2028}\x{2029}]|\z)`)

// applyEdits reports false if some text is not where it should be.
func applyEdits(data []byte, edits []edit) ([]byte, bool) {
	// The last edit comes first, so that it does not move the places of the others. Aliases can repeat an edit.
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(b.line-a.line, b.column-a.column) })
	body, hadBOM := bytes.CutPrefix(data, []byte("\ufeff"))
	lines := lineRE.FindAll(body, -1)
	for _, e := range slices.Compact(edits) {
		if e.line > len(lines) {
			return nil, false
		}
		line, start := lines[e.line-1], 0
		for range e.column - 1 {
			_, size := utf8.DecodeRune(line[start:])
			start += size
		}
		before, after, found := bytes.Cut(line[start:], []byte(e.old))
		if !found {
			return nil, false
		}
		if bytes.HasSuffix(line, []byte("\r\n")) {
			e.new = strings.ReplaceAll(e.new, "\n", "\r\n")
		}
		lines[e.line-1] = slices.Concat(line[:start], before, []byte(e.new), after)
	}
	if hadBOM {
		lines = slices.Insert(lines, 0, []byte("\ufeff"))
	}
	return bytes.Join(lines, nil), true
}

// sameButForSourceRefs reports whether an edit changed no other value, as it could through an anchor.
func sameButForSourceRefs(before, after *yamldoc.File) bool {
	rest := func(file *yamldoc.File) (values []any, ok bool) {
		for _, o := range file.Objects() {
			var v any
			if o.Decode(&v) != nil {
				return nil, false
			}
			object, _ := v.(map[string]any)
			switch spec, _ := object["spec"].(map[string]any); {
			case flux.IsKustomization(kube.HeaderOf(o)):
				delete(spec, "sourceRef")
			case flux.IsGenerator(kube.HeaderOf(o)):
				sources, _ := spec["sources"].([]any)
				for i, source := range sources {
					fields, _ := source.(map[string]any)
					sources[i] = fields["alias"]
				}
			}
			values = append(values, v)
		}
		return values, file.Err() == nil
	}
	a, okA := rest(before)
	b, okB := rest(after)
	return okA && okB && reflect.DeepEqual(a, b)
}
