package yamldoc

import (
	"encoding/binary"

	"go.yaml.in/yaml/v3"
)

// Pack returns nodes in a form that Unpack reads back exactly, and far faster than YAML is parsed.
// It reports false if there is an alias, or a node that is nested too deeply.
func Pack(nodes []*yaml.Node) ([]byte, bool) {
	p := packer{ok: true}
	p.list(nodes, 0)
	return p.data, p.ok
}

// maxPackedDepth bounds the recursion of Unpack.
const maxPackedDepth = 1000

type packer struct {
	data []byte
	ok   bool
}

func (p *packer) list(nodes []*yaml.Node, depth int) {
	p.number(len(nodes))
	for _, n := range nodes {
		if n == nil || n.Alias != nil || depth > maxPackedDepth {
			p.ok = false
			return
		}
		for _, number := range [...]int{int(n.Kind), int(n.Style), n.Line, n.Column} {
			p.number(number)
		}
		for _, text := range textsOf(n) {
			p.number(len(*text))
			p.data = append(p.data, *text...)
		}
		p.list(n.Content, depth+1)
	}
}

func (p *packer) number(n int) { p.data = binary.AppendUvarint(p.data, uint64(n)) }

func textsOf(n *yaml.Node) [6]*string {
	return [...]*string{&n.Tag, &n.Value, &n.Anchor, &n.HeadComment, &n.LineComment, &n.FootComment}
}

// Unpack returns the nodes that Pack was given. It reports false for data that Pack cannot have made.
func Unpack(data []byte) ([]*yaml.Node, bool) {
	u := unpacker{data: data, text: string(data), spare: len(data) / minPackedSize, ok: true}
	nodes := u.list(0)
	return nodes, u.ok && u.at == len(data)
}

// minPackedSize is the size of an empty node: a byte for each of its numbers and lengths.
const minPackedSize = 11

type unpacker struct {
	data []byte
	// text is data as a string, of which each text of a node is a part.
	text string
	at   int
	// spare is how many more nodes data can hold.
	spare int
	ok    bool
}

func (u *unpacker) list(depth int) []*yaml.Node {
	count := u.number(u.spare)
	if u.ok = u.ok && (count == 0 || depth <= maxPackedDepth); count == 0 || !u.ok {
		return nil
	}
	u.spare -= count
	nodes, list := make([]yaml.Node, count), make([]*yaml.Node, count)
	for i := range nodes {
		const most = 1<<31 - 1
		n := &nodes[i]
		n.Kind, n.Style, n.Line, n.Column = yaml.Kind(u.number(most)), yaml.Style(u.number(most)), u.number(most), u.number(most)
		for _, text := range textsOf(n) {
			size := u.number(most)
			if size > len(u.text)-u.at {
				u.ok = false
				return nil
			}
			*text, u.at = u.text[u.at:u.at+size], u.at+size
		}
		n.Content, list[i] = u.list(depth+1), n
	}
	return list
}

// number reads one that is at most limit.
func (u *unpacker) number(limit int) int {
	n, size := binary.Uvarint(u.data[u.at:])
	if size <= 0 || n > uint64(limit) {
		u.ok = false
		return 0
	}
	u.at += size
	return int(n)
}
