package config

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/report"
)

// allRules stands for every rule in check.error.
const allRules = "all"

var (
	// RaisableRules are the names that check.error takes.
	RaisableRules = append([]string{allRules}, report.RuleNames(func(report.RuleInfo) bool { return true })...)
	// LowerableRules are the names that check.warn takes. Naming a rule that cannot be skipped leaves its errors as
	// they are, and only exempts its warnings from `error: [all]`.
	LowerableRules = report.RuleNames(func(info report.RuleInfo) bool { return info.Skippable || info.Level != report.LevelError })
)

// Raise is an entry of check.error: it makes errors of the warnings that it covers.
type Raise Skip

// Lower is an entry of check.warn: it makes warnings of the errors that it covers.
type Lower Skip

// ParseRaise reads RULE or RULE:GLOB, where RULE may be "all".
func ParseRaise(text string) (Raise, error) {
	entry, err := parseRuleGlob(text, "to make an error", RaisableRules)
	return Raise(entry), err
}

// ParseLower reads RULE or RULE:GLOB.
func ParseLower(text string) (Lower, error) {
	switch rule, _, _ := strings.Cut(text, ":"); {
	case rule == allRules:
		return Lower{}, report.Errorf(report.RuleConfig, report.Place{}, "warn does not take %q, which would let even a plain secret ship", rule).
			Fix("name each rule")
	case slices.Contains(RaisableRules, rule) && !slices.Contains(LowerableRules, rule):
		return Lower{}, report.Errorf(report.RuleConfig, report.Place{}, "rule %q cannot be a warning, since no run can go on past it", rule).
			Fix("leave it out, and mend what it finds")
	}
	entry, err := parseRuleGlob(text, "to make a warning", LowerableRules)
	return Lower(entry), err
}

func (r *Raise) decode(d *decoder, n *yaml.Node, f field) {
	f.pattern = true
	decodeParsed(d, n, f, r, ParseRaise)
}

func (l *Lower) decode(d *decoder, n *yaml.Node, f field) {
	f.pattern = true
	decodeParsed(d, n, f, l, ParseLower)
}

// Severities are the entries of error and warn from one place: an artifact's check, or the command line.
type Severities struct {
	Error []Raise
	Warn  []Lower
}

// Severities returns the artifact's check.error and check.warn.
func (c Check) Severities() Severities { return Severities{c.Error, c.Warn} }

// Validate refuses an entry that is in both lists.
func (s Severities) Validate() error {
	var errs []error
	for _, entry := range s.Warn {
		if slices.Contains(s.Error, Raise(entry)) {
			errs = append(errs, report.Errorf(report.RuleConfig, report.Place{}, "rule %q is to be both an error and a warning", entry.Rule).
				Fix("keep one, or give each a glob of its own"))
		}
	}
	return errors.Join(errs...)
}

// Of returns the severity that the most specific entry asks for f, or "" if none covers it. Of two that are as
// specific, error wins.
func (s Severities) Of(f report.Finding) report.Severity {
	var asError, asWarning int
	for _, entry := range s.Error {
		asError = max(asError, specificity(Skip(entry), f))
	}
	for _, entry := range s.Warn {
		asWarning = max(asWarning, specificity(Skip(entry), f))
	}
	switch {
	case asWarning > asError:
		return report.SeverityWarning
	case asError > 0:
		return report.SeverityError
	}
	return ""
}

// specificity ranks RULE:GLOB above RULE, and that above all. It is 0 for an entry that does not cover f.
func specificity(entry Skip, f report.Finding) int {
	rank := 2
	switch {
	case string(entry.Rule) == allRules:
		entry.Rule, rank = f.Rule, 1
	case entry.Glob != "":
		rank = 3
	}
	if !entry.Covers(f) {
		return 0
	}
	return rank
}
