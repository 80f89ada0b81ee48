package manifest

import "strings"

// IsPrivateKey reports whether text, which was given as a public key, holds an
// age identity or a PEM private key. Lower case counts only at the start: a KMS
// alias may well be named age-secret-key-wrap.
func IsPrivateKey(text string) bool {
	return strings.Contains(text, "AGE-SECRET-KEY-") || strings.Contains(text, "AGE-PLUGIN-") || strings.Contains(text, "PRIVATE KEY") ||
		strings.HasPrefix(strings.ToLower(strings.TrimSpace(text)), "age-secret-key-")
}
