package ci

import (
	"fmt"
	"io"
	"strings"

	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	// maxSummary is the size at which GitHub drops a step's whole summary.
	maxSummary = 1 << 20
	// minSummary has room for the headings, the notes on cuts and the smallest diff.
	minSummary = 4000
)

// WriteSummary writes the Markdown for GITHUB_STEP_SUMMARY, of which earlier
// commands of the step have used some bytes. What was printed stands in for the table of artifacts.
func WriteSummary(w io.Writer, command string, rep *report.Report, problems []Problem, printed *Printed, used int64) error {
	// Half of what is left, so that later commands of the step get their say.
	room := int(maxSummary-used) / 2
	if room < minSummary || len(rep.Artifacts)+len(problems)+len(printed.text) == 0 {
		return nil
	}
	out := "\n"
	if rep.Diff != nil {
		out += diff.Markdown(&report.Report{Diff: rep.Diff, Artifacts: rep.Artifacts, DryRun: rep.DryRun}, room/2)
	} else {
		out += "### " + command + "\n"
	}
	switch {
	case rep.Failed():
		out += "\n**The run failed.**\n"
	case rep.DryRun:
		out += "\nNothing was written: this shows what would happen.\n"
	}

	var rows, items []string
	for _, a := range rep.Artifacts {
		address, digest := a.Repository, ""
		if address != "" && len(a.Tags) > 0 {
			address += ":" + strings.Join(a.Tags, ",")
		}
		if isPublished(a, rep.DryRun) {
			digest = a.Digest
		}
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s |\n", code(a.Name), rep.StatusText(a), code(address), code(digest)))
	}
	for _, p := range problems {
		if rep.Diff != nil && diff.IsOld(p.Finding) {
			continue
		}
		item := "- **" + string(p.Severity) + "** "
		if p.Path != "" {
			item += code(report.Place{File: p.Path, Line: p.Line, Column: p.Column}.String()) + ": "
		}
		item += code(p.statement()) + " (" + code(p.Scope()) + ")"
		if p.Remedy != "" {
			item += "<br>Hint: " + code(p.Remedy)
		}
		items = append(items, item+"\n")
	}
	if len(printed.text) > 0 {
		out += printed.block(room / 2)
	} else {
		out += section("\n#### Artifacts\n\n| Artifact | Status | Address | Published digest |\n|---|---|---|---|\n", rows, room/5)
	}
	out += section("\n#### Findings\n\n", items, room/5)
	if old := diff.OldFindings(rep.Findings); rep.Diff != nil && old != "" {
		out += "\n" + old + "\n"
	}
	_, err := io.WriteString(w, out)
	return err
}

// section returns head and the first items that fit into room.
func section(head string, items []string, room int) string {
	if len(items) == 0 {
		return ""
	}
	for i, item := range items {
		room -= len(item)
		if room < 0 {
			return head + strings.Join(items[:i], "") + fmt.Sprintf("\n%d more are in the log.\n", len(items)-i)
		}
	}
	return head + strings.Join(items, "")
}

// code returns text as a code span, in which it cannot format, mention or end a table cell.
func code(text string) string {
	if text == "" {
		return ""
	}
	text = strings.ReplaceAll(Visible(clip(text, 500)), "|", "¦")
	ticks := "`"
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}
