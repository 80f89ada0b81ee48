package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

func (a *app) lockCommand() *cobra.Command {
	var opts pipeline.LockOptions
	cmd := &cobra.Command{
		Use:   "lock [--update [SOURCE...]]",
		Short: "Pin every remote input in fluxpack.lock",
		Long: `Pin each remote source, vendored remote and release of Flux. While the lock
exists, every command obeys it, whatever has moved upstream.

Pins that are there stay, unless their selector was edited. --update moves all of
them, or those named: a source, the URL of a vendored remote, or "flux".`,
		Example: `  fluxpack lock
  fluxpack lock --update base`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if opts.Only = args; len(args) > 0 && !opts.Update {
				return usagef("names need --update").Fix("run fluxpack lock --update %s", args[0])
			}
			if opts.Update && a.offline {
				return usagef("--update must ask the remotes, which --offline forbids").Fix("leave out one of the two")
			}
			req, err := a.configRequest(nil)
			if err != nil {
				return err
			}
			rep := pipeline.Lock(ctx, req, opts)
			a.finish(ctx, rep, func(p *printer) {
				for _, pin := range rep.Pins {
					revision := cmp.Or(pin.Revision, pin.PreviousRevision)
					if pin.Revision != "" && pin.PreviousRevision != "" {
						revision = pin.PreviousRevision + " → " + revision
					}
					p.linef("%-9s  %s  %s", pin.Status, p.styled(bold, plain(cmp.Or(pin.Source, pin.URL))), plain(revision))
				}
				if !rep.Failed() {
					p.linef("%s holds the pins", lock.PathFor(a.job.ConfigFile))
				}
			})
			return nil
		}),
	}
	cmd.Flags().BoolVar(&opts.Update, "update", false, "move the pins to what their selectors mean now")
	return cmd
}
