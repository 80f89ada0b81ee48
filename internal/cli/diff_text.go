package cli

import (
	"cmp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/report"
)

// diffMarkdown is the value of --output for a pull request comment.
const diffMarkdown = "markdown"

var (
	actionStyles   = map[report.Action]string{report.ActionRemoved: red, report.ActionAdded: green}
	diffLineStyles = map[byte]string{'-': red, '+': green, '@': bold}
)

// diff prints the changes, and last the summary, which is what stays on the screen.
func (p *printer) diff(rep *report.Report, format string) {
	if format == diffMarkdown {
		p.linef("%s", strings.TrimSuffix(diff.Markdown(rep, diff.CommentLimit), "\n"))
		return
	}
	if rep.Diff == nil {
		return
	}
	for _, c := range rep.Diff.Changes {
		p.linef("%s", p.styled(bold+";"+cmp.Or(actionStyles[c.Action], yellow), plain(diff.Title(c))))
		// No line starts with a user's text, which a CI runner could take for a command.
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
		p.linef("")
	}
	for _, a := range rep.Diff.Artifacts {
		if a.Changed {
			p.linef("%s  %s", p.styled(bold, plain(a.Name)), diff.Summary(a))
		}
	}
	p.linef("%s", diff.Verdict(rep.Diff))
}
