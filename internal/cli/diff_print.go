package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/report"
)

// diffMarkdown is the value of --output for a pull request comment.
const diffMarkdown = "markdown"

var (
	actionStyles   = map[report.Action]string{report.ActionRemoved: red, report.ActionAdded: green}
	diffLineStyles = map[byte]string{'-': red, '+': green, '@': bold}
)

// diff prints the totals, what is at stake, the changes, and last a line for each artifact.
// No line starts with a user's text, which a CI runner could take for a command.
func (p *printer) diff(rep *report.Report, format string) {
	if format == diffMarkdown {
		p.linef("%s", strings.TrimSuffix(diff.Markdown(rep, diff.CommentLimit), "\n"))
		return
	}
	if rep.Diff == nil {
		return
	}
	p.linef("%s", p.styled(bold, diff.Headline(rep)))
	p.stakes(rep)
	p.versions(rep.Diff)
	for _, c := range diff.Shown(rep.Diff) {
		p.linef("")
		p.linef("%s", p.styled(bold+";"+cmp.Or(actionStyles[c.Action], yellow), plain(diff.Title(c))))
		for _, s := range c.Subjects {
			p.linef("  * %s", plain(diff.Subject(s)))
		}
		for _, note := range c.Notes {
			p.linef("  %s", p.styled(faint, "note: "+plain(note)))
		}
		for _, line := range diff.Lines(c) {
			style := cmp.Or(diffLineStyles[line[0]], faint)
			p.linef("  | %s", p.styled(style, plain(strings.ReplaceAll(line, "\t", "    "))))
		}
	}
	if rep.Diff.Changed {
		p.linef("")
	}
	for _, a := range rep.Diff.Artifacts {
		if a.Changed {
			p.linef("%s  %s", p.styled(bold, plain(a.Name)), diff.Summary(a))
		}
	}
}

// stakes prints what the guards would say, and what Flux would do other than update objects.
func (p *printer) stakes(rep *report.Report) {
	if len(rep.Diff.Guards) > 0 {
		p.linef("\n%s", p.styled(bold, "Guards"))
	}
	for _, f := range ci.Problems(rep.Diff.Guards, func(report.Place) string { return "" }) {
		label := p.styled(yellow, "warning:")
		if f.Severity == report.SeverityError {
			label = p.styled(red, "refused:")
		}
		p.linef("  %s %s %s", label, plain(f.Message), p.styled(faint, "["+f.Scope()+"]"))
		if f.Remedy != "" {
			p.linef("    hint: %s", plain(f.Remedy))
		}
	}
	for _, s := range diff.Sections(rep) {
		p.linef("\n%s", p.styled(bold, s.Title))
		for _, o := range s.Outcomes {
			p.linef("  %s: %s in %s: %s", o.Label(), plain(o.Object), plain(o.Where()), p.styled(faint, plain(o.Reason)))
		}
	}
}

func (p *printer) versions(d *report.Diff) {
	moves := diff.VersionLines(d)
	if len(moves) > 0 {
		p.linef("\n%s", p.styled(bold, "Versions"))
	}
	for _, lines := range moves {
		p.linef("  * %s", plain(lines[0]))
		for _, line := range lines[1:] {
			p.linef("    - %s", plain(line))
		}
	}
	if text := diff.NotCompared(d); text != "" {
		p.linef("\n%s\n  * %s", p.styled(bold, "Not compared"), plain(text))
	}
}

// printDiffFindings follows a diff with its new findings, and counts the old ones. CI's files get them all.
func (a *app) printDiffFindings(findings []report.Finding) {
	a.printFindings(slices.DeleteFunc(slices.Clone(findings), diff.IsOld))
	a.job.Findings = append(a.job.Findings,
		slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return !diff.IsOld(f) })...)
	if old := diff.OldFindings(findings); old != "" {
		p := newPrinter(a.Err, a.job.Env)
		p.linef("%s", p.styled(faint, old))
		_ = p.flush() // there is nowhere left to report a broken stderr
	}
}
