package yamldoc

import (
	"errors"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

func TestDamage(t *testing.T) {
	// Each of these is at home in a string, and must not take the blame.
	const innocent = "text: |\n  all:\n  \tcc\u00a0a\\/b\n  ```\n"
	for text, want := range map[string]string{
		innocent:                            "",
		innocent + "a: [":                   "",
		"{\n\t\"a\": [\n}":                  "",
		innocent + "a:\n\tb: 1\n\tc: 2\n":   "line 6: the line is indented with a tab",
		innocent + "a:\u00a01\nb: 2\n":      "line 5: the line has a no-break space",
		"```yaml\na: 1\n```\n":              "line 1: this is a Markdown code fence",
		"a: 1\n# caf\xe9\n":                 "line 2: the line is not UTF-8",
		"a: 1\nb: \x1b[32m2\n":              "line 2: the line holds a control character",
		"\ufeffa: 1\n\ufeff---\nb: 2\n":     "line 2: the line starts with a byte order mark",
		"\xff\xfe\x00\x00a\x00\x00\x00":     "line 1: the file is UTF-32",
		"\xff\xfea\x00:":                    "line 1: its UTF-16 text ends in half a character",
		"{\n\t\"a\": \"b\\/c\"\n}":          "line 2: the line has JSON's escape",
		"{\n\t\"a\": \"\\ud83d\\ude00\"\n}": "line 2: the line has a JSON surrogate pair",
	} {
		fault, _ := errors.AsType[*Fault](NewParser(limit.Limits{}).Parse([]byte(text)).Err())
		named := fault != nil && !fault.Vague
		if named != (want != "") || named && !strings.HasPrefix(fault.Error(), "invalid YAML: "+want) {
			t.Errorf("%q: got %v, want %q", text, fault, want)
		}
	}
}
