package sign

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The formats of a signature.
const (
	FormatLegacy = "legacy"
	FormatBundle = "bundle"
)

// Attachment is a manifest that belongs to an artifact. Nothing in it is verified.
type Attachment struct {
	// Format is FormatLegacy, FormatBundle, or the artifact type of another referrer.
	Format string `json:"format"`
	// Tag ends in .sig, .att or .sbom for FormatLegacy. A referrer has none.
	Tag    string `json:"tag,omitempty"`
	Digest string `json:"digest"`
	// Signatures counts those of the artifact itself, and so no attestation.
	Signatures int `json:"signatures"`
	// Identities are those that the certificates of keyless signers claim.
	Identities []Identity `json:"identities,omitempty"`
	// Manifest is what Digest addresses.
	Manifest *registry.Manifest `json:"-"`
}

// Attached lists the signatures, attestations and other referrers of a digest.
func Attached(ctx context.Context, client *registry.Client, repo ociref.Repository, digest string) ([]Attachment, error) {
	a := artifact{client, repo.WithDigest(digest)}
	var all []Attachment
	for _, suffix := range []string{legacySuffix, ".att", ".sbom"} {
		m, err := client.Sidecar(ctx, repo, a.tag(suffix))
		if err != nil {
			return nil, err
		}
		if m == nil {
			continue
		}
		found := Attachment{Format: FormatLegacy, Tag: a.tag(suffix), Digest: m.Digest, Manifest: m}
		for _, layer := range m.Layers {
			if suffix == legacySuffix && layer.Annotations[signatureAnnotation] != "" {
				found.Signatures++
			}
			if block, _ := pem.Decode([]byte(layer.Annotations[certificateAnnotation])); block != nil {
				found.claim(block.Bytes)
			}
		}
		all = append(all, found)
	}
	referrers, err := a.referrers(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range referrers {
		found, err := a.describeReferrer(ctx, m)
		if err != nil {
			return nil, err
		}
		all = append(all, found)
	}
	return all, nil
}

func (a artifact) describeReferrer(ctx context.Context, m *registry.Manifest) (Attachment, error) {
	if !isBundle(m) {
		return Describe("", m), nil
	}
	found := Attachment{Format: FormatBundle, Digest: m.Digest, Manifest: m}
	b, claim, err := a.readBundle(ctx, m.Layers[0])
	if report.IsRemote(err) || ctx.Err() != nil {
		return found, err
	}
	if err == nil { // a malformed bundle is still attached, and signs nothing
		found.claim(b.GetVerificationMaterial().GetCertificate().GetRawBytes())
		if claim.PredicateType == signPredicate {
			found.Signatures = 1
		}
	}
	return found, nil
}

// claim adds the identity in a DER certificate, if it has one.
func (t *Attachment) claim(der []byte) {
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return
	}
	summary, err := certificate.SummarizeCertificate(cert)
	if id := (Identity{Issuer: summary.Issuer, Subject: summary.SubjectAlternativeName}); err == nil && !slices.Contains(t.Identities, id) {
		t.Identities = append(t.Identities, id)
	}
}

// Describe returns what the manifest of an attachment says by itself, which includes
// no identity. tag is "" for a referrer.
func Describe(tag string, m *registry.Manifest) Attachment {
	a := Attachment{Tag: tag, Digest: m.Digest, Manifest: m}
	switch {
	case strings.HasSuffix(tag, legacySuffix):
		a.Format, a.Signatures = FormatLegacy, len(m.Layers)
	case tag != "":
		a.Format = FormatLegacy
	case isBundle(m) && m.Annotations[predicateAnnotation] == signPredicate:
		a.Format, a.Signatures = FormatBundle, 1
	case isBundle(m):
		a.Format = FormatBundle
	default:
		a.Format = cmp.Or(m.Descriptor().ArtifactType, m.MediaType)
	}
	return a
}

// Includes reports whether attaching m under tag would add nothing to t.
func (t *Attachment) Includes(tag string, m *registry.Manifest) bool {
	if tag == "" {
		return t.Tag == "" && t.Digest == m.Digest
	}
	return t.Tag == tag && len(lacking(t.Manifest.Layers, m.Layers)) == 0
}

// Attach adds m, whose blobs the repository must have, to the attachments of subject. It goes under a
// legacy tag, or is a referrer if tag is "". Either may rewrite a tag, so calls for one subject must not overlap.
func Attach(ctx context.Context, client *registry.Client, subject ociref.Ref, tag string, m *registry.Manifest) error {
	if tag != "" {
		return artifact{client, subject}.amendLegacy(ctx, tag, m, nil)
	}
	if err := client.PutManifest(ctx, subject.WithDigest(m.Digest), m.MediaType, m.Raw); err != nil {
		return err
	}
	return client.AddReferrer(ctx, subject.Repository, subject.Digest, m.Descriptor())
}

// attachmentTagRE matches cosign's legacy tags and, without a suffix, the index
// that lists referrers where a registry has no API for them.
var attachmentTagRE = memo.Regexp(`^sha256-([0-9a-f]{64})(\.sig|\.att|\.sbom)?$`)

// IsAttachmentTag reports whether tag holds signatures, attestations or an index of referrers.
func IsAttachmentTag(tag string) bool { return attachmentTagRE().MatchString(tag) }

// SubjectOfTag returns the digest that a legacy tag belongs to, or "" for any other tag.
func SubjectOfTag(tag string) string {
	if parts := attachmentTagRE().FindStringSubmatch(tag); parts != nil && parts[2] != "" {
		return "sha256:" + parts[1]
	}
	return ""
}
