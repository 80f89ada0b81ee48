package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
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
				return report.Usagef("verify takes either a key, or an issuer and a subject").Fix("pass --key cosign.pub, or --issuer and --subject")
			}
			policy, err := untilStopped(a, func() (*sign.Policy, error) { return sign.LoadPolicy(want, a.job.Env.Get, a.sigstoreNetwork()) })
			if err != nil {
				return err
			}
			ref, client, err := a.connect(args[0], remote)
			if err != nil {
				return err
			}
			a.progress.Stage("Verifying", 1, "artifact")
			rep := pipeline.Verify(ctx, client, ref, policy)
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

func (p *printer) verified(a *report.Artifact) {
	v := a.Verification
	p.linef("%s  %s  %s", p.styled(green, string(a.Status)), a.URL, p.styled(faint, "("+strings.Join(v.Formats, ", ")+")"))
	if v.Subject != "" {
		p.linef("Signed by %s, as attested by %s", plain(v.Subject), plain(v.Issuer))
	}
}
