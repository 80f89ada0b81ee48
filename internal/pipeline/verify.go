package pipeline

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Verify checks the signature of a published artifact against policy.
func Verify(ctx context.Context, client *registry.Client, ref ociref.Ref, policy *sign.Policy) *report.Report {
	rep, entry := report.New(), entryFor(ref)
	rep.Artifacts = append(rep.Artifacts, entry)
	// The digest is computed from the manifest's bytes, not taken from a header.
	m, err := client.Manifest(ctx, ref)
	if rep.Fail(err) {
		return rep
	}
	ref = ref.WithDigest(m.Digest)
	entry.Digest, entry.URL = m.Digest, ref.URL()
	got, err := policy.Verify(ctx, client, ref)
	if rep.Fail(err) {
		return rep
	}
	rep.Add(entry.Name, got.Warnings...)
	entry.Status, entry.Verification = report.Verified, &report.Verification{Formats: got.Formats}
	if id := got.Identity; id != nil {
		entry.Verification.Issuer, entry.Verification.Subject = id.Issuer, id.Subject
	}
	return rep
}
