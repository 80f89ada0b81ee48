package sops

import "regexp"

// In lower case the prefix alone proves nothing: a KMS alias may well be age-secret-key-wrap.
var privateKeyRE = regexp.MustCompile(`AGE-SECRET-KEY-|AGE-PLUGIN-|(?i:PRIVATE KEY|^\s*age-(secret-key|plugin)-|age-(secret-key|plugin)-([a-z0-9]+-)*1[a-z0-9]{16})`)

// IsPrivateKey reports whether text, which was given as a public key, holds an
// age identity or a PEM private key.
func IsPrivateKey(text string) bool { return privateKeyRE.MatchString(text) }
