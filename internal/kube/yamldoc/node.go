package yamldoc

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The functions of this file read through aliases and merge keys, and take a nil node for an absent one.

// Unalias returns the node that n stands for, which is n unless it is an alias.
func Unalias(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Entry is a key of a map, and its value. The zero Entry is an absent one.
type Entry struct{ Key, Value *yaml.Node }

// Entries returns a map's own entries, repeated keys included, and then those that its merge keys add.
func Entries(n *yaml.Node) []Entry {
	own, merged := entries(n)
	if len(merged) == 0 {
		return own
	}
	taken := map[string]bool{}
	for _, e := range own {
		taken[e.Key.Value] = true
	}
	for _, e := range merged {
		if !taken[e.Key.Value] {
			taken[e.Key.Value] = true
			own = append(own, e)
		}
	}
	return own
}

// WrittenEntries is Entries with the merged entries that others override, which are in the file all the same.
func WrittenEntries(n *yaml.Node) []Entry {
	own, merged := entries(n)
	return append(own, merged...)
}

func entries(n *yaml.Node) (own, merged []Entry) {
	if n = Unalias(n); n == nil || n.Kind != yaml.MappingNode {
		return nil, nil
	}
	own = make([]Entry, 0, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		if !isMergeKey(pair[0]) {
			own = append(own, Entry{Unalias(pair[0]), Unalias(pair[1])})
			continue
		}
		for _, from := range append(Items(pair[1]), pair[1]) {
			merged = append(merged, WrittenEntries(from)...)
		}
	}
	return own, merged
}

func isMergeKey(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

// Lookup returns the first entry of a map with exactly that key.
func Lookup(n *yaml.Node, key string) Entry {
	return lookup(n, func(written string) bool { return written == key })
}

// LookupFold is Lookup for a key in any letter case, which is how kustomize reads its own files.
func LookupFold(n *yaml.Node, key string) Entry {
	return lookup(n, func(written string) bool { return strings.EqualFold(written, key) })
}

func lookup(n *yaml.Node, matches func(key string) bool) Entry {
	if n = Unalias(n); n == nil || n.Kind != yaml.MappingNode {
		return Entry{}
	}
	merges := false
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := Unalias(n.Content[i])
		if matches(key.Value) {
			return Entry{key, Unalias(n.Content[i+1])}
		}
		merges = merges || isMergeKey(key)
	}
	if merges {
		for _, e := range Entries(n) {
			if matches(e.Key.Value) {
				return e
			}
		}
	}
	return Entry{}
}

// Field follows keys down from n. It returns nil where one is missing.
func Field(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		n = Lookup(n, key).Value
	}
	return Unalias(n)
}

// FieldFold is Field for keys in any letter case.
func FieldFold(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		n = LookupFold(n, key).Value
	}
	return Unalias(n)
}

// Scalar returns the text of the Field at keys, or "" when that is null or no scalar.
func Scalar(n *yaml.Node, keys ...string) string {
	if n = Field(n, keys...); n == nil || n.Kind != yaml.ScalarNode || n.ShortTag() == "!!null" {
		return ""
	}
	return n.Value
}

// Items returns those of the Field at keys, if that is a list.
func Items(n *yaml.Node, keys ...string) []*yaml.Node {
	if n = Field(n, keys...); n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = Unalias(item)
	}
	return items
}

// Unlist returns the objects, with each Kubernetes List replaced by its items.
func Unlist(objects ...*yaml.Node) []*yaml.Node {
	var all []*yaml.Node
	for _, n := range objects {
		if strings.HasSuffix(Scalar(n, "kind"), "List") && Field(n, "items") != nil {
			all = append(all, Unlist(Items(n, "items")...)...)
		} else {
			all = append(all, n)
		}
	}
	return all
}

// KeyLine returns the line of the shallowest key of that name, or 0.
func KeyLine(root *yaml.Node, name string) int {
	for queue := []*yaml.Node{root}; root != nil && len(queue) > 0; queue = queue[1:] {
		if key := Lookup(queue[0], name).Key; key != nil {
			return key.Line
		}
		queue = append(queue, queue[0].Content...)
	}
	return 0
}

// LineWithin returns the line of the file that holds a line of the text in the string n.
// Only a literal block keeps its lines, so any other string is at its own.
func LineWithin(n *yaml.Node, line int) int {
	if n.Style&yaml.LiteralStyle == 0 {
		return n.Line
	}
	return n.Line + line
}

// Equal reports whether two nodes have the same values, of the same types, in the same order.
func Equal(a, b *yaml.Node) bool {
	a, b = Unalias(a), Unalias(b)
	return a == b || a != nil && b != nil && a.Kind == b.Kind && a.Value == b.Value && a.ShortTag() == b.ShortTag() &&
		slices.EqualFunc(a.Content, b.Content, Equal)
}
