package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/fluxpack/fluxpack/internal/ci"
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

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
