package diff

import (
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// blank is a variable or a template's field, which is filled elsewhere. One with a default or a literal is not.
const blank = `\$\(\w+\)|\$\{\w+\}|\{\{-? *\.[\w.]+(?: *\| *\w+)* *-?\}\}`

var (
	// harmless is an empty value, a switch, or a blank.
	harmless = memo.Regexp(`^(?:(?:Bearer|Basic|Token) )?(?:true|false|\(masked\)|\{\}|\[\]|` + blank + `)?$`)
	// shellVariable is a blank only within a command.
	shellVariable = memo.Regexp(`^(?:Bearer )?\$[A-Z_]+$`)
	blankPassword = memo.Regexp(`^[^:]*:(?:` + blank + `)$`)

	spacedFlag = memo.Regexp(`\B--?([\w.-]+)(?:[ \t]|\\\n)+`)
	bareFlag   = memo.Regexp(`^--?([\w.-]+)$`)
	shellWord  = memo.Regexp(`^(?s:"(?:[^"\\]|\\.)*"|'[^']*'|\{\{[^{}]*\}\}|\\.|\S)+`)
	xmlElement = memo.Regexp(`<([\w.-]+)(?: [^<>]*)?>(<!\[CDATA\[(?s:.*?)\]\]>|[^<]+)</`)
	// proseAfterBearer is what follows the word in a sentence.
	proseAfterBearer = memo.Regexp(`^(?i:tokens?|auth[a-z]*)\W*$`)
)

// shape is a kind of secret that needs no name to be recognised. The pattern's group is the secret.
type shape struct {
	// marks has text of which each match holds one, so that most strings need no search.
	marks   []string
	pattern func() *regexp.Regexp
}

var shapes = []shape{
	// The user is hidden with the password, since a token may stand in its place.
	{[]string{"@"}, memo.Regexp(`://([^/\s:@]*:[^/\s@]+(?:@[^\s"]*)?)@`)},
	{[]string{"@"}, memo.Regexp(`(?i:https?)://([^/\s:@"?#]+):?@`)},
	// The address of a MySQL database, as in user:password@tcp(host)/name.
	{[]string{"@tcp", "@unix(", "@cloudsql(", "@(", "@/"}, memo.Regexp(`([\w.-]+:[^\s"]+?)@(?:(?:tcp[46]?|unix|cloudsql)?\(|/)`)},
	{[]string{"Bearer "}, memo.Regexp(`\bBearer +(\{\{[^{}]*\}\}|[^\s"'\\]+)`)},
	{[]string{"ENC["}, memo.Regexp(`(ENC\[[^\]]*\]?)`)},
	{[]string{"AGE-SECRET-KEY"}, memo.Regexp(`(AGE-SECRET-KEY\S*)`)},
	{[]string{"-----BEGIN "}, memo.Regexp(`(?s)(-----BEGIN [A-Z0-9 ]*(?:PRIVATE KEY|AGE ENCRYPTED FILE|PGP MESSAGE).*?(?:-----END [A-Z0-9 ]+-----|$))`)},
	// The tokens of GitHub, GitLab, Slack and Stripe, and JSON Web Tokens.
	{
		[]string{"gh", "github_pat_", "glpat-", "xox", "k_live_", "eyJ"},
		memo.Regexp(`\b((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[rs]k_live_)[\w-]{16,}|eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+)`),
	},
}

func (s shape) mayBeIn(text string) bool {
	for _, mark := range s.marks {
		if strings.Contains(text, mark) {
			return true
		}
	}
	return false
}

// holdsCredential reports whether v is a scalar that may be a credential.
func holdsCredential(v any) bool {
	switch v := v.(type) {
	case nil, bool, map[string]any, []any:
		return false
	case string:
		return !harmless().MatchString(v)
	}
	return true
}

// isFlagValue reports whether two arguments are as in [--password, VALUE].
func isFlagValue(first, second any) bool {
	flag, _ := first.(string)
	name := bareFlag().FindStringSubmatch(flag)
	if name == nil || !sops.IsCredentialName(name[1]) {
		return false
	}
	if text, isText := second.(string); isText {
		return !strings.HasPrefix(text, "--") && !isHarmless(text)
	}
	return holdsCredential(second)
}

// isHarmless reports whether a value within a text, quoted or not, gives nothing away.
func isHarmless(value string) bool {
	value = strings.Trim(value, "\"'\\ \t\r")
	return harmless().MatchString(value) || shellVariable().MatchString(value)
}

// credentialSpans finds the credentials in files, command lines, connection strings and URLs. It takes linear time.
func credentialSpans(text string) []span {
	found := &finder{text: text}
	for _, s := range shapes {
		if !s.mayBeIn(text) {
			continue
		}
		for _, m := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			if value := text[m[2]:m[3]]; !blankPassword().MatchString(value) && !proseAfterBearer().MatchString(value) {
				found.hide(m[2], m[3])
			}
		}
	}
	if sops.MayNameCredential(text) {
		found.flags()
		found.elements()
		found.assignments()
	}
	return found.spans
}

// finder gathers the credentials of one text.
type finder struct {
	text  string
	spans []span
}

func (f *finder) hide(start, end int) {
	if !isHarmless(f.text[start:end]) {
		f.spans = append(f.spans, span{start, end})
	}
}

// flags finds each --password VALUE.
func (f *finder) flags() {
	done := 0
	for _, m := range spacedFlag().FindAllStringSubmatchIndex(f.text, -1) {
		if rest := f.text[m[1]:]; m[1] >= done && sops.IsCredentialName(f.text[m[2]:m[3]]) && !strings.HasPrefix(rest, "--") {
			done = m[1] + len(shellWord().FindString(rest))
			f.hide(m[1], done)
		}
	}
}

// elements finds each <password>VALUE</password>.
func (f *finder) elements() {
	// The search for the end of a CDATA section that has none would go through the rest of the text, once for each.
	text, closed := f.text, max(0, strings.LastIndex(f.text, "]]></"))
	if strings.Contains(text[closed:], "<![") {
		text = text[:closed] + strings.ReplaceAll(text[closed:], "<![", "<!(")
	}
	for _, m := range xmlElement().FindAllStringSubmatchIndex(text, -1) {
		if sops.IsCredentialName(f.text[m[2]:m[3]]) {
			f.hide(m[4], m[5])
		}
	}
}
