package sops

import (
	"regexp"
	"strings"
)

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
