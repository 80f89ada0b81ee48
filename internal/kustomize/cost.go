package kustomize

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/limit"
)

// cost is what kustomize reads for one directory. It reads a base anew for each
// reference, so a chain of bases that each list the next twice doubles at each step.
type cost struct{ files, bytes, depth int64 }

// refuse records the first reason why going on could exhaust this process.
func (p *plan) refuse(at place, err error) {
	if p.refused != nil {
		return
	}
	f := diag.Findings(err)[0]
	p.refused = &Error{File: at.file, Line: at.line, Message: f.Message, Remedy: f.Remedy, Limit: err}
}

// spend adds to the cost of the directory that is being visited.
func (p *plan) spend(at place, c cost) {
	if p.refused != nil {
		return
	}
	dir := p.stack[len(p.stack)-1]
	sum := p.costs[dir]
	sum = cost{sum.files + c.files, sum.bytes + c.bytes, max(sum.depth, c.depth)}
	p.costs[dir] = sum
	const subject = "what the build reads, with each base as often as it is listed,"
	for _, err := range []error{
		p.limits.Check(limit.Nesting, int64(len(p.stack))+sum.depth, "the chain of kustomizations"),
		p.limits.Check(limit.Files, sum.files, subject),
		p.limits.Check(limit.UnpackedSize, sum.bytes, subject),
	} {
		if err != nil {
			p.refuse(at, err)
		}
	}
}

// parse returns the documents of a text that are not empty, as far as it parses.
// If kustomize must not be given the text it records why, and ok is false.
// inline says that the text is a string at that place, and not the file itself.
func (p *plan) parse(data []byte, at place, inline bool) (roots []*yaml.Node, ok bool) {
	docs, line, err := p.limits.Parse(data)
	if !inline {
		at.line = line
	}
	switch {
	case errors.Is(err, limit.ErrAliasLoop):
		p.fail(at, err.Error(), "write the value out")
	case err != nil:
		p.refuse(at, err)
	}
	for _, doc := range docs {
		if len(doc.Content) > 0 && doc.Content[0].ShortTag() != "!!null" {
			roots = append(roots, doc.Content[0])
		}
	}
	return roots, err == nil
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
