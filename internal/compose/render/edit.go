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

	"github.com/fluxpack/fluxpack/internal/config"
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
	if plainRE.MatchString(name) && !oldBoolRE.MatchString(name) && !slices.Contains([]string{"true", "false", "null"}, name) {
		return name
	}
	return strconv.Quote(name)
}

// repoint returns the edits that make the mapping ref, which names from, name to.
func repoint(ref *yaml.Node, from, to config.SourceRef) []edit {
	var edits []edit
	set := func(key, was, want string) {
		n := cmp.Or(yamldoc.Field(ref, key), lookup(ref, key))
		switch {
		case was == want:
		case n.Kind == yaml.AliasNode:
			edits = append(edits, edit{n.Line, n.Column, "*" + n.Value, spell(want)})
		case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
			edits = append(edits, edit{n.Line, n.Column, was, want})
		default:
			edits = append(edits, edit{n.Line, n.Column, was, spell(want)})
		}
	}
	set("kind", from.Kind, to.Kind)
	set("name", from.Name, to.Name)
	if lookup(ref, "namespace") != nil {
		set("namespace", from.Namespace, to.Namespace)
	} else if from.Namespace != to.Namespace {
		first := ref.Content[0]
		separator := "\n" + strings.Repeat(" ", first.Column-1)
		if ref.Style&yaml.FlowStyle != 0 {
			separator = ", "
		}
		entry := "namespace: " + spell(to.Namespace)
		if first.Style&yaml.DoubleQuotedStyle != 0 { // JSON stays JSON
			entry = `"namespace": ` + strconv.Quote(to.Namespace)
		}
		edits = append(edits, edit{first.Line, first.Column, "", entry + separator})
	}
	return edits
}

// lineRE ends a line wherever the YAML parser counts one.
var lineRE = regexp.MustCompile(`(?s).*?(?:\r\n|[\n\r\x{85}\x{2028}\x{2029}]|\z)`)

// applyEdits reports false if some text is not where it should be.
func applyEdits(data []byte, edits []edit) ([]byte, bool) {
	// From the end, so that each place still holds. Aliases can repeat an edit.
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

// sameButForSourceRefs proves that an edit reached nothing else through an anchor.
func sameButForSourceRefs(before, after []byte) bool {
	rest := func(data []byte) (values []any, ok bool) {
		objects, err := parseObjects(data)
		for _, o := range objects {
			var v any
			if o.Decode(&v) != nil {
				return nil, false
			}
			if object, ok := v.(map[string]any); ok && sourceRefOf(o) != nil {
				spec, _ := object["spec"].(map[string]any)
				delete(spec, "sourceRef")
			}
			values = append(values, v)
		}
		return values, err == nil
	}
	a, okA := rest(before)
	b, okB := rest(after)
	return okA && okB && reflect.DeepEqual(a, b)
}
