package sops

import (
	"bytes"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// In lower case the prefix alone proves nothing: a KMS alias may well be age-secret-key-wrap.
var privateKeyRE = memo.Regexp(`AGE-SECRET-KEY-|AGE-PLUGIN-|(?i:PRIVATE KEY|^\s*age-(secret-key|plugin)-|age-(secret-key|plugin)-([a-z0-9]+-)*1[a-z0-9]{16})`)

// IsPrivateKey reports whether text, which was given as a public key, holds an
// age identity or a PEM private key.
func IsPrivateKey(text string) bool { return privateKeyRE().MatchString(text) }

var (
	// A key in JSON or in a quoted string has \n for its line breaks.
	privateBlockRE = memo.Regexp(`-----BEGIN ([A-Z0-9 ]*)PRIVATE KEY(?: BLOCK)?-----((?:[^-]|-[^-])*)-----END [A-Z0-9 ]*PRIVATE KEY`)
	keyBodyRE      = memo.Regexp(`[A-Za-z0-9+/]{20}`)

	serviceAccountRE = memo.Regexp(`type\\?"\s*:\s*\\?"service_account`)

	kubeconfigRE = memo.Regexp(`kind"?:\s*"?Config\b|current-context"?:|\bcontexts"?:`)
	// kubeUserRE captures a credential of a user, and does not look past the end of the YAML document.
	kubeUserRE = memo.Regexp(`(?m)\busers"?:(?:[^\n]|\n[^-]|\n-[^-])*?\buser"?:(?:[^\n]|\n[^-]|\n-[^-])*?[\s{,]"?` +
		`(?:client-key-data|token|password|(?:id|access|refresh)-token|client-secret)"?:[ \t]*["']?([\w+/=.:~-]{6,})["']?[ \t\r]*(?:[,}#]|$)`)
	placeholderRE = memo.Regexp(`\.\.\.|…|REDACTED|OMITTED|^[A-Z_-]+$`)

	// encodedRE matches the base64 of a text that starts as PEM, a kubeconfig or a service account's JSON does.
	encodedRE       = memo.Regexp(`(` + strings.Join(encodedPrefixes, "|") + `)[A-Za-z0-9+/]+=*`)
	encodedPrefixes = []string{"LS0tLS1CRUdJ", "YXBpVmVyc2lv", "ewogICJ0eXBl", "eyJ0eXBl"}
)

// A privateKey is one that a text holds.
type privateKey struct {
	// what names it within a sentence.
	what   string
	offset int
}

// privateKeys reports the first private key of a file, but for those that are reported as the value of a Secret.
func (s scope) privateKeys(data []byte) {
	keys := privateKeysIn(data)
	if len(keys) == 0 {
		return
	}
	isReported := map[int]bool{}
	for _, r := range s.found.lines {
		for line := r.first; line <= r.last; line++ {
			isReported[line] = true
		}
	}
	line, counted := 1, 0
	for _, key := range keys {
		if key.offset < counted { // the keys of each form are in order
			line, counted = 1, 0
		}
		line, counted = line+bytes.Count(data[counted:key.offset], []byte("\n")), key.offset
		if isReported[line] {
			continue
		}
		s.add(report.Findingf(s.PrivateKeyFails, report.RulePrivateKey, s.place(line), "the file holds %s", key.what).
			Fix("leave the file out with `ignore`, or move the key to an encrypted Secret; replace it if it was ever published"))
		return
	}
}

func privateKeysIn(data []byte) []privateKey {
	keys := writtenKeys(data)
	if !slices.ContainsFunc(encodedPrefixes, func(prefix string) bool { return bytes.Contains(data, []byte(prefix)) }) {
		return keys
	}
	for _, at := range encodedRE().FindAllIndex(data, -1) {
		if inner := writtenKeys(decoded(string(data[at[0]:at[1]]))); len(inner) > 0 {
			keys = append(keys, privateKey{inner[0].what + ", in base64", at[0]})
		}
	}
	return keys
}

// writtenKeys passes over the examples that manuals and CRDs have, whose body is cut short or is a placeholder.
func writtenKeys(data []byte) []privateKey {
	var keys []privateKey
	if bytes.Contains(data, []byte("users")) && bytes.Contains(data, []byte("clusters")) && kubeconfigRE().Match(data) {
		for _, m := range kubeUserRE().FindAllSubmatchIndex(data, -1) {
			if !placeholderRE().Match(data[m[2]:m[3]]) {
				keys = append(keys, privateKey{"a kubeconfig with a credential", m[2]})
			}
		}
	}
	if !bytes.Contains(data, []byte("PRIVATE KEY")) {
		return keys
	}
	isServiceAccount := serviceAccountRE().Match(data)
	for _, m := range privateBlockRE().FindAllSubmatchIndex(data, -1) {
		label, body := string(data[m[2]:m[3]]), data[m[4]:m[5]]
		start := string(keyBodyRE().Find(body))
		switch {
		case start == strings.ToUpper(start) || start == strings.ToLower(start) || placeholderRE().Match(body):
		case label == "PGP ":
			keys = append(keys, privateKey{"a private PGP key", m[0]})
		case isServiceAccount:
			keys = append(keys, privateKey{"the key of a service account", m[0]})
		default:
			keys = append(keys, privateKey{"a private key", m[0]})
		}
	}
	return keys
}
