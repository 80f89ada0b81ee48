package sign

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ErrNotSigned is in the chain of the error for an artifact whose signatures
// were all read, and none of which satisfies the policy.
var ErrNotSigned = errors.New("not signed")

// Policy says whose signature an artifact needs. It is safe for concurrent use.
type Policy struct {
	verifier verifier
	// signer names the expected signer in messages, after "signed by".
	signer string
	// terms is all that a verdict depends on, with the content of files in place of their names.
	terms []string
}

// Verified is what satisfied a Policy.
type Verified struct {
	// Formats are those with a valid signature.
	Formats []string
	// Identity is nil for a key.
	Identity *Identity
	Warnings []report.Finding
}

// LoadPolicy reads the public key or the trust root that v names. It uses no
// network: that is for the public trust root, once a signature needs it.
func LoadPolicy(v config.Verify, getenv func(string) string, network Network) (*Policy, error) {
	if v.Key != "" {
		data, err := readKey(v.Key, getenv)
		if err != nil {
			return nil, report.Locate(err, v.Of("key"))
		}
		key, err := parsePublicKey(v.Key, data)
		if err != nil {
			return nil, report.Locate(err, v.Of("key"))
		}
		return &Policy{verifier: key, signer: "the key " + v.Key, terms: []string{"key", string(data)}}, nil
	}
	if v.Issuer == "" || v.Subject == "" {
		return nil, report.Errorf(report.RuleKey, v.At, "verifying needs a key, or both an issuer and a subject").
			Fix("give a value that is not empty")
	}
	identity, err := identityPolicy(v, network)
	if err != nil {
		return nil, err
	}
	var trust []byte
	if v.TrustedRoot != "" {
		if trust, err = os.ReadFile(v.TrustedRoot); err != nil {
			return nil, report.Errorf(report.RuleKey, v.Of("trustedRoot"), "cannot read the trust root: %w", err)
		}
	}
	return &Policy{
		verifier: identity, signer: fmt.Sprintf("a subject that matches %#q from an issuer that matches %#q", v.Subject, v.Issuer),
		terms: []string{"identity", v.Issuer, v.Subject, string(trust)},
	}, nil
}

// Fingerprint is equal only for policies that accept the same signatures.
func (p *Policy) Fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", p.terms)))
}

// Verify demands a signature of ref's digest, in either format.
func (p *Policy) Verify(ctx context.Context, client *registry.Client, ref ociref.Ref) (Verified, error) {
	if err := ociref.CheckDigest(ref.Digest); err != nil {
		return Verified{}, fmt.Errorf("verifying %s: %w", ref.URL(), err)
	}
	a := artifact{client, ref.WithDigest(ref.Digest)}
	legacy, legacyErr := a.checkLegacy(ctx, p.verifier)
	if registry.IsHostWide(legacyErr) {
		return Verified{}, legacyErr
	}
	bundles, bundleErr := a.checkBundles(ctx, p.verifier)
	unread := errors.Join(legacyErr, bundleErr)

	var got Verified
	var reasons []string
	for _, format := range []struct {
		name, noun string
		verdict
	}{{FormatLegacy, "a legacy signature", legacy}, {FormatBundle, "a bundle", bundles}} {
		if format.valid {
			got.Formats, got.Identity = append(got.Formats, format.name), format.identity
		}
		for _, reason := range slices.Compact(slices.Sorted(slices.Values(format.rejected))) {
			reasons = append(reasons, format.noun+" was rejected: "+reason)
		}
	}
	switch {
	case len(got.Formats) == 0 && unread != nil:
		return Verified{}, unread
	case len(got.Formats) == 0 && len(reasons) == 0:
		return Verified{}, report.Errorf(report.RuleSignature, report.Place{}, "%s is %w", a.ref.URL(), ErrNotSigned).
			Fix("have its publisher sign it; a copy needs the signatures copied too")
	case len(got.Formats) == 0:
		return Verified{}, report.Errorf(report.RuleSignature, report.Place{}, "%s is %w by %s: %s",
			a.ref.URL(), ErrNotSigned, p.signer, strings.Join(reasons, "; ")).
			Fix("check that this is the signer you expect, and do not use the artifact until it verifies")
	case unread != nil:
		got.Warnings = append(got.Warnings, report.Warningf(report.RuleSignature, report.Place{},
			"only one format of signature could be checked: %v", unread))
	case !bundles.valid && len(bundles.rejected) > 0:
		got.Warnings = append(got.Warnings, report.Warningf(report.RuleSignature, report.Place{},
			"%s has other bundles, which hide its valid legacy signature from Flux 2.8 and later", a.ref.URL()).
			Fix("sign it again with fluxpack, which adds a bundle"))
	}
	return got, nil
}
