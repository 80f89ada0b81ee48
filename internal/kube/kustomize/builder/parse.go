package builder

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// parse returns the documents of a text that are not empty, as far as it parses.
// If kustomize must not be given the text it records why, and ok is false.
// inline says that the text is a string at that place, and not the file itself.
func (p *plan) parse(data []byte, at place, inline bool) (roots []*yaml.Node, ok bool) {
	roots, line, err := p.documents(data)
	if limit.IsSyntax(err) {
		err = p.admitParts(data)
	}
	if !inline {
		at.line = line
	}
	switch {
	case err == nil:
		return roots, true
	case report.IsLimit(err):
		p.refuse(at, err)
	default:
		p.fail(at, err.Error(), "write the value out")
	}
	return nil, false
}

// documents is limit's, with the root of each one that is not empty.
func (p *plan) documents(data []byte) (roots []*yaml.Node, line int, err error) {
	docs, line, err := p.limits.Documents(data)
	for _, doc := range docs {
		if !manifest.IsEmpty(doc) {
			roots = append(roots, doc.Content[0])
		}
	}
	return roots, line, err
}

var separator = regexp.MustCompile(`\n---.*\n`)

// admitParts measures a text with a syntax error. kustomize cuts a text at each
// separator and reads only the first document of a part, so it may never meet
// the error, and expand what follows.
func (p *plan) admitParts(data []byte) error {
	measure := p.limits.YAML()
	for _, part := range separator.Split(string(data), -1) {
		var doc yaml.Node
		if yaml.Unmarshal([]byte(part), &doc) != nil {
			continue
		}
		if _, err := measure.Admit(&doc); err != nil {
			return err
		}
	}
	return nil
}

// parseFile is parse for a file.
func (p *plan) parseFile(name string) ([]*yaml.Node, bool) {
	data, _ := p.fs.read(name)
	return p.parse(data, place{file: name}, false)
}

// admit is parse for a string that only kustomize reads.
func (p *plan) admit(text string, at place) bool {
	_, ok := p.parse([]byte(text), at, true)
	return ok
}

// first returns the first of roots, or an empty node.
func first(roots []*yaml.Node) *yaml.Node {
	if len(roots) == 0 {
		return &yaml.Node{}
	}
	return roots[0]
}

// child returns the value of a key of a map, in any letter case and through aliases, or nil.
func child(n *yaml.Node, key string) *yaml.Node {
	if n = yamldoc.Unalias(n); n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		if strings.EqualFold(n.Content[i].Value, key) {
			return yamldoc.Unalias(n.Content[i+1])
		}
	}
	return nil
}

func text(n *yaml.Node, key string) string {
	if n = child(n, key); n != nil {
		return n.Value
	}
	return ""
}
