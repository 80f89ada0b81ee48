package sops

import (
	"strings"

	"github.com/fluxpack/fluxpack/internal/memo"
)

// isReadable reports whether text, as the value of that key of a Secret, would give a secret away.
func isReadable(key, text string) bool {
	return !isCiphertext(text) && !isVariable(text) && !isHarmless(key, text)
}

var (
	trivialRE = memo.Regexp(`^(?i:|true|false|null|\{\s*\}|\[\s*\])$`)
	// referenceRE matches the address of a secret in a store, as 1Password, Bank-Vaults, vals and Argo CD's Vault plugin write it.
	referenceRE = memo.Regexp(`^(op://[^/\n]+/[^\n]+|(>>)?(vault|bao):(login|v\d+:\S+|[\w./-]*[/#]\S+)|ref\+[a-z0-9]+://[^\s@]+|<path:[^\s>]+>)$`)
)

// isHarmless reports whether text holds no secret although it can be read.
func isHarmless(key, text string) bool {
	text = unquoted(text)
	return trivialRE().MatchString(text) || referenceRE().MatchString(text) || isPublicKeys(text) || isTemplate(key, text)
}

// unquoted drops the space and the quotes around a value, which a dotenv file may have.
func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}

const publicLabel = `((TRUSTED )?CERTIFICATE( REQUEST)?|X509 CRL|(RSA )?PUBLIC KEY|PGP PUBLIC KEY BLOCK)`

var (
	// publicKeyRE matches a PEM or PGP block, a line of authorized_keys or known_hosts, or an age recipient.
	publicKeyRE = memo.Regexp(`(?m)-----BEGIN ` + publicLabel + `-----([^-]|-[^-])*-----END ` + publicLabel + `-----|` +
		`^(@[a-z-]+ )?(\S+ )?(ssh|ecdsa|sk)-[\w@.-]+ AAAA[\w+/=]+( .*)?$|^age1[a-z0-9]{58}$`)
	commentLineRE = memo.Regexp(`(?m)^#.*$`)
)

// isPublicKeys reports whether text is certificates or public keys, with nothing but comments between them.
func isPublicKeys(text string) bool {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	rest := publicKeyRE().ReplaceAllLiteralString(text, "")
	return rest != text && strings.TrimSpace(commentLineRE().ReplaceAllLiteralString(rest, "")) == ""
}

// blank stands for a variable or a template's action that holds no secret.
const blank = "\x00"

var (
	// Flux reads $$ as a dollar sign.
	withoutEscapes = strings.NewReplacer("$$", " ", blank, " ")
	// variableRE allows a string operation, and a default that is empty or is itself a variable.
	variableRE = memo.Regexp(`\$\{[A-Za-z_]\w*(:?[-=]\x00*|(?:[#%^,/]|:\d)[^${}]*)?\}`)
	literalRE  = memo.Regexp(`\$\{|[\pL\pN]\x00|\x00[\pL\pN]`)
)

// isVariable reports whether s holds a ${var}, and no variable in it has a literal default or touches a letter or digit.
func isVariable(s string) bool { return isAroundBlanks(withoutVariables(withoutEscapes.Replace(s))) }

// maxNesting is for variables in the defaults of others. Each level takes a pass over the text, and what lies deeper
// counts as readable.
const maxNesting = 32

func withoutVariables(s string) string {
	for level := 0; level < maxNesting && variableRE().MatchString(s); level++ {
		s = variableRE().ReplaceAllLiteralString(s, blank)
	}
	return s
}

func isAroundBlanks(s string) bool { return strings.Contains(s, blank) && !literalRE().MatchString(s) }

var (
	actionRE = memo.Regexp(`\{\{[^{}]*\}\}`)
	// actionTextRE finds the text that an action prints by itself, as in {{ "x" | b64enc }} and {{ .p | default "x" }}.
	actionTextRE = memo.Regexp("(?:^\\{\\{-?|\\bdefault|\\bb64enc|\\bquote)[ (]*(?:\"([^\"]+)\"|'([^']+)'|`([^`]+)`)")
	actionNameRE = memo.Regexp(`\.([\w.]+)`)
	defaultRE    = memo.Regexp(`\$\{([A-Za-z_]\w*):?[-=]([^${}\x00]+)\}`)
)

// isTemplate reports whether text gets its secrets from {{ actions }} or variables. Unlike isVariable it allows a
// default that is a mere setting, and it searches the rest of the text for a credential.
func isTemplate(key, text string) bool {
	rest := actionRE().ReplaceAllStringFunc(withoutEscapes.Replace(text), func(action string) string {
		for _, m := range actionTextRE().FindAllStringSubmatch(action, -1) {
			if !isSetting(key, actionNameRE().FindString(action), m[1]+m[2]+m[3]) {
				return action
			}
		}
		return blank
	})
	rest = withoutVariables(defaultRE().ReplaceAllStringFunc(rest, func(variable string) string {
		if m := defaultRE().FindStringSubmatch(variable); isSetting(key, m[1], m[2]) {
			return blank
		}
		return variable
	}))
	return isAroundBlanks(rest) && !strings.Contains(rest, "{{") && !spellsCredential(key, rest)
}

var (
	quantityRE    = memo.Regexp(`^\d{1,5}(ms|[smhd]|[KMG]i?)?$`)
	wordRE        = memo.Regexp(`^[\w.:-]+$`)
	settingNameRE = memo.Regexp(`(?i)(host|server|port|user|name|db|database|region|namespace|domain|env|environment|` +
		`level|mode|scheme|protocol|bucket|tz|zone)$`)
)

// isSetting reports whether the default of a variable in that key of a Secret is no secret, as a port or a host is not.
func isSetting(key, variable, value string) bool {
	if trivialRE().MatchString(value) {
		return true
	}
	if namesCredential(key) || namesCredential(variable) {
		return false
	}
	return quantityRE().MatchString(value) || settingNameRE().MatchString(variable) && wordRE().MatchString(value)
}
