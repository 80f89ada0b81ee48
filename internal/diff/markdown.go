package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fluxpack/fluxpack/internal/report"
)

// CommentLimit is a size in bytes that a pull request comment can have.
const CommentLimit = 60_000

const (
	// cutReserve is the room kept for saying what was cut.
	cutReserve = 400
	// maxSubjects is how many subjects a change lists, unless it is a removal.
	maxSubjects = 50
	// maxSpan is the most characters of a name or a message.
	maxSpan = 500
	// maxRemedy is more, since a remedy may have a line to paste.
	maxRemedy = 4000
)

// Markdown renders a report, with or without a diff, in fewer than limit bytes.
// limit must be at least 1000. It leaves out whole items, and says how many.
// Text from users appears only as code, where it cannot format or mention.
func Markdown(rep *report.Report, limit int) string {
	p := &page{room: limit - cutReserve}
	d, headline := cmp.Or(rep.Diff, &report.Diff{}), Headline(rep)
	if rep.Failed() {
		headline = "**The run failed.** " + headline
	} else if report.HasErrors(d.Guards) {
		headline = "**" + headline + "**"
	}
	p.write("### fluxpack diff\n\n" + headline + "\n")

	// The shares keep one long section from crowding out the next.
	isError := func(f report.Finding) bool { return f.Severity == report.SeverityError }
	p.section("errors", "\n#### Errors\n\n", findingItems(rep.Findings, isError), p.room/2)
	p.section("findings of the guards", "\n#### Guards\n\n", guardItems(d.Guards), p.room/4)
	for _, s := range Sections(rep) {
		p.section("effects", "\n#### "+s.Title+"\n\n", outcomeItems(s.Outcomes), p.room/3)
	}
	p.section("versions", "\n#### Versions\n\n", versionItems(d), p.room/5)
	if text := NotCompared(d); text != "" {
		p.section("releases", "\n#### Not compared\n\n", []string{"- " + code(text) + "\n"}, p.room)
	}

	// What follows the changes takes its share first.
	end := &page{room: p.room}
	isNew := func(f report.Finding) bool { return !isError(f) && !IsOld(f) }
	end.section("warnings", "\n#### New warnings\n\n", findingItems(rep.Findings, isNew), end.room/6)
	if old := OldFindings(rep.Findings); old != "" {
		end.section("older warnings", "\n", []string{old + "\n"}, end.room)
	}
	if table := rows(d.Artifacts); len(table) > 1 {
		end.section("table rows", "\n| Artifact | Objects | Files |\n|---|---|---|\n", table, end.room/5)
	}
	p.room = end.room
	p.changes(Shown(d))
	p.out.WriteString(end.out.String())
	p.cuts = append(p.cuts, end.cuts...)
	if len(p.cuts) > 0 {
		p.out.WriteString("\n**Cut to fit:** " + strings.Join(p.cuts, ", ") + ". Run `fluxpack diff` to see everything.\n")
	}
	return p.out.String()
}

type page struct {
	out  strings.Builder
	room int
	cuts []string
}

func (p *page) write(text string) {
	p.out.WriteString(text)
	p.room -= len(text)
}

func (p *page) cut(n int, what string) {
	if n > 0 {
		p.cuts = append(p.cuts, fmt.Sprintf("%s (%d)", what, n))
	}
}

// section writes the first items that fit into room, under head.
func (p *page) section(what, head string, items []string, room int) {
	for i, item := range items {
		if i == 0 {
			item = head + item
		}
		if room -= len(item); room < 0 {
			p.cut(len(items)-i, what)
			return
		}
		p.write(item)
	}
}

// changes names as many changes as fit, and spends what is left on their details.
func (p *page) changes(changes []report.Change) {
	var items []string
	room, unnamed := p.room, 0
	for _, c := range changes {
		shown := len(c.Subjects)
		if c.Action != report.ActionRemoved {
			shown = min(shown, maxSubjects)
		}
		item := heading(c, shown)
		for len(item) > room && shown > 1 {
			shown /= 2
			item = heading(c, shown)
		}
		if len(item) > room {
			break
		}
		items, room, unnamed = append(items, item), room-len(item), unnamed+len(c.Subjects)-shown
	}
	bare := 0
	for i, item := range items {
		if body := details(changes[i]); len(body) <= room {
			item, room = item+body, room-len(body)
		} else {
			bare++
		}
		p.write(item)
	}
	removals := slices.IndexFunc(changes[len(items):], func(c report.Change) bool { return c.Action != report.ActionRemoved })
	if removals < 0 {
		removals = len(changes) - len(items)
	}
	p.cut(removals, "removals")
	p.cut(len(changes)-len(items)-removals, "changes")
	p.cut(unnamed, "names")
	p.cut(bare, "details of changes")
}

func heading(c report.Change, shown int) string {
	var out strings.Builder
	out.WriteString("\n#### " + code(Title(c)) + "\n\n")
	for _, s := range c.Subjects[:shown] {
		out.WriteString("- " + code(Subject(s)) + "\n")
	}
	if rest := len(c.Subjects) - shown; rest > 0 {
		fmt.Fprintf(&out, "- and %d more\n", rest)
	}
	for _, note := range c.Notes {
		out.WriteString("\nNote: " + code(note) + "\n")
	}
	return out.String()
}

func details(c report.Change) string {
	lines := Lines(c)
	if len(lines) == 0 {
		return ""
	}
	for i, line := range lines {
		lines[i] = visible(line)
	}
	body := joinLines(lines)
	fence := delimiter(body, 3)
	return "\n" + fence + "diff\n" + body + fence + "\n"
}

func rows(artifacts []report.ArtifactDiff) []string {
	var removing, others []string
	for _, a := range artifacts {
		// A table splits its cells before it looks for code, and renderers differ on escapes.
		name := code(strings.ReplaceAll(a.Name, "|", "¦"))
		if a.New {
			name += " (new)"
		}
		switch row := "| " + name + " | " + tally(a.Objects) + " | " + tally(a.Files) + " |\n"; {
		case a.Objects.Removed > 0:
			removing = append(removing, row)
		case a.Changed:
			others = append(others, row)
		}
	}
	return append(removing, others...)
}

func outcomeItems(outcomes []Outcome) []string {
	items := make([]string, len(outcomes))
	for i, o := range outcomes {
		items[i] = "- **" + o.Label() + "**: " + code(o.Object) + " in " + code(o.Where()) + ": " + code(o.Reason) + "\n"
	}
	return items
}

func versionItems(d *report.Diff) []string {
	var items []string
	for _, lines := range VersionLines(d) {
		item := "- " + code(lines[0]) + "\n"
		for _, line := range lines[1:] {
			item += "  - " + code(line) + "\n"
		}
		items = append(items, item)
	}
	return items
}

// guardItems lists the refusals, and then the warnings.
func guardItems(guards []report.Finding) []string {
	refusals := findingItems(guards, func(f report.Finding) bool { return f.Severity == report.SeverityError })
	for i, item := range refusals {
		refusals[i] = "- **refused**: " + strings.TrimPrefix(item, "- ")
	}
	return append(refusals, findingItems(guards, func(f report.Finding) bool { return f.Severity != report.SeverityError })...)
}

// findingItems lists the wanted findings, each once however many artifacts have it.
func findingItems(findings []report.Finding, isWanted func(report.Finding) bool) []string {
	var distinct []report.Finding
	artifacts := map[report.Finding][]string{}
	for _, f := range findings {
		if !isWanted(f) {
			continue
		}
		name := f.Artifact
		if f.Artifact, f.New = "", nil; artifacts[f] == nil {
			distinct = append(distinct, f)
		}
		artifacts[f] = append(artifacts[f], name)
	}
	items := make([]string, len(distinct))
	for i, f := range distinct {
		item := "- "
		if f.File != "" {
			item += code(f.Place.String()) + ": "
		}
		item += code(f.Message) + " (" + code(string(f.Rule))
		if names := artifacts[f]; names[0] != "" {
			item += ", in " + code(strings.Join(names, ", "))
		}
		if item += ")"; f.Remedy != "" {
			item += "<br>Hint: " + codeUpTo(f.Remedy, maxRemedy)
		}
		items[i] = item + "\n"
	}
	return items
}

// code returns text as a code span of one line.
func code(text string) string { return codeUpTo(text, maxSpan) }

func codeUpTo(text string, most int) string {
	text = visible(text)
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	ticks := delimiter(text, 1)
	if text == "" || len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// delimiter returns a run of backticks that is longer than any in text.
func delimiter(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// visible escapes what would end a line, or reorder it on the screen.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
