package limit

// CheckNodes refuses a text of YAML or JSON that may have more nodes than Nodes allows. It is for one that a library is
// about to parse.
func (l Limits) CheckNodes(text []byte, subject string) error {
	return l.Check(Nodes, mostNodes(text), subject)
}

// mostNodes bounds the keys, values, lists and maps in a document of YAML or JSON, without parsing it. Each but the first
// follows a mark of punctuation. The bound is close, unless strings and comments hold many such marks too.
func mostNodes(text []byte) int64 {
	nodes := int64(1)
	// paid is how many nodes of the entry at hand were counted at the bracket or comma that starts it.
	paid := int64(0)
	for i, c := range text {
		switch c {
		case '{':
			nodes, paid = nodes+2, 2
		case ',':
			// As in {a, b}, a key alone has a value too. As in [a, b: c], an item may be a map of its own.
			nodes, paid = nodes+2, 1
		case '[':
			nodes, paid = nodes+1, 0
		case '?':
			nodes, paid = nodes+2, 0
		case ':':
			nodes, paid = nodes+2-paid, 0
		case '}', ']':
			paid = 0
		case '-':
			// Beyond ASCII there are other line breaks.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				nodes++
			}
		}
	}
	return nodes
}
