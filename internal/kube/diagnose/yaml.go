package diagnose

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
)

// problem is a finding within a file whose place is not known yet.
type problem struct {
	line            int
	message, remedy string
}

// document is the text between two separators.
type document struct {
	text   string
	offset int // the number of lines before it
}

var (
	// separator is where kustomize cuts a file before it parses any YAML.
	separator      = regexp.MustCompile(`\n---(.*)\n`)
	parserError    = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7})( |$)`)
)

// split cuts data as kustomize does, and reports the separators that it refuses.
func split(data []byte) (docs []document, problems []problem) {
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	start, offset := 0, 0
	for _, m := range separator.FindAllStringSubmatchIndex(text, -1) {
		docs = append(docs, document{text[start : m[0]+1], offset})
		offset += strings.Count(text[start:m[1]], "\n")
		start = m[1]
		if rest := strings.TrimSpace(text[m[2]:m[3]]); rest != "" && rest[0] != '#' {
			problems = append(problems, problem{offset, "there is text after the document separator ---",
				"leave --- alone on its line; only a # comment may follow it"})
		}
	}
	return append(docs, document{text[start:], offset}), problems
}

// parse returns the document's root, with the line numbers of the whole file.
// An empty document has none.
func (d document) parse() (*yaml.Node, *problem) {
	var doc yaml.Node
	switch err := yaml.NewDecoder(strings.NewReader(d.text)).Decode(&doc); {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		return nil, d.explain(err)
	case manifest.IsEmpty(&doc):
		return nil, nil
	}
	shift(doc.Content[0], d.offset)
	return doc.Content[0], nil
}

var (
	documentEnd = regexp.MustCompile(`(?m)^\.\.\.(\s|$)|\r---`)
	content     = regexp.MustCompile(`(?m)^[ \t]*[^#\s.-]`)
)

// unread returns the line at which a second document starts within d, or 0.
// kustomize parses only the first of what lies between two separators.
func (d document) unread() int {
	if !strings.Contains(d.text, "\n...") && !strings.Contains(d.text, "\r") {
		return 0
	}
	end := documentEnd.FindStringIndex(d.text)
	if end == nil {
		return 0
	}
	next := content.FindStringIndex(strings.ReplaceAll(d.text[end[1]:], "\r", "\n"))
	if next == nil {
		return 0
	}
	return d.offset + 1 + strings.Count(d.text[:end[1]+next[0]], "\n")
}

func shift(n *yaml.Node, lines int) {
	n.Line += lines
	for _, child := range n.Content {
		shift(child, lines)
	}
}

// explain words a parser error. Only the one about anchors quotes the input.
func (d document) explain(err error) *problem {
	line, reason := 1, "it cannot be parsed"
	if m := parserError.FindStringSubmatch(err.Error()); m != nil {
		reason = m[2]
		if n, err := strconv.Atoi(m[1]); err == nil {
			line = n
		}
	}
	if p := d.conflict(); p != nil {
		return p
	}
	if anchor, ok := strings.CutPrefix(reason, "unknown anchor '"); ok {
		before, _, _ := strings.Cut(d.text, "*"+strings.TrimSuffix(anchor, "' referenced"))
		return &problem{d.offset + 1 + strings.Count(before, "\n"), "invalid YAML: a value starts with * but names no anchor of its document",
			"quote the value, or define the anchor above it in the same document"}
	}
	if slip := manifest.FindSlip([]byte(d.text)); slip != nil {
		return &problem{d.offset + slip.Line, "invalid YAML: " + slip.Problem, slip.Remedy}
	}
	return &problem{d.offset + line, "invalid YAML: " + reason, "check the indentation, quotes and brackets from this line on"}
}

// conflict explains a document that is known to be broken, if a merge broke it.
func (d document) conflict() *problem {
	at := conflictMarker.FindStringIndex(d.text)
	if at == nil {
		return nil
	}
	return &problem{d.offset + 1 + strings.Count(d.text[:at[0]], "\n"),
		"the file holds a merge-conflict marker", "finish the merge and remove the markers"}
}

// hazard is a document that must not be expanded: kustomize has no limit of its
// own. err is the refusal of a limit, or limit.ErrAliasLoop.
type hazard struct {
	line int
	err  error
}

// admit is parse for a document that is going to be expanded. One with a hazard has no root.
func (d document) admit(measure *limit.YAML) (*yaml.Node, *problem, []hazard) {
	root, p := d.parse()
	switch {
	case p != nil:
		if err := measure.Explain(errors.New(p.message)); err != nil {
			return nil, nil, []hazard{{p.line, err}}
		}
	case root != nil:
		if line, err := measure.Admit(root); err != nil {
			return nil, nil, []hazard{{line, err}}
		}
	}
	return root, p, nil
}
