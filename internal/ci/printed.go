package ci

import "strings"

// Printed keeps as much of a command's result as a summary has room for.
type Printed struct{ text []byte }

// Write never fails.
func (p *Printed) Write(data []byte) (int, error) {
	p.text = append(p.text, data[:min(len(data), maxSummary-len(p.text))]...)
	return len(data), nil
}

// block returns the first lines that fit into room as a code block. It is indented,
// and not fenced, so that no line can end it.
func (p *Printed) block(room int) string {
	out := []byte("\n")
	for line := range strings.Lines(string(p.text)) {
		line = "    " + Visible(strings.TrimSuffix(line, "\n")) + "\n"
		if len(out)+len(line) > room {
			return string(out) + "\nThe rest is in the log.\n"
		}
		out = append(out, line...)
	}
	return string(out)
}
