package sign

import (
	"context"
	"fmt"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Signer signs published manifests. It is safe for concurrent use on different ones.
type Signer struct {
	producer producer
	// verifier recognises the signatures that producer made, in any run.
	verifier verifier
}

// Ensure adds the formats in which a published manifest lacks a valid signature
// by s, and keeps the signatures of others. It writes nothing when both are there.
//
// A registry that refuses bundles gets the legacy signature alone, with a warning.
func (s *Signer) Ensure(ctx context.Context, client *registry.Client, repo ociref.Repository, manifest pack.Blob) ([]report.Finding, error) {
	a := artifact{client, repo.WithDigest(manifest.Digest)}
	if _, err := s.ensure(ctx, a.checkLegacy, func() error { return a.addLegacy(ctx, s.producer) }); err != nil {
		return nil, fmt.Errorf("signing: %w", err)
	}
	others, err := s.ensure(ctx, a.checkBundles, func() error { return a.addBundle(ctx, s.producer, manifest) })
	switch {
	case err == nil:
		return nil, nil
	case !registry.IsManifestRefused(err):
		return nil, fmt.Errorf("signing: %w", err)
	case others > 0:
		return nil, report.Remotef("signing: %s has bundles by others, which hide a legacy signature from Flux 2.8 and later, and ours was refused: %w", a.ref.URL(), err).
			Fix("run the command again, or allow the type %s in the registry", bundleType)
	}
	return []report.Finding{
		report.Warningf(report.RuleSignature, report.Place{}, "only the legacy signature was written, because the Sigstore bundle was refused: %v", err).
			Fix("Flux accepts that signature; to store both, allow the type %s in the registry", bundleType),
	}, nil
}

// ensure calls add unless check finds a signature by s. It also returns how many others it found.
func (s *Signer) ensure(ctx context.Context, check func(context.Context, verifier) (verdict, error), add func() error) (others int, err error) {
	before, err := check(ctx, s.verifier)
	if err != nil || before.valid {
		return 0, err
	}
	if err = add(); err != nil && !registry.IsHostWide(err) {
		// Where tags are immutable, a job with the same key may have won the race.
		if after, checkErr := check(ctx, s.verifier); checkErr == nil && after.valid {
			return 0, nil
		}
	}
	return len(before.rejected), err
}
