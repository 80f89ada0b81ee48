package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

// publishFlags are those that push and promote share.
type publishFlags struct {
	pipeline.Publishing
	set      *pflag.FlagSet
	signKey  string
	keyless  bool
	sigstore sign.KeylessOptions
}

func (f *publishFlags) register(flags *pflag.FlagSet, tagUsage string) {
	flags.StringArrayVarP(&f.Tags, "tag", "t", nil, tagUsage)
	flags.BoolVar(&f.DryRun, "dry-run", false, "report what would happen, and write nothing")
	flags.BoolVar(&f.AllowOlder, "allow-older", false, "move a tag that holds a later commit of the same source")
	flags.BoolVar(&f.AllowDelete, "allow-delete", false, "let more paths or Flux Kustomizations vanish than check.maxDelete allows")
	flags.StringVar(&f.signKey, "sign-key", "",
		"sign with the cosign private key in this `file`, or in env://NAME; its password is $COSIGN_PASSWORD")
	flags.BoolVar(&f.keyless, "keyless", false, "sign as this GitHub Actions or GitLab CI job, through Sigstore")
	flags.StringVar(&f.sigstore.SigningConfig, "signing-config", "", "with --keyless, the signing config `file` of a private Sigstore")
	flags.StringVar(&f.sigstore.TrustedRoot, "trusted-root", "", "with --keyless, the trusted root `file` of a private Sigstore")
	f.set = flags
}

// publishing returns the options that the flags ask for. It loads the signer,
// so that a bad key stops a run, dry or not, before anything is built.
func (a *app) publishing(ctx context.Context, f publishFlags) (opts pipeline.Publishing, err error) {
	// An empty value, as from an unset variable, must lead neither to an unsigned artifact nor to the public log.
	hasKey := f.set.Changed("sign-key")
	private := f.set.Changed("signing-config") || f.set.Changed("trusted-root")
	opts = f.Publishing
	switch {
	case private && !f.keyless:
		err = usagef("--signing-config and --trusted-root are for keyless signing").Fix("add --keyless, or leave them out")
	case f.keyless && hasKey:
		err = usagef("--keyless and --sign-key exclude each other").Fix("leave out one of the two")
	case private && f.sigstore.SigningConfig+f.sigstore.TrustedRoot == "":
		err = usagef("--signing-config and --trusted-root cannot be empty").
			Fix("name both files, or leave out both flags for the public Sigstore")
	case f.keyless:
		f.sigstore.Getenv, f.sigstore.Network = a.job.Env.Get, a.sigstoreNetwork()
		opts.Signer, err = sign.Keyless(ctx, f.sigstore)
	case hasKey:
		opts.Signer, err = sign.LoadKey(f.signKey, a.job.Env.Get)
	}
	return opts, err
}

func (a *app) sigstoreNetwork() sign.Network {
	return sign.Network{Cache: a.cache(), Offline: a.offline}
}
