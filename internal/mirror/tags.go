package mirror

import "regexp"

var (
	contentTagRE   = regexp.MustCompile(`^content-[0-9a-f]{16}$`)
	legacyTagRE    = regexp.MustCompile(`^sha256-([0-9a-f]{64})\.(sig|att|sbom)$`)
	referrersTagRE = regexp.MustCompile(`^sha256-[0-9a-f]{64}$`)
)

// IsInternalTag reports whether tag is a content tag, or one that holds
// signatures, attestations or an index of referrers.
func IsInternalTag(tag string) bool {
	return contentTagRE.MatchString(tag) || legacyTagRE.MatchString(tag) || referrersTagRE.MatchString(tag)
}
