package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/pipeline"
)

// publishFlags are those that push and promote share.
type publishFlags struct {
	pipeline.Publishing
}

func (f *publishFlags) register(flags *pflag.FlagSet, tagUsage string) {
	flags.StringArrayVarP(&f.Tags, "tag", "t", nil, tagUsage)
	flags.BoolVar(&f.DryRun, "dry-run", false, "report what would happen, and write nothing")
	flags.BoolVar(&f.AllowOlder, "allow-older", false, "move a tag that holds a later commit of the same source")
	flags.BoolVar(&f.AllowDelete, "allow-delete", false, "let more paths or Flux Kustomizations vanish than check.maxDelete allows")
}

// publishing returns the options that the flags ask for.
func (a *app) publishing(_ context.Context, f publishFlags) (pipeline.Publishing, error) {
	return f.Publishing, nil
}
