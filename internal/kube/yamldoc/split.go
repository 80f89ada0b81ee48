package yamldoc

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/report"
)

// part is a stretch of a text that is parsed by itself, so that a fault in one part leaves the others readable.
// kustomize cuts a file in the same way, so an alias cannot reach the anchor of an earlier document.
type part struct {
	text []byte
	// offset is the number of lines before it.
	offset int
	// undelimited says that it follows a "..." line, and does not start with "---".
	undelimited bool
}

func parse(data []byte, limits limit.Limits) *File {
	content, err := textfile.Decode(data)
	if err != nil {
		return &File{Documents: []Document{{Fault: &Fault{Line: 1, Problem: err.Error(), Remedy: "save the file as UTF-8"}}}}
	}
	parts, badSeparators := split(content, limits.Max(limit.Nodes))
	file := &File{BadSeparators: badSeparators}
	measure := limits.YAML()
	for _, p := range parts {
		if len(p.text) == 0 {
			continue
		}
		docs := p.parse(measure)
		file.Documents = append(file.Documents, docs...)
		if slices.ContainsFunc(docs, isPastLimit) {
			break
		}
	}
	file.Nodes = measure.Nodes()
	return file
}

func isPastLimit(doc Document) bool { return doc.Fault != nil && report.IsLimit(doc.Fault.Hazard) }

var directiveRE = regexp.MustCompile(`^%(YAML[ \t]+\d+\.\d+|TAG[ \t]+![\w!-]*[ \t]+[^\s"']+)(\s*$|\s+#)`)

// split cuts content before each "---" line, or the directives that lead up to it, and before what follows a "..." line.
// Once there are more than most parts, the rest is one.
func split(content []byte, most int64) (parts []part, badSeparators []int) {
	// position is the start of a line, as the numbers of bytes and of lines before it.
	type position struct{ bytes, lines int }
	var start, here position
	undelimited := false
	cut := func(at position, nextIsUndelimited bool) {
		parts = append(parts, part{text: content[start.bytes:at.bytes], offset: start.lines, undelimited: undelimited})
		start, undelimited = at, nextIsUndelimited
	}
	// directives is where a run of them starts, and ended says that "..." came last. Comments change neither.
	var directives *position
	ended := false
	// Comments above the first "---" belong to the first document, and are kept when that is written again.
	onlyComments := true
	for line := range bytes.Lines(content) {
		if int64(len(parts)) > most {
			here.bytes = len(content)
			break
		}
		dashes := bytes.HasPrefix(line, []byte("---"))
		if dashes && here.lines > 0 && !isComment(bytes.TrimSpace(line[3:])) {
			badSeparators = append(badSeparators, here.lines+1)
		}
		switch {
		case isComment(line):
		case line[0] == '%' && directiveRE.Match(line):
			directives = cmp.Or(directives, new(here))
		case dashes && isMarker(line) && onlyComments:
		case dashes && isMarker(line):
			cut(*cmp.Or(directives, &here), false)
			directives, ended = nil, false
		case bytes.HasPrefix(line, []byte("...")) && isMarker(line):
			directives, ended = nil, true
		case ended:
			cut(*cmp.Or(directives, &here), true)
			directives, ended = nil, false
		default:
			directives = nil
		}
		onlyComments = onlyComments && isComment(line)
		here = position{here.bytes + len(line), here.lines + 1}
	}
	cut(here, false)
	return parts, badSeparators
}

// isComment reports whether text is blank, or has nothing but a comment.
func isComment(text []byte) bool {
	text = bytes.TrimLeft(text, " \t")
	return len(text) == 0 || text[0] == '#' || text[0] == '\n'
}

// isMarker reports whether the first three characters of a line stand alone.
func isMarker(line []byte) bool {
	return len(line) == 3 || bytes.ContainsAny(line[3:4], " \t\r\n")
}

// parse returns the part's documents, up to the first with a fault. There are several only where lines end in CR alone.
func (p part) parse(measure *limit.YAML) []Document {
	if err := measure.Expect(p.text); err != nil {
		return []Document{{Fault: hazard(p.offset+1, err), part: p}}
	}
	var docs []Document
	decoder := yaml.NewDecoder(bytes.NewReader(p.text))
	for undelimited := p.undelimited; ; undelimited = true {
		node := new(yaml.Node)
		doc := Document{Undelimited: undelimited, part: p}
		err := decoder.Decode(node)
		switch {
		case errors.Is(err, io.EOF):
			return docs
		case err != nil:
			doc.Fault = p.explain(err, measure)
			return append(docs, doc)
		case len(node.Content) == 0 || node.Content[0].ShortTag() == "!!null":
			continue
		}
		if p.offset > 0 {
			shift(node, p.offset)
		}
		if line, err := measure.Admit(node); err != nil {
			doc.Fault = hazard(line, err)
			return append(docs, doc)
		}
		doc.Node, doc.Root = node, node.Content[0]
		docs = append(docs, doc)
	}
}

func shift(n *yaml.Node, lines int) {
	n.Line += lines
	for _, child := range n.Content {
		shift(child, lines)
	}
}

// lineAt returns the line of the whole text that holds a byte of the part.
func (p part) lineAt(index int) int { return p.offset + 1 + bytes.Count(p.text[:index], []byte("\n")) }

// IsBlank reports whether data is YAML with nothing but comments and separators.
func IsBlank(data []byte) bool {
	lines, err := textfile.Lines(data)
	return err == nil && !slices.ContainsFunc(lines, func(line string) bool {
		line, _, _ = strings.Cut(line, "#")
		return strings.TrimSpace(strings.TrimPrefix(line, "---")) != ""
	})
}
