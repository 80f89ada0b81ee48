package sops

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/memo"
)

var (
	credentialName = memo.Regexp(`(?i:password|passwd|passphrase|token|secret|secret[_-]?key[_-]?base|` +
		`(api|access|private|secret|encryption|signing|master|license)[_-]?key|[_.-](pass|pwd))$|[a-z](Pass|Pwd)$`)
	// referenceName is a credentialName whose value, by convention, names a Secret or one of its keys.
	referenceName = memo.Regexp(`(?i)(existing\w*|image[_-]?pull|tls|ssl|cert|certificate|password|credentials|/.*)[_-]?secret([_-]?key)?$`)

	// vagueName says too little in any other object, but enough in a Secret.
	vagueName = memo.Regexp(`(?i)[_.-](key|auth|authorization|pin|pw|credentials?)$`)
	// aboutName is of a value that only says something about a credential, as TOKEN_URL does.
	aboutName = memo.Regexp(`(?i)(url|uri|endpoint|host|port|file|path|name|ttl)$`)
)

// maxName is the length of the longest key of a Secret. A longer name is not taken apart word by word.
const maxName = 253

// namesCredential is IsCredentialName for a name within a Secret. There, vaguer words count too, as in DB_PASS_PROD.
func namesCredential(name string) bool {
	if aboutName().MatchString(name) {
		return false
	}
	if len(name) > maxName {
		return MayNameCredential(name)
	}
	for name = "_" + name; name != ""; name = name[:strings.LastIndexAny(name, "_.-")] {
		if credentialName().MatchString(name) && !referenceName().MatchString(name) || vagueName().MatchString(name) {
			return true
		}
	}
	return false
}

const assigns = `([\w.-]+)["']?[ \t]*[:=][ \t]*["']?`

var (
	assignsTextRE = memo.Regexp(assigns + `[^\s"'\x00{\[|>/]`)
	// bareSecretRE matches the password in an address, and a word that is alone on its line.
	bareSecretRE = memo.Regexp(`(?m):[^\x00\s@/:]+@|^[ \t]*[\pL\pN][\w+/=-]*\s*$`)
	authSchemeRE = memo.Regexp(`^(Bearer|Basic|Token) `)
	letterRE     = memo.Regexp(`[\pL\pN]`)
)

// spellsCredential reports whether what is left of a value around its blanks holds a credential.
func spellsCredential(key, rest string) bool {
	rest = authSchemeRE().ReplaceAllLiteralString(rest, "")
	if isOneCredential(key, rest) && letterRE().MatchString(rest) || bareSecretRE().MatchString(rest) {
		return true
	}
	return slices.ContainsFunc(assignsTextRE().FindAllStringSubmatch(rest, -1), func(m []string) bool { return namesCredential(m[1]) })
}

// isOneCredential reports whether a value is a credential as a whole, and not a file or an address that holds one.
func isOneCredential(key, rest string) bool {
	return namesCredential(key) && !strings.ContainsAny(rest, ":=")
}

var (
	assignsVariableRE = memo.Regexp(assigns + `\$\{(\w+)`)
	addressVariableRE = memo.Regexp(`:\$\{(\w+)[^{}]*\}@`)
	anyVariableRE     = memo.Regexp(`\$\{[^{}]*\}`)
)

// ReadableVariables returns the variables that put a password into that key of a Secret, and whose value gives it away.
// text is the key's value as it is written. A variable holds a password if its name, the key or its place says so.
func (g *Guard) ReadableVariables(key, text string, values map[string]string) []string {
	isPassword := map[string]bool{}
	for _, m := range assignsVariableRE().FindAllStringSubmatch(text, -1) {
		isPassword[m[2]] = isPassword[m[2]] || namesCredential(m[1])
	}
	for _, m := range addressVariableRE().FindAllStringSubmatch(text, -1) {
		isPassword[m[1]] = true
	}
	all := isOneCredential(key, anyVariableRE().ReplaceAllLiteralString(text, blank))
	return slices.DeleteFunc(flux.VariablesIn(text), func(name string) bool {
		matters := all || isPassword[name] || namesCredential(name) || addressRE().MatchString(values[name])
		return !matters || !g.exposes(key, values[name])
	})
}

// addressRE matches a URL with a password.
var addressRE = memo.Regexp(`://[^/\s:@]*:[^/\s@$]+@`)

// HasURLPassword reports whether text holds a URL with a password. A variable in the password's place is none.
func HasURLPassword(text string) bool { return addressRE().MatchString(text) }
