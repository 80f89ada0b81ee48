package helm

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// Disguised returns the release with other values in place of those from Secrets. What renders alike with both does not
// depend on a secret, however a template encodes or hashes it.
func (r Release) Disguised() Release {
	r.Spec.Install.DisableSchemaValidation = true
	r.ValuesFrom = slices.Clone(r.ValuesFrom)
	for i, from := range r.ValuesFrom {
		if !from.isSecret() {
			continue
		}
		r.ValuesFrom[i].Text = DisguiseText(from.Text)
		if values := from.Values(); values != nil {
			r.ValuesFrom[i] = from.WithValues(Disguise(values))
		}
	}
	return r
}

// Values returns the map that the entry holds, or nil if it has a target path or no map.
func (v ValuesText) Values() *yaml.Node {
	if v.TargetPath != "" {
		return nil
	}
	if roots := yamldoc.NewParser(limit.Limits{}).Parse([]byte(v.Text)).Roots(); len(roots) == 1 && roots[0].Kind == yaml.MappingNode {
		return roots[0]
	}
	return nil
}

// WithValues returns the entry with another map.
func (v ValuesText) WithValues(values *yaml.Node) ValuesText {
	text, _ := yaml.Marshal(values) // without a text, the render only lacks these values
	v.Text = string(text)
	return v
}

// Disguise returns a copy of n with the same keys, in which each value is another one of its type.
func Disguise(n *yaml.Node) *yaml.Node {
	n = yamldoc.Unalias(n)
	out := &yaml.Node{Kind: n.Kind}
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode:
		for _, e := range yamldoc.Entries(n) {
			out.Content = append(out.Content, e.Key, Disguise(e.Value))
		}
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			out.Content = append(out.Content, Disguise(item))
		}
	case tag == "!!null":
		return n
	case tag == "!!bool":
		out.Value = strconv.FormatBool(!strings.EqualFold(n.Value, "true"))
	case tag == "!!int", tag == "!!float":
		out.Value = DisguiseText(n.Value)
	default:
		return yamldoc.String(DisguiseText(n.Value))
	}
	return out
}

// plainAction is an action for tpl that holds no literal, but for the name of a template.
var plainAction = memo.Regexp("\\{\\{(?:-? *(?:include|template) \"[\\w.-]+\")?[^\"`{}]*\\}\\}")

// DisguiseText changes each letter and digit. It keeps punctuation and plain actions, so that what a template splits or
// passes to tpl still works.
func DisguiseText(text string) string {
	var out strings.Builder
	done := 0
	for _, action := range plainAction().FindAllStringIndex(text, -1) {
		out.WriteString(strings.Map(otherRune, text[done:action[0]]) + text[action[0]:action[1]])
		done = action[1]
	}
	out.WriteString(strings.Map(otherRune, text[done:]))
	if out.String() == text {
		return strings.Repeat("x", len(text))
	}
	return out.String()
}

func otherRune(r rune) rune {
	switch {
	case r >= '0' && r <= '9':
		return '1' + (r-'0')%9
	case r >= 'a' && r <= 'z':
		return 'a' + (r-'a'+1)%26
	case r >= 'A' && r <= 'Z':
		return 'A' + (r-'A'+1)%26
	case r > unicode.MaxASCII:
		return 'x'
	}
	return r
}
