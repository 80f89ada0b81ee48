package sops

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// A value is a scalar that is not empty.
type value struct {
	path []string // the keys that lead to it; lists add none, as in SOPS
	text string
	line int
}

// keyRE matches the keys of Secrets and of annotations.
var keyRE = memo.Regexp(`^[\w./-]+$`)

// name leaves out what is no key, and all below it: a line that lacks its separator has the secret there.
func (v value) name() string {
	switch bad := slices.IndexFunc(v.path, func(key string) bool { return !keyRE().MatchString(key) }); {
	case len(v.path) == 0 || bad == 0:
		return "a value"
	case bad > 0:
		return "a value of " + strings.Join(v.path[:bad], ".")
	}
	return strings.Join(v.path, ".")
}

// values returns the scalars at and below n. Merged values that a key overrides are among them: they ship all the same.
func values(n *yaml.Node, path ...string) []value {
	if text := yamldoc.Scalar(n); text != "" {
		return []value{{path, text, n.Line}}
	}
	var all []value
	for _, item := range yamldoc.Items(n) {
		all = append(all, values(item, path...)...)
	}
	for _, e := range yamldoc.WrittenEntries(n) {
		all = append(all, values(e.Value, append(slices.Clip(path), e.Key.Value)...)...)
	}
	return all
}

// An IV is 32 bytes and a tag is 16.
var ciphertextRE = memo.Regexp(`^ENC\[AES256_GCM,data:[A-Za-z0-9+/]+={0,2},iv:[A-Za-z0-9+/]{43}=,tag:[A-Za-z0-9+/]{22}==,type:[a-z]+\]$`)

func isCiphertext(s string) bool { return ciphertextRE().MatchString(s) }

// isSecretValue reports whether a path in a Secret leads to one of its values.
func isSecretValue(path []string) bool { return len(path) > 1 && slices.Contains(ValueFields, path[0]) }

// assignment reads KEY=VALUE, as a generator does. Where what comes before the = is no key, the whole text is the
// value: it may be a line of YAML, or the end of a value of several lines.
func assignment(text string, line int) value {
	key, content, _ := strings.Cut(text, "=")
	if !isCiphertext(content) && (!keyRE().MatchString(key) || content == "=") {
		return value{nil, text, line}
	}
	return value{[]string{key}, content, line}
}
