// Package ci is all that fluxpack knows of GitHub Actions and GitLab CI: the
// Action's inputs, annotations, step summaries, outputs, report files and comments.
package ci

import (
	"fmt"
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

// scope names the rule and the artifacts.
func (p Problem) scope() string {
	switch len(p.Artifacts) {
	case 0:
		return string(p.Rule)
	case 1:
		return string(p.Rule) + ", in " + p.Artifacts[0]
	}
	return fmt.Sprintf("%s, in %s and %d more", string(p.Rule), p.Artifacts[0], len(p.Artifacts)-1)
}

// clip shortens text to at most limit characters and an ellipsis.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
