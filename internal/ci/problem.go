// Package ci is all that fluxpack knows of GitHub Actions and GitLab CI: the
// Action's inputs, annotations, step summaries, outputs, report files and comments.
package ci

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/fluxpack/fluxpack/internal/report"
)

// Problem is a finding, once for all the artifacts that have it.
type Problem struct {
	// Finding has no Artifact.
	report.Finding
	Artifacts []string
	// Path is the slash path of the file from the root of the checkout, or ""
	// when the checkout does not hold it.
	Path string
}

// Problems collapses the repeats among findings, and puts errors first. locate
// gives the Path of a place.
func Problems(findings []report.Finding, locate func(report.Place) string) []Problem {
	var problems []Problem
	index := map[report.Finding]int{}
	for _, f := range report.Tidy(slices.Clone(findings)) {
		artifact := f.Artifact
		f.Artifact = ""
		i, seen := index[f]
		if !seen {
			i, index[f] = len(problems), len(problems)
			problems = append(problems, Problem{Finding: f, Path: locate(f.Place)})
		}
		if artifact != "" {
			problems[i].Artifacts = append(problems[i].Artifacts, artifact)
		}
	}
	return problems
}

// statement is the message, after the place unless Path stands for it.
func (p Problem) statement() string {
	if p.Path == "" && p.File != "" {
		return p.Place.String() + ": " + p.Message
	}
	return p.Message
}

// Scope names the rule and the artifacts.
func (p Problem) Scope() string {
	switch len(p.Artifacts) {
	case 0:
		return string(p.Rule)
	case 1:
		return string(p.Rule) + ", in " + p.Artifacts[0]
	}
	return fmt.Sprintf("%s, in %s and %d more", p.Rule, p.Artifacts[0], len(p.Artifacts)-1)
}

// clip shortens text to at most limit characters and an ellipsis.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}

type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// WriteCodeQuality writes a GitLab Code Quality report. The format demands a
// path, so problems without one are put on the first line of fallback.
//
// GitLab tells new problems from old ones by fingerprint, which therefore
// depends on neither the line nor the artifacts.
func WriteCodeQuality(w io.Writer, problems []Problem, fallback string) error {
	issues, seen := make([]qualityIssue, len(problems)), map[string]int{}
	for i, p := range problems {
		identity := fmt.Sprintf("%q", []string{string(p.Rule), p.Source, cmp.Or(p.Path, p.File), p.Message})
		seen[identity]++
		issue := qualityIssue{
			Description: p.statement(), CheckName: "fluxpack/" + string(p.Rule), Severity: "minor",
			Fingerprint: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, identity, seen[identity]))),
		}
		if p.Remedy != "" {
			issue.Description += "; hint: " + p.Remedy
		}
		if p.Severity == report.SeverityError {
			issue.Severity = "critical"
		}
		issue.Location.Path, issue.Location.Lines.Begin = fallback, 1
		if p.Path != "" {
			issue.Location.Path, issue.Location.Lines.Begin = p.Path, max(p.Line, 1)
		}
		issues[i] = issue
	}
	return writeJSON(w, issues)
}
