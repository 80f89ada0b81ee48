package pipeline

import (
	"fmt"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push/clean"
	"github.com/fluxpack/fluxpack/internal/report"
)

// sparedTexts has what to say of the things that stay for each reason, and the remedy.
var sparedTexts = []struct {
	reason       clean.Reason
	text, remedy string
}{
	{clean.Watched, "the config's clusters watch it", "narrow the glob"},
	{clean.Promoted, "it was promoted or rolled back, so clusters may watch it", "narrow the glob, or give its whole name to remove it"},
	{clean.Foreign, "fluxpack did not publish what it holds", "remove it with the tool that wrote it"},
	{clean.Followed, "a version that stays pins that tag", "clean the artifact that pins it too"},
	{clean.Shared, "the registry cannot remove a tag without its manifest, which is still needed",
		"--tag with --older-than deletes the two together, once nothing needs them"},
	{clean.LastTag, "it is the last tag of a version that is still needed",
		"--tag with --older-than deletes the two together, once nothing needs them"},
	{clean.Undated, "it has no history, and no later commit tells when it was last live",
		"use --older-than 0 while no push runs; `history: true` dates the versions to come"},
}

// cleanWarnings says once for each reason what was left.
func cleanWarnings(outcome clean.Outcome) (warnings []report.Finding) {
	warn := func(remedy, format string, args ...any) {
		warnings = append(warnings, report.Warningf(report.RuleClean, report.Place{}, format, args...).Fix("%s", remedy))
	}
	for _, t := range sparedTexts {
		var refs []ociref.Ref
		for _, spared := range outcome.Spared {
			if spared.Reason == t.reason {
				refs = append(refs, spared.Ref)
			}
		}
		if len(refs) > 0 {
			warn(t.remedy, "%s is left: %s%s", refs[0].URL(), t.text, likewise(refs[1:]))
		}
	}
	if repos := outcome.Unordered; len(repos) > 0 {
		warn("push from a checkout, or set `history: true`",
			"nothing tells the order of some versions in %s, so --keep chooses among them by digest%s",
			repos[0].URL(), likewise(repos[1:]))
	}
	if repos := outcome.Abandoned; len(repos) > 0 {
		warn("delete the repository in the registry, if no cluster reads it",
			"%s is left: no remaining version pins it, but it is not in the config%s", repos[0].URL(), likewise(repos[1:]))
	}
	return warnings
}

// likewise ends a message with the first few other things that it holds for.
func likewise[T fmt.Stringer](others []T) string {
	const most = 4
	if len(others) == 0 {
		return ""
	}
	var names []string
	for _, other := range others {
		names = append(names, other.String())
	}
	return "; likewise " + report.FirstOf(names, most)
}
