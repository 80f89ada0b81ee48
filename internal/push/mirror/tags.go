package mirror

import (
	"regexp"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

var (
	legacyTagRE    = regexp.MustCompile(`^sha256-([0-9a-f]{64})\.(sig|att|sbom)$`)
	referrersTagRE = regexp.MustCompile(`^sha256-[0-9a-f]{64}$`)
)

// IsInternalTag reports whether tag is a content tag, or one that holds
// signatures, attestations or an index of referrers.
func IsInternalTag(tag string) bool {
	return ociref.IsContentTag(tag) || legacyTagRE.MatchString(tag) || referrersTagRE.MatchString(tag)
}

// checkInternalTag refuses to move an internal tag, which holds the digest held or
// "", and to give a new one to an artifact that it does not belong to.
func checkInternalTag(address, tag, held string, a Artifact) error {
	kind := "a content tag, which must never move"
	if !ociref.IsContentTag(tag) {
		kind = "a tag for signatures, which must not be lost"
	}
	switch {
	case !IsInternalTag(tag), held == a.Digest:
		return nil
	case held != "":
		return report.Errorf(report.RuleCopy, report.Place{}, "%s holds %s, and is %s", address, held, kind).Fix("give the destination another tag")
	case tag != a.Ref.Tag && tag != a.Annotations[pack.ContentTagAnnotation]:
		return report.Errorf(report.RuleCopy, report.Place{}, "%s is not this artifact's, and has the form of %s", address, kind).Fix("give the destination another tag")
	}
	return nil
}
