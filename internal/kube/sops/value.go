package sops

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// A value is a scalar that is not empty.
type value struct {
	path []string // the keys that lead to it; lists add none, as in SOPS
	text string
	line int
}

func (v value) name() string { return strings.Join(v.path, ".") }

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

var (
	// An IV is 32 bytes and a tag is 16.
	ciphertextRE = regexp.MustCompile(`^ENC\[AES256_GCM,data:[A-Za-z0-9+/]+={0,2},iv:[A-Za-z0-9+/]{43}=,tag:[A-Za-z0-9+/]{22}==,type:[a-z]+\]$`)

	// isVariable writes NUL for each variable that it has accepted. One may have
	// a string operation, or a default that is empty or is itself a variable.
	variableRE = regexp.MustCompile(`\$\{[A-Za-z_]\w*(:?[-=]\x00*|(?:[#%^,/]|:\d)[^${}]*)?\}`)
	literalRE  = regexp.MustCompile(`\$\{|[\pL\pN]\x00|\x00[\pL\pN]`)
)

func isCiphertext(s string) bool { return ciphertextRE.MatchString(s) }

// isVariable reports whether s holds a ${var}, and no variable in it has a
// literal default or touches a letter or digit. Flux reads $$ as a dollar sign.
func isVariable(s string) bool {
	s = strings.NewReplacer("$$", " ", "\x00", " ").Replace(s)
	for variableRE.MatchString(s) {
		s = variableRE.ReplaceAllLiteralString(s, "\x00")
	}
	return strings.Contains(s, "\x00") && !literalRE.MatchString(s)
}

// isReadable reports whether s, as the value of a Secret, would give one away.
func isReadable(s string) bool {
	return strings.TrimSpace(s) != "" && !isCiphertext(s) && !isVariable(s)
}
