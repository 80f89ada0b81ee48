package sops

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// A scope is a file, or a document held in one of its strings.
type scope struct {
	*Guard
	file tree.File
	use  use
	// fileKeys are the keys of Secrets under which generators put the whole file.
	fileKeys []string
	found    *found
	// mayPatchSecret is set in a patch whose target may select a Secret.
	mayPatchSecret bool
	// Line n of an embedded document is line offset+n of the file, or pinned if that is set.
	offset, pinned int
	// under is the keys of the Secret value that holds an embedded SOPS file.
	under []string
}

// found is what is known of one file so far.
type found struct {
	findings []report.Finding
	// lines has those of each value that is reported as readable.
	lines []lineRange
	// refusals has the findings that are about such a value.
	refusals map[report.Finding]bool
}

type lineRange struct{ first, last int }

// exposesValue is exposes for any value of the scope: one of a Secret, of a generator's input, or of a SOPS file in either.
func (s scope) exposesValue(v value) bool {
	switch path := slices.Concat(s.under, v.path); {
	case len(s.fileKeys) > 0:
		return slices.ContainsFunc(s.fileKeys, func(key string) bool { return s.exposes(key, v.text) })
	case isSecretValue(path):
		return s.exposesField(value{path: path, text: v.text})
	case len(path) == 1:
		return s.exposes(path[0], v.text)
	}
	return s.exposes("", v.text)
}

// parse returns the documents in data. For a text that is past a limit it reports that, and returns none.
func (s scope) parse(data []byte) file {
	f := parse(s.parser, data)
	if f.fault != nil && report.IsLimit(f.fault.Hazard) {
		s.add(report.Errorf(report.RuleLimit, s.place(f.fault.Line), "%w", f.fault.Hazard).Finding)
		return file{data: data}
	}
	return f
}

// inside returns the scope of the document that the string n holds.
func (s scope) inside(n *yaml.Node) scope {
	if n.Style&yaml.LiteralStyle == 0 {
		return s.at(n.Line)
	}
	s.offset += n.Line
	return s
}

// at returns a scope whose findings all sit at one line.
func (s scope) at(line int) scope {
	s.pinned = s.place(line).Line
	return s
}

func (s scope) place(line int) report.Place {
	origin := s.file.Origin
	return report.Place{Source: origin.Source, File: cmp.Or(origin.Path, s.file.Path), Line: cmp.Or(s.pinned, s.offset+line)}
}

func (s scope) add(f report.Finding) {
	s.found.findings = append(s.found.findings, f)
	if f.Rule == report.RulePlainSecret {
		s.readable[fileOf(f.Place)] = true
	}
	if f.Rule == report.RuleSOPSDecrypt && f.Severity == report.SeverityError {
		s.undecryptable[fileOf(f.Place)] = true
	}
}

func (s scope) errorf(rule report.Rule, line int, remedy, format string, args ...any) {
	s.add(report.Errorf(rule, s.place(line), format, args...).Fix("%s", remedy).Finding)
}

func (s scope) warnf(rule report.Rule, line int, remedy, format string, args ...any) {
	s.add(report.Warningf(rule, s.place(line), format, args...).Fix("%s", remedy))
}

// plain reports a readable value.
func (s scope) plain(v value, remedy string) {
	v.path = slices.Concat(s.under, v.path)
	message := v.name() + " is a secret value in plain text"
	if strings.HasPrefix(v.text, "ENC[") {
		message = v.name() + " starts like SOPS ciphertext but is not well formed"
	}
	s.refuse(v, message, remedy)
}

// refuse reports a value once, however many checks come upon it.
func (s scope) refuse(v value, message, remedy string) {
	at := s.place(v.line)
	s.refused[unquoted(v.text)] = true
	s.found.lines = append(s.found.lines, lineRange{at.Line, at.Line + strings.Count(v.text, "\n")})
	if key := (report.Finding{Place: at, Message: message}); !s.found.refusals[key] {
		s.found.refusals[key] = true
		s.errorf(report.RulePlainSecret, v.line, remedy, "%s", message)
	}
}
