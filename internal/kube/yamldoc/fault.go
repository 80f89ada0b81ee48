package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

// Fault is why a document cannot be read. It never quotes the text, which may hold secrets.
type Fault struct {
	// Line is in the whole text. Column is 0 where it is not known.
	Line, Column int
	// Problem and Remedy are in the form of a finding's texts.
	Problem, Remedy string
	// Hazard is set when the document is valid, but must not be expanded: kustomize has no limits of its own.
	// It is the refusal of a limit, or limit.ErrAliasLoop.
	Hazard error
	// Vague says that Problem is the parser's own, which tends to name the start of a block and not the faulty line.
	Vague bool
}

// Message words the fault for a finding that has its line.
func (f *Fault) Message() string {
	if f.Hazard != nil {
		return f.Problem
	}
	return "invalid YAML: " + f.Problem
}

func (f *Fault) Error() string {
	if f.Hazard != nil {
		return fmt.Sprintf("line %d: %s", f.Line, f.Problem)
	}
	return fmt.Sprintf("invalid YAML: line %d: %s", f.Line, f.Problem)
}

func (f *Fault) Unwrap() error { return f.Hazard }

// RemedyFor returns the remedy of the Fault in err, if that knows its cause, and else fallback.
func RemedyFor(err error, fallback string) string {
	if fault, ok := errors.AsType[*Fault](err); ok && !fault.Vague {
		return fault.Remedy
	}
	return fallback
}

func hazard(line int, err error) *Fault {
	return &Fault{Line: line, Problem: err.Error(), Remedy: "write the value out", Hazard: err}
}

var parserErrorRE = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// explain words an error of the parser. Only the one about anchors quotes the input.
func (p part) explain(err error, measure *limit.YAML) *Fault {
	line, reason := 1, "it cannot be parsed"
	if m := parserErrorRE.FindStringSubmatch(err.Error()); m != nil {
		written, _ := strconv.Atoi(m[1]) // the parser leaves out the first line
		line, reason = max(1, written), m[2]
	}
	if refusal := measure.Explain(err); refusal != nil {
		return hazard(p.offset+line, refusal)
	}
	if conflict := p.conflictMarker(); conflict != nil {
		return conflict
	}
	if anchor, ok := strings.CutPrefix(reason, "unknown anchor '"); ok {
		alias := "*" + strings.TrimSuffix(anchor, "' referenced")
		return &Fault{
			Line:    p.lineAt(max(0, bytes.Index(p.text, []byte(alias)))),
			Problem: "a value starts with * but names no anchor of its document",
			Remedy:  "quote the value, or define the anchor above it in the same document",
		}
	}
	if damage := p.findDamage(); damage != nil {
		return damage
	}
	return &Fault{Line: p.offset + line, Problem: reason, Remedy: "check the indentation, quotes and brackets from this line on", Vague: true}
}

var conflictMarkerRE = regexp.MustCompile(`(?m)^(<{7}|>{7})( |$)`)

func (p part) conflictMarker() *Fault {
	at := conflictMarkerRE.FindIndex(p.text)
	if at == nil {
		return nil
	}
	return p.faultAt(at[0], "the file holds a merge-conflict marker", "finish the merge and remove the markers")
}

func (p part) faultAt(index int, problem, remedy string) *Fault {
	before := p.text[:index]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return &Fault{Line: p.lineAt(index), Column: column + 1, Problem: problem, Remedy: remedy}
}
