package diff

import (
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/sops"
)

var (
	// harmless is an empty value, a switch, or a variable that is filled elsewhere.
	harmless = regexp.MustCompile(`^["']?(true|false|\$\(\w+\)|\$\{\w+\}|\$[A-Z_]+)?["']?$`)

	lineAssignment = regexp.MustCompile(`([\w./-]+)["']?[ \t]*[:=][ \t]*`)
	// assignment leaves out NAME:VALUE, which is how images and ARNs are written.
	assignment = regexp.MustCompile(`([\w.-]+)(?:[ \t]*=[ \t]*|\\?["'][ \t]*:[ \t]*|:[ \t]+)`)
	spacedFlag = regexp.MustCompile(`\B--?([\w.-]+)(?:[ \t]|\\\n)+`)
	bareFlag   = regexp.MustCompile(`^--?([\w.-]+)$`)
	shellWord  = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|\S)+`)
	userInfo   = regexp.MustCompile(`://([^/\s:@]*:[^/\s@]+(?:@\S*)?)@`)
)

// holdsCredential reports whether v is a scalar that may be a credential.
func holdsCredential(v any) bool {
	switch v := v.(type) {
	case nil, bool, map[string]any, []any:
		return false
	case string:
		return v != ""
	}
	return true
}

// isFlagValue reports whether two arguments are as in [--password, VALUE].
func isFlagValue(first, second any) bool {
	flag, _ := first.(string)
	name := bareFlag.FindStringSubmatch(flag)
	if name == nil || !sops.IsCredentialName(name[1]) {
		return false
	}
	if text, isText := second.(string); isText {
		return !strings.HasPrefix(text, "--") && !harmless.MatchString(text)
	}
	return holdsCredential(second)
}

// assignsCredential reports whether some line of a file's text gives a credential a value.
func assignsCredential(text string) bool {
	for _, m := range lineAssignment.FindAllStringSubmatchIndex(text, -1) {
		if m[1] < len(text) && text[m[1]] != '\n' && text[m[1]] != '\r' && sops.IsCredentialName(text[m[2]:m[3]]) {
			return true
		}
	}
	return false
}

// credentialSpans finds the credentials in command lines, connection strings and URLs.
func credentialSpans(text string) []span {
	var spans []span
	add := func(start int, value string) {
		if !harmless.MatchString(value) {
			spans = append(spans, span{start, start + len(value)})
		}
	}
	for _, m := range userInfo.FindAllStringSubmatchIndex(text, -1) {
		add(m[2], text[m[2]:m[3]]) // a token may stand in the user's place
	}
	for _, m := range spacedFlag.FindAllStringSubmatchIndex(text, -1) {
		if rest := text[m[1]:]; sops.IsCredentialName(text[m[2]:m[3]]) && !strings.HasPrefix(rest, "--") {
			add(m[1], shellWord.FindString(rest))
		}
	}
	for _, m := range assignment.FindAllStringSubmatchIndex(text, -1) {
		name, before, value := text[m[2]:m[3]], text[:m[0]], text[m[1]:]
		if !sops.IsCredentialName(name) {
			continue
		}
		// Only in a command line does a space end the value.
		inCommand := strings.ContainsAny(before, " \t\n") && (name[0] == '-' || name == strings.ToUpper(name))
		if inCommand || strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
			value = shellWord.FindString(value)
		}
		add(m[1], value)
	}
	return spans
}
