package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ANSI styles.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// printer writes lines for people, in colour on a terminal.
type printer struct {
	w     *bufio.Writer
	color bool
	env   ci.Env
}

func newPrinter(w io.Writer, env ci.Env) *printer {
	return &printer{w: bufio.NewWriter(w), color: isTerminal(w, env) && env.Get("NO_COLOR") == "", env: env}
}

func isTerminal(w io.Writer, env ci.Env) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && env.Get("TERM") != "dumb"
}

// linef prints one line. A write error is kept for flush.
func (p *printer) linef(format string, args ...any) {
	_, _ = fmt.Fprintln(p.w, p.env.LogSafe(fmt.Sprintf(format, args...), ci.Defuse))
}

func (p *printer) flush() error { return p.w.Flush() }

func (p *printer) styled(style, text string) string {
	if !p.color {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// plain is for file names and servers' messages. They are not ours, and a new line
// or an escape code in one could pose as a CI command or drive the terminal.
func plain(text string) string { return ci.Visible(text) }

// table prints rows in columns. Their cells may be text from outside.
func (p *printer) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(plain(cell)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "%-*s  ", widths[i], plain(cell))
		}
		p.linef("%s", strings.TrimRight(line.String(), " "))
	}
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// printDocument writes v to stdout as JSON or YAML, by its JSON field names.
func (a *app) printDocument(v any) error {
	if a.format == formatYAML {
		data, err := yaml.Marshal(v)
		if err != nil {
			return err
		}
		// JSON is YAML too, and can spell a runner's commands harmlessly.
		if !a.job.Env.OnGitHub() || !ci.HasCommand(string(data)) {
			_, err = a.Out.Write(data)
			return err
		}
	}
	var document strings.Builder
	enc := json.NewEncoder(&document)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	_, err := fmt.Fprint(a.Out, a.job.Env.LogSafe(document.String(), ci.DefuseJSON))
	return err
}

// result prints a command's document or, for people, what text makes of it. text may be nil.
func (a *app) result(document any, text func(*printer)) error {
	a.progress.stop()
	if a.format == formatJSON || a.format == formatYAML {
		return stdoutFailure(a.printDocument(document))
	}
	p := newPrinter(a.Out, a.job.Env)
	if text != nil {
		text(p)
	}
	return stdoutFailure(p.flush())
}

// printYAML is result for a command whose text is YAML, which is printed as it is.
func (a *app) printYAML(text string, document any) error {
	return a.result(document, func(p *printer) { _, _ = p.w.WriteString(p.env.LogSafe(text, ci.DefuseYAML)) })
}

var statusStyles = map[report.Status]string{report.Failed: red, report.Unchanged: faint}

// artifacts prints what became of each artifact.
func (p *printer) artifacts(rep *report.Report) {
	statusWidth, nameWidth, effects := 0, 0, diff.EffectLines(rep)
	for _, a := range rep.Artifacts {
		statusWidth, nameWidth = max(statusWidth, len(rep.StatusText(a))), max(nameWidth, len(a.Name))
	}
	for _, a := range rep.Artifacts {
		status := p.styled(cmp.Or(statusStyles[a.Status], green), fmt.Sprintf("%-*s", statusWidth, rep.StatusText(a)))
		address := a.Digest
		if a.Status != report.Built && len(a.Tags) > 0 {
			address = "oci://" + a.Repository + ":" + strings.Join(a.Tags, ",")
			if a.Status != report.Failed {
				address += " " + a.Digest
			}
		}
		if text := contents(a); text != "" {
			address += "  " + p.styled(faint, text)
		}
		p.linef("%s  %s  %s", status, p.styled(bold, fmt.Sprintf("%-*s", nameWidth, a.Name)), address)
		mood := "will"
		if rep.DryRun || a.Status == report.Failed || a.Status == report.Built {
			mood = "would"
		}
		for _, line := range effects[a.Name] {
			p.linef("%*s  %s", statusWidth, "", p.styled(yellow, "Flux "+mood+" "+plain(line)))
		}
		for _, ignored := range a.Ignored {
			p.linef("%*s  %s", statusWidth, "", p.styled(faint, plain("left out "+counted(ignored.Files, "file")+": "+ignored.Rule)))
		}
	}
}

// contents is "" for an artifact whose files were not counted.
func contents(a *report.Artifact) string {
	if a.Files == 0 && len(a.Paths) == 0 {
		return ""
	}
	text := counted(a.Files, "file") + builtCount(a.Paths)
	if len(a.Pinned) > 0 {
		text += ", " + counted(len(a.Pinned), "pinned artifact")
	}
	return "(" + text + ")"
}

// builtCount continues a list with the objects of the paths that were built. It is "" if none was.
func builtCount(paths []report.Path) string {
	objects, built := 0, 0
	for _, p := range paths {
		if p.Objects != nil {
			objects, built = objects+*p.Objects, built+1
		}
	}
	if built == 0 {
		return ""
	}
	return ", " + counted(objects, "object") + " in " + counted(built, "path")
}

// printFindings writes findings to stderr. One that recurs in many
// artifacts, such as a fault in a shared base, is printed once.
func (a *app) printFindings(findings []report.Finding) {
	a.job.Findings = append(a.job.Findings, findings...)
	p := newPrinter(a.Err, a.job.Env)
	for _, f := range ci.Problems(findings, func(report.Place) string { return "" }) {
		style, where := yellow, ""
		if f.Severity == report.SeverityError {
			style = red
		}
		if f.File != "" {
			where = p.styled(bold, plain(a.job.LocalPlace(f.Place).String())) + ": "
		}
		p.linef("%s %s%s %s", p.styled(style, string(f.Severity)+":"), where, plain(f.Message), p.styled(faint, "["+f.Scope()+"]"))
		if f.Remedy != "" {
			p.linef("  hint: %s", plain(f.Remedy))
		}
	}
	_ = p.flush() // there is nowhere left to report a broken stderr
}
