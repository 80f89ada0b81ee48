package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) lockCommand() *cobra.Command {
	var opts pipeline.LockOptions
	cmd := &cobra.Command{
		Use:   "lock [--update|--check [SOURCE...]]",
		Short: "Pin every remote input in fluxpack.lock",
		Long: `Pin each remote source, vendored remote and release of Flux. While the lock
exists, every command obeys it, whatever has moved upstream. A source that names
its commit, digest or sha256 is a pin in itself, and needs no entry.

Pins that are there stay, unless their selector was edited. --update moves all of
them, or those named: a source, the URL of a vendored remote, "flux", or a glob.

--check shows what --update would do, and writes nothing. It exits with 1 if a pin
would move or be added.`,
		Example: `  fluxpack lock
  fluxpack lock --update base
  fluxpack lock --check 'base-*'`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			flag := "--update"
			if opts.DryRun {
				flag, opts.Update = "--check", true
			}
			opts.Only = args
			if len(args) > 0 && !opts.Update {
				return report.Usagef("names need --update or --check").Fix("run fluxpack lock --update %s", args[0])
			}
			if opts.Update && a.offline {
				return report.Usagef("%s must ask the remotes, which --offline forbids", flag).Fix("leave out one of the two")
			}
			req, err := a.configRequest(nil)
			if err != nil {
				return err
			}
			rep := pipeline.Lock(ctx, req, opts)
			a.finish(ctx, rep, func(p *printer) { p.lock(rep, lock.PathFor(a.job.ConfigFile)) })
			if a.exitCode == exitOK && opts.DryRun && slices.ContainsFunc(rep.Pins, report.Pin.Moves) {
				a.exitCode = exitDifferent
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&opts.Update, "update", false, "move the pins to what their selectors mean now")
	cmd.Flags().BoolVar(&opts.DryRun, "check", false, "exit with 1 if --update would move a pin, and write nothing")
	return cmd
}

var wouldPin = map[string]string{report.PinAdded: "would add", report.PinMoved: "would move", report.PinRemoved: "would remove"}

func (p *printer) lock(rep *report.Report, file string) {
	for _, pin := range rep.Pins {
		status, width := pin.Status, len(report.PinUnchanged)
		if rep.DryRun {
			status, width = cmp.Or(wouldPin[status], status), len(wouldPin[report.PinRemoved])
		}
		revision := cmp.Or(pin.Revision, pin.PreviousRevision)
		if pin.Revision != "" && pin.PreviousRevision != "" {
			revision = pin.PreviousRevision + " → " + revision
		}
		if pin.InConfig {
			revision += " (pinned in the config)"
		}
		p.linef("%-*s  %s  %s", width, status, p.styled(bold, plain(cmp.Or(pin.Source, pin.URL))), plain(revision))
	}
	switch {
	case rep.Failed():
	case !rep.DryRun:
		p.linef("%s holds the pins", file)
	case slices.ContainsFunc(rep.Pins, report.Pin.Moves):
		p.linef("%s is behind, and was not written; --update brings it up to date", file)
	default:
		p.linef("No pin would move")
	}
}
