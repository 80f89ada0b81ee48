package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/pipeline"
)

// publishFlags are those that push and promote share.
type publishFlags struct {
	pipeline.Publishing
	signing signingFlags
}

func (f *publishFlags) register(flags *pflag.FlagSet, tagUsage string) {
	flags.StringArrayVarP(&f.Tags, "tag", "t", nil, tagUsage)
	flags.BoolVar(&f.DryRun, "dry-run", false, "report what would happen, and write nothing")
	flags.BoolVar(&f.AllowOlder, "allow-older", false, "move a tag that holds a later commit of the same source")
	flags.BoolVar(&f.AllowDelete, "allow-delete", false, "let more paths or Flux Kustomizations vanish than check.maxDelete allows")
	f.signing.register(flags)
}

// publishing returns the options that the flags ask for. It loads the signer,
// so that a bad key stops a run, dry or not, before anything is built.
func (a *app) publishing(ctx context.Context, f publishFlags) (opts pipeline.Publishing, err error) {
	opts = f.Publishing
	opts.Signer, err = a.signer(ctx, f.signing)
	return opts, err
}
