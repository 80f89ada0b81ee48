package report

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity says whether a finding stops the run.
type Severity string

// The severities of the JSON report.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Place is where a person would make the edit. The zero Place is nowhere.
type Place struct {
	// Source names the config's source that holds File. It is empty for the
	// config itself and for files beside it.
	Source string `json:"source,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String gives the file:line:column form that editors and terminals link.
func (p Place) String() string {
	s := p.File
	if p.File != "" && p.Line > 0 {
		s += fmt.Sprintf(":%d", p.Line)
		if p.Column > 0 {
			s += fmt.Sprintf(":%d", p.Column)
		}
	}
	switch {
	case p.Source == "":
		return s
	case s == "":
		return "source " + p.Source
	}
	return fmt.Sprintf("%s (source %s)", s, p.Source)
}

// Finding is one entry of the report. Its texts never hold a secret value.
type Finding struct {
	Severity Severity `json:"severity"`
	// Rule is a stable kebab-case name for the kind of problem.
	Rule     Rule   `json:"rule"`
	Artifact string `json:"artifact,omitempty"`
	Place
	// Message states the problem: lower case, no full stop.
	Message string `json:"message"`
	// Remedy says how to mend it, as an instruction in the same form.
	Remedy string `json:"remedy,omitempty"`
	// New is nil unless the run compared two versions. It is false if the other version has this finding too.
	New *bool `json:"new,omitempty"`
	// Excused says that the finding is a warning only because it is not new.
	Excused bool `json:"-"`
	// Formerly is the rule that reported this fault in an earlier release, if another did. A skip of either silences it.
	Formerly Rule `json:"-"`
	// Cause is empty for most findings.
	Cause Cause `json:"-"`
}

// Cause marks a kind of failure that a caller acts on, so that it need not read the message.
type Cause string

// The causes of a finding.
const (
	// CauseDenied says that a registry answered 401 or 403.
	CauseDenied Cause = "denied"
	// CauseDownloadDenied says the same of the server of a file.
	CauseDownloadDenied Cause = "download-denied"
	// CauseDestination says that the directory for a command's output cannot be written.
	CauseDestination Cause = "destination"
)

// String gives the whole finding on one line.
func (f Finding) String() string {
	return fmt.Sprintf("%s: %s: %s [%s] (%s)", f.Severity, f.Place, f.Message, f.Rule, f.Remedy)
}

// Warningf returns a finding that does not stop the run.
func Warningf(rule Rule, at Place, format string, args ...any) Finding {
	return Finding{Severity: SeverityWarning, Rule: rule, Place: at, Message: fmt.Sprintf(format, args...)}
}

// Findingf returns an error if fails is set, and else a warning.
func Findingf(fails bool, rule Rule, at Place, format string, args ...any) Finding {
	f := Warningf(rule, at, format, args...)
	if fails {
		f.Severity = SeverityError
	}
	return f
}

// Fix returns the finding with a remedy.
func (f Finding) Fix(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// HasErrors reports whether any finding stops the run.
func HasErrors(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == SeverityError })
}

// Tidy sorts findings in place, errors first, and drops exact repeats, so that
// a report does not depend on which goroutine finished first.
func Tidy(findings []Finding) []Finding {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(a.Severity, b.Severity),
			cmp.Compare(a.Source, b.Source),
			cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Message, b.Message),
			cmp.Compare(a.Artifact, b.Artifact),
			cmp.Compare(a.Remedy, b.Remedy),
		)
	})
	return slices.CompactFunc(findings, func(a, b Finding) bool {
		a.New, b.New = nil, nil // Equal marks need not be equal pointers.
		return a == b
	})
}

// Without returns those of findings whose rule and message are not among known, at whatever severity.
func Without(findings, known []Finding) []Finding {
	type said struct {
		rule    Rule
		message string
	}
	isKnown := make(map[said]bool, len(known))
	for _, k := range known {
		isKnown[said{k.Rule, k.Message}] = true
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return isKnown[said{f.Rule, f.Message}] })
}
