package push

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
)

// attachment is a signature or other referrer to copy, and the manifest that it belongs to.
type attachment struct {
	*dag.Node
	subject *dag.Node
}

// attach gives the uploaded manifest what was copied with it. As in a push, a registry that
// refuses Sigstore bundles gets the legacy signature alone, with a warning.
func (p *Plan) attach(ctx context.Context, client *registry.Client) error {
	refused := 0
	for _, a := range p.attachments {
		err := p.uploadParts(ctx, client, a.Node)
		if err == nil {
			err = sign.Attach(ctx, client, p.Repository.WithDigest(a.subject.Digest), a.Tag, a.Manifest)
		}
		switch {
		case err == nil:
		case !registry.IsManifestRefused(err) || sign.Describe(a.Tag, a.Manifest).Format != sign.FormatBundle:
			return err
		case !slices.ContainsFunc(a.subject.Attached, isLegacySignature):
			return report.Remotef("the Sigstore bundle was refused, and there is no legacy signature to copy in its place: %w", err).
				Fix("sign the original with fluxpack, which writes both formats, or allow the bundle's type in the registry")
		default:
			refused++
			p.warn(sign.BundleRefused(err))
		}
	}
	if refused > 0 && refused == len(p.attachments) {
		p.Status = p.source.statusUnattached
	}
	return nil
}

func isLegacySignature(n *dag.Node) bool {
	return n.Tag != "" && sign.Describe(n.Tag, n.Manifest).Signatures > 0
}
