package yamldoc

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Path leads from an object to one of its fields.
type Path []Step

// Step is a key of a map, or else the index of an item of a list.
type Step struct {
	Key    string
	Index  int
	IsItem bool
}

// Keys returns the path that goes through maps alone.
func Keys(keys ...string) Path { return Path(nil).Key(keys...) }

// Key returns p with keys added.
func (p Path) Key(keys ...string) Path {
	p = slices.Clip(p)
	for _, key := range keys {
		p = append(p, Step{Key: key})
	}
	return p
}

// Item returns p with an index added.
func (p Path) Item(index int) Path { return append(slices.Clip(p), Step{Index: index, IsItem: true}) }

var bareKeyRE = regexp.MustCompile(`^[\w-]+$`)

// String gives the form that Kubernetes uses, as in spec.ports[0].name or metadata.labels[app.kubernetes.io/name].
func (p Path) String() string {
	var out strings.Builder
	for _, step := range p {
		switch {
		case step.IsItem:
			fmt.Fprintf(&out, "[%d]", step.Index)
		case bareKeyRE.MatchString(step.Key):
			out.WriteString("." + step.Key)
		default:
			out.WriteString("[" + step.Key + "]")
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// From returns what one step leads to from n. For an item, the Key of the result is the item too.
func (s Step) From(n *yaml.Node) Entry {
	if !s.IsItem {
		return Lookup(n, s.Key)
	}
	if n = Unalias(n); n == nil || n.Kind != yaml.SequenceNode || s.Index < 0 || s.Index >= len(n.Content) {
		return Entry{}
	}
	return Entry{n.Content[s.Index], Unalias(n.Content[s.Index])}
}

// Follow returns the last entry on the way from n that exists, and the number of steps that lead to it.
func (p Path) Follow(n *yaml.Node) (last Entry, steps int) {
	last = Entry{n, n}
	for i, step := range p {
		next := step.From(last.Value)
		if next.Value == nil {
			return last, i
		}
		last = next
	}
	return last, len(p)
}

// In returns the field of n at p, or nil.
func (p Path) In(n *yaml.Node) *yaml.Node {
	if last, steps := p.Follow(n); steps == len(p) {
		return last.Value
	}
	return nil
}

// Walk yields n and every value below it, each with its path, parents first.
func Walk(n *yaml.Node) iter.Seq2[Path, *yaml.Node] {
	return func(yield func(Path, *yaml.Node) bool) { walk(nil, Unalias(n), yield) }
}

func walk(at Path, n *yaml.Node, yield func(Path, *yaml.Node) bool) bool {
	if n == nil {
		return true
	}
	if !yield(at, n) {
		return false
	}
	for i, item := range Items(n) {
		if !walk(at.Item(i), item, yield) {
			return false
		}
	}
	for _, e := range Entries(n) {
		if !walk(at.Key(e.Key.Value), e.Value, yield) {
			return false
		}
	}
	return true
}

// Search returns the paths of the values below n whose text or whose key matches.
func Search(n *yaml.Node, matches func(text string) bool) []Path {
	// Most documents have no match, and this first look allocates nothing.
	if !hasMatch(n, matches) {
		return nil
	}
	var found []Path
	for at, value := range Walk(n) {
		if matches(value.Value) || len(at) > 0 && matches(at[len(at)-1].Key) {
			found = append(found, at)
		}
	}
	return found
}

func hasMatch(n *yaml.Node, matches func(string) bool) bool {
	n = Unalias(n)
	return n != nil && (matches(n.Value) || slices.ContainsFunc(n.Content, func(below *yaml.Node) bool { return hasMatch(below, matches) }))
}
