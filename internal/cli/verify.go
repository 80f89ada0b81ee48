package cli

import (
	"context"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/ociref"
	"github.com/fluxpack/fluxpack/internal/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/sign"
)

func (a *app) verifyCommand() *cobra.Command {
	var remote registryFlags
	var want config.Verify
	cmd := &cobra.Command{
		Use:   "verify oci://HOST/REPO[:TAG|@DIGEST] (--key FILE | --issuer REGEXP --subject REGEXP)",
		Short: "Check the signature of a published artifact",
		Long: `Check that an artifact's digest is signed by a key or by a keyless identity, in
cosign's legacy format or in a Sigstore bundle.

It exits with 2 when there is no such signature, and with 3 when the registry
did not let it find out.`,
		Example: `  fluxpack verify oci://registry.example.com/deploy/shop:latest --key cosign.pub`,
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			byKey := want.Key != "" && want.Issuer+want.Subject+want.TrustedRoot == ""
			byIdentity := want.Key == "" && want.Issuer != "" && want.Subject != ""
			if !byKey && !byIdentity {
				return usagef("verify takes either a key, or an issuer and a subject").Fix("pass --key cosign.pub, or --issuer and --subject")
			}
			policy, err := sign.LoadPolicy(want, os.Getenv, a.sigstoreNetwork())
			if err != nil {
				return err
			}
			ref, client, err := a.connect(args[0], remote)
			if err != nil {
				return err
			}
			a.progress.Stage("Verifying", 1, "artifact")
			rep := verifyArtifact(ctx, client, ref, policy)
			a.finish(ctx, rep, func(p *printer) {
				if !rep.Failed() {
					p.verified(rep.Artifacts[0])
				}
			})
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&want.Key, "key", "", "public key `file`, or env://NAME")
	flags.StringVar(&want.Issuer, "issuer", "", "`regexp` for the OIDC issuer of a keyless signature")
	flags.StringVar(&want.Subject, "subject", "", "`regexp` for the subject of a keyless signature")
	flags.StringVar(&want.TrustedRoot, "trusted-root", "", "trust root `file` of a private Sigstore (default: the public one's)")
	remote.register(flags)
	return cmd
}

func verifyArtifact(ctx context.Context, client *registry.Client, ref ociref.Ref, policy *sign.Policy) *report.Report {
	rep, entry := report.New(), report.NewArtifact(path.Base(ref.Path))
	rep.Artifacts, entry.Repository = append(rep.Artifacts, entry), ref.Repository.String()
	if ref.Digest == "" {
		entry.Tags = []string{ref.Identifier()}
	}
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

func (p *printer) verified(a *report.Artifact) {
	v := a.Verification
	p.linef("%s  %s  %s", p.styled(green, string(a.Status)), a.URL, p.styled(faint, "("+strings.Join(v.Formats, ", ")+")"))
	if v.Subject != "" {
		p.linef("Signed by %s, as attested by %s", plain(v.Subject), plain(v.Issuer))
	}
}
