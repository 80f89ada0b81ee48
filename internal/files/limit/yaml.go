package limit

import (
	"cmp"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// bytesPerValue makes a long string count as several values.
	bytesPerValue = 256
	// parserDepth is where the YAML parser gives up by itself.
	parserDepth = 10_000
)

// ErrAliasLoop is no limit: no value could be high enough.
var ErrAliasLoop = errors.New("a YAML alias refers to itself, from inside its own anchor")

// YAML measures the parsed documents of one text as they would be with their
// aliases written out, without writing them out.
type YAML struct {
	limits Limits
	// nodes is of the documents so far, and added the part of that which aliases bring.
	nodes, added int64
	// anchors has those that are complete.
	anchors map[*yaml.Node]extent
}

type extent struct{ values, depth int64 }

// YAML returns the measure for one text.
func (l Limits) YAML() *YAML { return &YAML{limits: l} }

// Nodes returns the size of the documents so far, as the limit Nodes counts it.
func (y *YAML) Nodes() int64 { return y.nodes }

// Expect returns nil if the text of the next document is safe to parse. A document with a fault keeps some memory too,
// so each counts as a node, whatever becomes of it.
func (y *YAML) Expect(text []byte) error {
	return cmp.Or(y.limits.Check(Nodes, y.nodes+mostNodes(text), "the YAML"), y.take(1))
}

func (y *YAML) take(nodes int64) error {
	y.nodes += nodes
	return cmp.Or(y.limits.Check(Nodes, y.nodes, "the YAML"), y.limits.TakeNodes(nodes))
}

// Admit returns nil if doc is safe to walk and to expand. Otherwise it returns
// ErrAliasLoop or a refusal, with the line at which it stopped.
func (y *YAML) Admit(doc *yaml.Node) (line int, err error) {
	e, at, err := y.measure(doc, 0)
	if err != nil {
		return at.Line, err
	}
	// Expect has counted the document's own node.
	if err := y.take(e.values - 1); err != nil {
		return doc.Line, err
	}
	return 0, nil
}

// measure takes a node that lies in depth maps and lists.
func (y *YAML) measure(n *yaml.Node, depth int64) (e extent, at *yaml.Node, err error) {
	e.values = 1 + int64(len(n.Value))/bytesPerValue
	switch n.Kind {
	case yaml.AliasNode:
		var complete bool
		if e, complete = y.anchors[n.Alias]; !complete {
			return e, n, ErrAliasLoop
		}
		if y.added += e.values; y.added > y.limits.Max(Aliases) {
			return e, n, y.limits.Exceeded(Aliases, "the expansion of the YAML's aliases")
		}
	case yaml.MappingNode, yaml.SequenceNode:
		e.depth = 1
	default:
	}
	if depth+e.depth > y.limits.Max(Nesting) {
		return e, n, y.tooDeep()
	}
	own := e.depth
	for _, child := range n.Content {
		inner, at, err := y.measure(child, depth+own)
		if err != nil {
			return e, at, err
		}
		e = extent{e.values + inner.values, max(e.depth, own+inner.depth)}
	}
	if n.Anchor != "" {
		if y.anchors == nil {
			y.anchors = map[*yaml.Node]extent{}
		}
		y.anchors[n] = e
	}
	return e, nil, nil
}

// Explain returns the refusal that a parser's error amounts to, or nil.
func (y *YAML) Explain(parseErr error) error {
	if parseErr != nil && y.limits.Max(Nesting) < parserDepth && strings.Contains(parseErr.Error(), "exceeded max depth") {
		return y.tooDeep()
	}
	return nil
}

func (y *YAML) tooDeep() error { return y.limits.Exceeded(Nesting, "the YAML") }
