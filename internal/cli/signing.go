package cli

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/push"
)

// signingFlags choose who signs what push and promote publish.
type signingFlags struct {
	set     *pflag.FlagSet
	key     string
	keyless keylessFlags
}

func (f *signingFlags) register(flags *pflag.FlagSet) {
	f.set = flags
	flags.StringVar(&f.key, "sign-key", "", "sign with the cosign private key in this `file`, or in env://NAME; its password is $COSIGN_PASSWORD")
	f.keyless.register(flags)
}

// signer returns nil when no signature is asked for.
func (a *app) signer(ctx context.Context, f signingFlags) (push.Signer, error) {
	if f.wantsKeyless() {
		return a.keylessSigner(ctx, f)
	}
	// An empty value, as from an unset variable, must not publish unsigned.
	if !f.set.Changed("sign-key") {
		return nil, nil
	}
	signer, err := sign.LoadKey(f.key, os.Getenv)
	if err != nil {
		return nil, err
	}
	return signer, nil
}
