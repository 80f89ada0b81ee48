package scenario

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A guideStep is one thing that the reader of a page does. docs/development.md gives the conventions, under "Guides".
type guideStep struct {
	// place is PAGE:LINE.
	place string
	kind  stepKind
	// text is the file's content, the diff, the shell's commands or the lines of testscript.
	text string
	file string
	code int
	// output is what the page shows of a command's output. Without it, the output is not compared.
	output []string
}

type stepKind int

const (
	writeFile stepKind = iota
	editFile
	runShell
	runScript
)

var (
	// blockRE matches a comment for the test, or a fenced block with the comment that excuses it.
	blockRE = regexp.MustCompile("(?ms)^ *<!-- test:(.*?)-->|^( *<!-- not run[^\n]*-->\\s*?\n)?( *)```(\\w*)[^\n]*\n(.*?)^ *```")
	// fileNameRE matches the first line of a block that is a file.
	fileNameRE = regexp.MustCompile(`^(#|//) (\S*[./]\S+)\n`)
	exitsRE    = regexp.MustCompile(`(?m)# exits (\d+)$`)
	// progressRE matches the line for a stage, which a terminal erases when the run ends.
	progressRE = regexp.MustCompile(`(?m)^\w+ing(?: for)? \d+ (?:more )?(?:Flux )?\w+\n`)
	continueRE = regexp.MustCompile(`(\\|\||&&)$`)
)

const needsCluster = "# needs a cluster"

// parsePage returns the steps of a page, in order.
func parsePage(name, page string) ([]guideStep, error) {
	var steps []guideStep
	for _, at := range blockRE.FindAllStringSubmatchIndex(page, -1) {
		group := func(n int) string { return page[max(at[2*n], 0):max(at[2*n+1], 0)] }
		script, excuse, indent, language := group(1), group(2), group(3), group(4)
		body := strings.ReplaceAll("\n"+group(5), "\n"+indent, "\n")[1:]
		line := 1 + strings.Count(page[:at[0]], "\n")
		place := fmt.Sprintf("%s:%d", name, line)
		header := fileNameRE.FindStringSubmatch(body)
		switch {
		case script != "":
			steps = append(steps, guideStep{place: place, kind: runScript, text: script})
		case excuse != "":
		case header != nil && language == "diff":
			steps = append(steps, guideStep{place: place, kind: editFile, file: header[2], text: body[len(header[0]):]})
		case header != nil && header[1] == "//":
			steps = append(steps, guideStep{place: place, kind: writeFile, file: header[2], text: body[len(header[0]):]})
		case header != nil:
			steps = append(steps, guideStep{place: place, kind: writeFile, file: header[2], text: body})
		case language == "sh":
			steps = append(steps, parseShell(place, body))
		case language == "console":
			if !strings.HasPrefix(body, "$ ") {
				return nil, fmt.Errorf("%s: a console block must start with a command", place)
			}
			steps = append(steps, parseConsole(name, line+1, body)...)
		}
	}
	return steps, nil
}

// cutCommand takes one command, with the lines that continue it, from the front of lines.
func cutCommand(lines []string) (command string, rest []string) {
	n := 1
	for n < len(lines) && continueRE.MatchString(lines[n-1]) {
		n++
	}
	return strings.Join(lines[:n], "\n"), lines[n:]
}

func exitCode(command string) int {
	m := exitsRE.FindStringSubmatch(command)
	if m == nil {
		return 0
	}
	code, _ := strconv.Atoi(m[1])
	return code
}

// parseShell keeps a block in one piece, so that it may hold loops and here-documents.
func parseShell(place, body string) guideStep {
	s := guideStep{place: place, kind: runShell}
	for lines := splitLines(body); len(lines) > 0; {
		var command string
		if command, lines = cutCommand(lines); !strings.HasSuffix(command, needsCluster) {
			s.text += command + "\n"
			s.code = exitCode(command)
		}
	}
	return s
}

func parseConsole(name string, firstLine int, body string) []guideStep {
	var steps []guideStep
	lines := splitLines(body)
	for end := firstLine + len(lines); len(lines) > 0; {
		s := guideStep{place: fmt.Sprintf("%s:%d", name, end-len(lines)), kind: runShell}
		s.text, lines = cutCommand(lines)
		s.text, s.code = strings.TrimPrefix(s.text, "$ "), exitCode(s.text)
		for len(lines) > 0 && !strings.HasPrefix(lines[0], "$ ") {
			s.output, lines = append(s.output, lines[0]), lines[1:]
		}
		if !strings.HasSuffix(s.text, needsCluster) {
			steps = append(steps, s)
		}
	}
	return steps
}

func splitLines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

// showsOutput reports whether the lines of a page are a command's whole output.
// An ellipsis stands for any part of a line or, on a line of its own, for any number of lines.
func showsOutput(shown []string, output string) bool {
	var expr strings.Builder
	for _, line := range splitLines(strings.TrimRight(strings.Join(shown, "\n"), "\n")) {
		if strings.TrimSpace(line) == "…" {
			expr.WriteString(`(?:.*\n)*`)
		} else {
			expr.WriteString(strings.ReplaceAll(regexp.QuoteMeta(strings.TrimRight(line, " ")), "…", ".*") + ` *\n`)
		}
	}
	return regexp.MustCompile(`\A` + expr.String() + `\z`).MatchString(strings.TrimRight(output, "\n") + "\n")
}

// applyDiff edits a text. In each hunk, the lines that stay or go must occur exactly once.
func applyDiff(text, diff string) (string, error) {
	text = "\n" + text
	for _, hunk := range regexp.MustCompile(`(?m)^@@.*\n`).Split(diff, -1) {
		before, after := "\n", "\n"
		for line := range strings.Lines(hunk) {
			if line == "\n" {
				line = " \n"
			}
			if line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		switch n := strings.Count(text, before); {
		case before == "\n":
			text += after[1:]
		case n == 1:
			text = strings.Replace(text, before, after, 1)
		default:
			return "", fmt.Errorf("the file has these lines %d times:%s", n, before)
		}
	}
	return text[1:], nil
}

func TestGuidesThatAreWrongAreFound(t *testing.T) {
	const output = "shop  pushed  sha256:12ab\nweb   unchanged\n"
	for shown, want := range map[string]bool{
		"shop  pushed  sha256:…\nweb   unchanged": true,
		"…\nweb   unchanged":                      true,
		"shop  pushed  sha256:…":                  false,
		"web   unchanged\n…":                      false,
		"shop  unchanged…\n…":                     false,
	} {
		if showsOutput(splitLines(shown), output) != want {
			t.Errorf("%q: want %t", shown, want)
		}
	}
	for _, diff := range []string{"-c\n+d\n", " a\n+d\n"} {
		if got, err := applyDiff("a\nb\na\n", diff); err == nil {
			t.Errorf("%q applies, and gives %q", diff, got)
		}
	}
	const page = "<!-- not run: why -->\n```sh\nfalse\n```\n\n```console\n$ a |\n  b # exits 2\nsaid\n$ c # needs a cluster\nnever\n```\n"
	steps, err := parsePage("p", page)
	if err != nil || len(steps) != 1 || steps[0].place != "p:7" || steps[0].code != 2 || fmt.Sprint(steps[0].output) != "[said]" {
		t.Errorf("got %+v, %v", steps, err)
	}
}
