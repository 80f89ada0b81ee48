package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) rollbackCommand() *cobra.Command {
	var (
		tracking trackingFlags
		publish  publishFlags
		to       string
	)
	cmd := &cobra.Command{
		Use:   "rollback [NAME... | oci://HOST/REPO:TAG]",
		Short: "Move tags back to their earlier version, and hold them there",
		Long: `Move each tag back by one move of its history, and hold it: push and promote
refuse a held tag until "fluxpack resume". A second rollback goes further back.

With no NAME it undoes the last run, and leaves alone what that did not move.
The guards against deletion judge a rollback as they do a push.`,
		Example: `  fluxpack rollback --dry-run
  fluxpack rollback shop --tag production
  fluxpack rollback shop --to "$DIGEST"`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if publish.set.Changed("to") && to == "" {
				return report.Usagef("--to cannot be empty").Fix("give a digest from `fluxpack history`, or leave the flag out")
			}
			req, which, err := a.trackingRequest(args, tracking)
			if err != nil {
				return err
			}
			opts, err := a.publishing(ctx, publish)
			if err != nil {
				return err
			}
			rep := pipeline.Rollback(ctx, req, which, to, opts)
			a.finish(ctx, rep, func(p *printer) {
				p.published(rep)
				if !rep.Failed() && !rep.DryRun {
					p.linef("Pushes and promotions are refused until `%s`.", tracking.resumeCommand(args))
				}
			})
			return nil
		}),
	}
	cmd.Flags().StringVar(&to, "to", "", "go to this `digest`, or to what this tag holds, in place of the version before")
	tracking.register(cmd.Flags(), "`tag` to move (default: each artifact's first)")
	publish.registerMoving(cmd.Flags())
	return cmd
}
