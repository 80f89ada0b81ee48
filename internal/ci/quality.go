package ci

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/fluxpack/fluxpack/internal/report"
)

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
