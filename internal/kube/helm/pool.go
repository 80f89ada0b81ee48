package helm

import (
	"encoding/binary"
	"sync"

	"go.yaml.in/yaml/v3"
)

// nodePool keeps one of each node that a chart's renders yield. The releases of a chart are alike in most of their
// lines, and their nodes would otherwise be most of a run's memory. The zero value is ready for use.
type nodePool struct {
	mu sync.Mutex
	// indexes leads from what a node holds to its place in nodes.
	indexes map[string]int
	nodes   []*yaml.Node
	// scratch is a stack of the descriptions that are being written.
	scratch []byte
}

// share gives the objects, which have no alias, the pool's nodes. Those have no line, since no file has that text.
func (p *nodePool) share(objects []Object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.indexes == nil {
		p.indexes = map[string]int{}
	}
	for i, o := range objects {
		index := p.add(o.Node, false)
		objects[i].Node = p.nodes[index]
	}
}

// add never gives a key and a value the same node, because yamldoc.With finds an entry by the address of its key.
func (p *nodePool) add(n *yaml.Node, isKey bool) (index int) {
	start := len(p.scratch)
	defer func() { p.scratch = p.scratch[:start] }()
	p.scratch = append(p.scratch, byte(n.Kind), byte(n.Style), 0)
	if isKey {
		p.scratch[start+2] = 1
	}
	for _, text := range []string{n.Tag, n.Value} {
		p.scratch = append(binary.AppendUvarint(p.scratch, uint64(len(text))), text...)
	}
	content := make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		index = p.add(child, n.Kind == yaml.MappingNode && i%2 == 0)
		content[i], p.scratch = p.nodes[index], binary.AppendUvarint(p.scratch, uint64(index))
	}
	index, isKnown := p.indexes[string(p.scratch[start:])]
	if !isKnown {
		index = len(p.nodes)
		p.indexes[string(p.scratch[start:])] = index
		p.nodes = append(p.nodes, &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Content: content})
	}
	return index
}
