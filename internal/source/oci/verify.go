package oci

import (
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// verify holds the manifest at ref, a digest, against the source's policy. It
// asks the registry in every run, so that a withdrawn signature is noticed.
// Offline, the last verdict on this digest under this policy stands in.
func (d *Driver) verify(ctx context.Context, ref ociref.Ref) error {
	if d.policy == nil {
		return nil
	}
	record := "verified " + ref.URL() + " " + d.policy.Fingerprint()
	if d.env.Offline {
		if passed, _ := cache.Recall[bool](d.env.Cache, record); passed {
			return nil
		}
		return report.Errorf(report.RuleOffline, d.spec.Of("verify"),
			"%s has not passed this verification, and --offline forbids fetching its signatures", ref.URL()).
			Fix("run once without --offline, with the same cache directory")
	}
	// The warnings are about clusters that read this artifact, and none does through fluxpack.
	_, err := d.policy.Verify(ctx, d.client, ref)
	switch {
	case err == nil:
		return cache.Remember(d.env.Cache, record, true)
	case errors.Is(err, sign.ErrNotSigned):
		return errors.Join(report.Locate(err, d.spec.Of("verify")), cache.Remember(d.env.Cache, record, false))
	}
	return err
}
