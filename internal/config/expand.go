package config

import (
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

var variableRE = regexp.MustCompile(`^\$\{([A-Za-z_][A-Za-z0-9_]*)(:-((?:[^{}]|\{\w+\})*))?\}`)

// expand fills captures and, where the field allows it, variables. It makes
// one pass: a directory named ${TOKEN} in a fetched source must stay that name.
func (d *decoder) expand(text string, f field) (string, error) {
	captures := d.captures
	if f.pattern {
		captures = pattern.Captures{}
		for name, value := range d.captures {
			captures[name] = pattern.Escape(value)
		}
	}
	if f.name && d.lowerNames {
		captures = pattern.Captures{}
		for name, value := range d.captures {
			captures[name] = strings.ToLower(value)
		}
	}
	var out strings.Builder
	var variables []span
	for f.env {
		i := strings.Index(text, "${")
		if i < 0 {
			break
		}
		out.WriteString(pattern.Fill(text[:i], captures))
		if i > 0 && text[i-1] == '$' { // $${ is a literal ${
			out.WriteByte('{')
			text = text[i+2:]
			continue
		}
		m := variableRE.FindStringSubmatch(text[i:])
		if m == nil {
			return "", report.Errorf(report.RuleConfig, report.Place{},
				"%s has a ${ that starts neither ${NAME} nor ${NAME:-default}", f.key).
				Fix("pass the value in an environment variable, or write $${ for a literal ${")
		}
		name, hasDefault, fallback := m[1], m[2] != "", m[3]
		value, isSet := d.env(name)
		switch {
		case value == "" && hasDefault:
			value = pattern.Fill(fallback, captures)
		case !isSet:
			return "", report.Errorf(report.RuleConfig, report.Place{}, "the environment variable %s is not set", name).
				Fix("set it, or give a default: ${%s:-default}", name)
		case f.repository:
			variables = append(variables, span{out.Len(), out.Len() + len(value)})
		}
		out.WriteString(value)
		text = text[i+len(m[0]):]
	}
	return lowerRepository(out.String()+pattern.Fill(text, captures), variables), nil
}

// span is a range of bytes.
type span struct{ start, end int }

var repositoryPathRE = regexp.MustCompile(`^oci://[^/]*/([^:@]*)`)

// lowerRepository puts the parts of url that lie both in spans and in the
// repository's path in lower case. Registries take no other, while CI variables
// spell an owner's name as it was registered.
func lowerRepository(url string, spans []span) string {
	path := repositoryPathRE.FindStringSubmatchIndex(url)
	if path == nil {
		return url
	}
	out := []byte(url)
	for _, s := range spans {
		for i := max(s.start, path[2]); i < min(s.end, path[3]); i++ {
			if 'A' <= out[i] && out[i] <= 'Z' {
				out[i] += 'a' - 'A'
			}
		}
	}
	return string(out)
}
