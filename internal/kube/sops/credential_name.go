package sops

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/memo"
)

var (
	// credentialStems has a part of every credential's name. Looking for them is much cheaper than a regular expression.
	credentialStems = []string{"pass", "pwd", "token", "secret", "key", "credential", "authorization"}

	// productName is 1Password at the start of a name, where it is a product and not a password.
	productName = memo.Regexp(`(?i)^(one|1)password`)

	separators   = strings.NewReplacer("-", "_", ".", "_")
	wordBoundary = memo.Regexp(`([a-z0-9])([A-Z])|([a-zA-Z])([0-9])`)
	// credentialWord finds a credential among words that are each written _so_. It returns those before and those after it.
	credentialWord = memo.Regexp(`^(.*)_(?:[a-z]*passwords?|passwd|passphrases?|tokens?|secrets?|credentials?|authorization|` +
		`(?:api|access|private|secret|encryption|signing|master|license)_?keys?|(?:db|admin|root|user|smtp)_(?:pass|pwd))(_.*)$`)
	// A word before a credential can make it a reference or an amount, as in imagePullSecrets and maxTokens.
	referringWord = memo.Regexp(`_(existing|pull|external|sealed|tls|ssl|cert|certificate|max|min|num|allow|use|enable|disable|require)(_|$)`)
	// A word after it can make it a setting, as in TOKEN_URL and passwordMinLength.
	describingWord = memo.Regexp(`_(name|namespace|ref|key|id|file|filename|path|dir|url|uri|endpoint|host|port|type|kind|mode|method|` +
		`ttl|timeout|interval|duration|lifetime|lifespan|expiry|expiration|expire|age|second|minute|hour|day|length|size|limit|count|` +
		`enabled|disabled|required|policy|store|provider|class|template|selector|label|annotation|mount|volume|source|from|engine|backend|` +
		`manager|controller|operator|server|service|issuer|audience|header|field|claim|prefix|format|algorithm|version|rotation|reset|` +
		`login|auth|config|setting|command|sh|py)s?_`)
)

// IsCredentialName reports whether the name of a field, variable or flag says that its value is secret, or that it is a
// collection of secrets. Any word of the name counts, as in DB_PASSWORD_PROD, unless another makes it a reference or a setting.
func IsCredentialName(name string) bool {
	if !MayNameCredential(name) {
		return false
	}
	name = productName().ReplaceAllString(name, "op")
	if credentialName().MatchString(name) {
		return !referenceName().MatchString(name)
	}
	// The prefix of an annotation names its tool, not its value.
	name = name[strings.LastIndexByte(name, '/')+1:]
	words := strings.ToLower(wordBoundary().ReplaceAllString(name, "${1}${3}_${2}${4}"))
	m := credentialWord().FindStringSubmatch("_" + separators.Replace(words) + "_")
	return m != nil && !referringWord().MatchString(m[1]) && !describingWord().MatchString(m[2])
}

// MayNameCredential is false for a text in which no word is the name of a credential.
func MayNameCredential(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(credentialStems, func(stem string) bool { return strings.Contains(lower, stem) })
}
