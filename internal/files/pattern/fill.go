package pattern

import (
	"regexp"
	"strings"
)

// Captures maps each {name} of a pattern to the text it matched.
type Captures = map[string]string

// special lists what Escape guards. It covers gitignore syntax too, since
// captures also fill ignore rules.
const special = `\*{}?[]!#`

var nameRE = regexp.MustCompile(`^\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// NameAt returns the name of the {name} that starts at text[i], or "".
func NameAt(text string, i int) string {
	if text[i] != '{' || i > 0 && (text[i-1] == '$' || text[i-1] == '\\') {
		return ""
	}
	if m := nameRE.FindStringSubmatch(text[i:]); m != nil {
		return m[1]
	}
	return ""
}

// NamesIn returns the name of every {name} in text.
func NamesIn(text string) []string {
	var names []string
	for i := range len(text) {
		if name := NameAt(text, i); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Fill replaces each {name} that has a capture and leaves the others alone.
// What it puts in is not read again.
func Fill(text string, captures Captures) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		name := NameAt(text, i)
		if value, ok := captures[name]; ok {
			out.WriteString(value)
			i += len(name) + 1
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// Escape returns a pattern that matches name and nothing else.
func Escape(name string) string {
	var out strings.Builder
	for i := range len(name) {
		if strings.IndexByte(special, name[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(name[i])
	}
	return out.String()
}
