package ci

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/fluxpack/fluxpack/internal/report"
)

// GitHub's runner reads both output streams of a step. It takes a line for a
// command when "::" comes first after white space, or when legacyPrefix is
// anywhere in it. A carriage return ends a line too.
//
// The runner reads the two streams independently, so ::stop-commands:: on stderr
// would not cover stdout, which has to stay the result. Text is escaped instead.
const legacyPrefix = "##["

// .NET compares strings by culture, and then skips marks and invisible characters.
const skipped = `\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f\p{Cf}\p{M}`

var (
	commandRE = regexp.MustCompile(`((?:^|[\r\n])[\p{Z}` + skipped + `]*)(:[` + skipped + `]*:)`)
	legacyRE  = regexp.MustCompile(`(#[` + skipped + `]*#[` + skipped + `]*)\[`)
)

// Defuse returns whole lines of text with a backslash in whatever the runner
// would take for a command.
func Defuse(text string) string {
	return legacyRE.ReplaceAllString(commandRE.ReplaceAllString(text, `$1\$2`), `$1\[`)
}

// Visible escapes what would end a line, drive a terminal or reorder text on the screen.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// HasCommand reports whether the runner would find a command in text.
func HasCommand(text string) bool { return commandRE.MatchString(text) || legacyRE.MatchString(text) }

// DefuseJSON returns the same JSON value, spelt so that it holds no command.
func DefuseJSON(document string) string {
	// Only a string can hold a #, and no line of JSON starts with a colon.
	return legacyRE.ReplaceAllString(document, `$1\u005b`)
}

// DefuseYAML returns manifests unchanged unless they hold a command. Then it puts
// them between two comments that suspend commands, with a token that they cannot contain.
func DefuseYAML(manifests string) string {
	if !HasCommand(manifests) {
		return manifests
	}
	token := sha256.Sum256([]byte(manifests))
	return fmt.Sprintf("# %sstop-commands]%x\n%s\n# %[1]s%[2]x]\n", legacyPrefix, token, strings.TrimSuffix(manifests, "\n"))
}

var (
	dataEscaper     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Mask tells the runner to hide the secret part of each user:password or bare token.
func Mask(log io.Writer, credentials ...string) {
	for _, login := range credentials {
		secrets := []string{login}
		if _, password, ok := strings.Cut(login, ":"); ok {
			secrets = []string{password, base64.StdEncoding.EncodeToString([]byte(login))}
		}
		if strings.TrimSpace(secrets[0]) == "" {
			continue
		}
		for _, secret := range secrets {
			_, _ = fmt.Fprintf(log, "::add-mask::%s\n", dataEscaper.Replace(secret)) // there is nowhere to report a broken log
		}
	}
}

const (
	// maxAnnotations is how many of each severity GitHub shows for a step.
	maxAnnotations = 10
	// maxMessage keeps a message and its remedy within the runner's 4096 characters.
	maxMessage = 2000
)

// Annotate writes problems as annotations. Where GitHub would drop some, the
// last one says how many.
func Annotate(w io.Writer, problems []Problem) error {
	var out strings.Builder
	for _, severity := range []report.Severity{report.SeverityError, report.SeverityWarning} {
		var lines []string
		for _, p := range problems {
			if p.Severity == severity {
				lines = append(lines, annotation(p))
			}
		}
		if shown := maxAnnotations - 1; len(lines) > maxAnnotations {
			lines = append(lines[:shown], fmt.Sprintf("::%s title=fluxpack::%d more %[1]ss are in the log\n", severity, len(lines)-shown))
		}
		out.WriteString(strings.Join(lines, ""))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func annotation(p Problem) string {
	where := ""
	if p.Path != "" && !legacyRE.MatchString(p.Path) {
		where = "file=" + propertyEscaper.Replace(p.Path) + ","
		if p.Line > 0 {
			where += fmt.Sprintf("line=%d,", p.Line)
		}
		if p.Line > 0 && p.Column > 0 {
			where += fmt.Sprintf("col=%d,", p.Column)
		}
	} else {
		p.Path = ""
	}
	// The runner prints the message unescaped, so its lines are defused too.
	message := Visible(clip(p.statement(), maxMessage))
	if p.Remedy != "" {
		message += "\nhint: " + Visible(clip(p.Remedy, maxMessage))
	}
	title := propertyEscaper.Replace(Defuse("fluxpack: " + Visible(p.Scope())))
	return fmt.Sprintf("::%s %stitle=%s::%s\n", p.Severity, where, title, dataEscaper.Replace(Defuse(message)))
}
