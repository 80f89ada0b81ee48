package cli

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/push"
)

// keylessFlags ask for a signature by the CI job's identity.
type keylessFlags struct {
	on                         bool
	signingConfig, trustedRoot string
}

func (f *keylessFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "keyless", false, "sign as this GitHub Actions or GitLab CI job, through Sigstore")
	flags.StringVar(&f.signingConfig, "signing-config", "", "with --keyless, the signing config `file` of a private Sigstore")
	flags.StringVar(&f.trustedRoot, "trusted-root", "", "with --keyless, the trusted root `file` of a private Sigstore")
}

func (f signingFlags) wantsKeyless() bool { return f.keyless.on || f.namesSigstore() }

func (f signingFlags) namesSigstore() bool {
	return f.set.Changed("signing-config") || f.set.Changed("trusted-root")
}

func (a *app) keylessSigner(ctx context.Context, f signingFlags) (push.Signer, error) {
	switch {
	case !f.keyless.on:
		return nil, usagef("--signing-config and --trusted-root are for keyless signing").Fix("add --keyless, or leave them out")
	case f.set.Changed("sign-key"):
		return nil, usagef("--keyless and --sign-key exclude each other").Fix("leave out one of the two")
	// Empty values, as from unset variables, must not lead to the public log.
	case f.namesSigstore() && f.keyless.signingConfig+f.keyless.trustedRoot == "":
		return nil, usagef("--signing-config and --trusted-root cannot be empty").Fix("name both files, or leave out both flags for the public Sigstore")
	}
	signer, err := sign.Keyless(ctx, sign.KeylessOptions{
		SigningConfig: f.keyless.signingConfig, TrustedRoot: f.keyless.trustedRoot, Getenv: os.Getenv, Network: a.sigstoreNetwork(),
	})
	if err != nil {
		return nil, err
	}
	return signer, nil
}

func (a *app) sigstoreNetwork() sign.Network {
	return sign.Network{Cache: a.cache(), Offline: a.offline}
}
