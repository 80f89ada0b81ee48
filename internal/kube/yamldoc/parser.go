// Package yamldoc parses YAML for the whole program. A text is parsed once per run, whoever asks, into documents that
// know their lines and that are within the run's limits. The package does no I/O.
//
// Parsed nodes are shared. Never write to one: edit the copy that Expand returns.
package yamldoc

import (
	"crypto/sha256"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Parser parses each text once. It is safe for concurrent use.
type Parser struct {
	// Observe, unless nil, is told of each text that is really parsed. Set it before the first Parse.
	Observe func(data []byte)

	limits limit.Limits
	files  memo.Map[[sha256.Size]byte, *File]
	shared memo.Map[reflect.Type, any]
}

// NewParser returns the parser for one run.
func NewParser(limits limit.Limits) *Parser { return &Parser{limits: limits} }

// Limits returns those of the run.
func (p *Parser) Limits() limit.Limits { return p.limits }

// Parse returns the documents in data, which may be saved in any form that textfile.Decode reads.
func (p *Parser) Parse(data []byte) *File {
	file, _ := p.files.Get(sha256.Sum256(data), func() (*File, error) {
		if p.Observe != nil {
			p.Observe(data)
		}
		return parse(data, p.limits), nil
	})
	return file
}

// File is a parsed text.
type File struct {
	// Documents leaves out the empty ones. A fault in one does not hide the next, unless it is that of a limit.
	Documents []Document
	// BadSeparators has each line that starts with "---" and goes on with more than a comment.
	// YAML allows some of those, and kustomize none.
	BadSeparators []int
	// Nodes is its size, as the limits count it.
	Nodes int64

	views memo.Map[reflect.Type, any]
}

// Document is one YAML document. It has either a Root or a Fault.
type Document struct {
	// Root is the document's value as it was written, with its aliases. It is safe to walk and to expand.
	Root *yaml.Node
	// Node is the parent of Root, and holds the comments around it.
	Node  *yaml.Node
	Fault *Fault
	// Undelimited says that no "---" line precedes the document, though another one does. kustomize never reads it.
	Undelimited bool

	part part
}

// Line returns the line of the document's value, or of its fault.
func (d Document) Line() int {
	if d.Fault != nil {
		return d.Fault.Line
	}
	return d.Root.Line
}

// Start returns the first line of the document's text, which is that of its separator if it has one.
func (d Document) Start() int { return d.part.offset + 1 }

// ConflictMarker returns a fault if the document's text has a marker of a merge conflict. Such a text is often valid
// YAML, and a marker may also be part of a string, so ask only about a document that is known to be wrong.
func (d Document) ConflictMarker() *Fault { return d.part.conflictMarker() }

// Roots returns the values of the documents that have no fault.
func (f *File) Roots() []*yaml.Node {
	var roots []*yaml.Node
	for _, doc := range f.Documents {
		if doc.Fault == nil {
			roots = append(roots, doc.Root)
		}
	}
	return roots
}

// Objects returns Roots, with each List replaced by its items.
func (f *File) Objects() []*yaml.Node { return Unlist(f.Roots()...) }

// Err returns the *Fault that is a limit's, or else the first, or nil.
func (f *File) Err() error {
	var first error
	for _, doc := range f.Documents {
		switch {
		case doc.Fault == nil:
		case report.IsLimit(doc.Fault.Hazard):
			return doc.Fault
		case first == nil:
			first = doc.Fault
		}
	}
	return first
}

// Shared returns the one T of the parser's run, which starts as the zero value. It holds what follows from several texts.
func Shared[T any](p *Parser) *T {
	value, _ := p.shared.Get(reflect.TypeFor[T](), func() (any, error) { return new(T), nil })
	return value.(*T)
}

// View returns what derive makes of a file, and keeps it with the file: derive runs once for each text and type T.
func View[T any](f *File, derive func() T) T {
	view, _ := f.views.Get(reflect.TypeFor[T](), func() (any, error) { return derive(), nil })
	return view.(T)
}
