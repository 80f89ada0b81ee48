package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) pushCommand() *cobra.Command {
	var (
		publish     publishFlags
		changedFrom string
		target      targetFlags
		stamp       stampFlags
	)
	cmd := &cobra.Command{
		Use:   "push [NAME... | oci://HOST/REPO:TAG --path DIR]",
		Short: "Build artifacts and publish them",
		Long: `Build the artifacts of the config, or those that match a NAME glob, and publish them.

Content that is already published keeps its manifest, so no cluster wakes. No
tag moves until every artifact is uploaded. After a failure, run it again.

With an oci:// address no config is needed, and the flags of
"flux push artifact" work.`,
		Example: `  fluxpack push
  fluxpack push shop --tag v1.4.0 --tag latest --dry-run
  fluxpack push oci://registry.example.com/deploy/shop:v1 --path deploy
  kustomize build . | fluxpack push oci://registry.example.com/deploy/shop:v1 --path -`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			args = withoutFluxNoun(args)
			req, err := a.targetRequest(args, target)
			if err != nil {
				return err
			}
			if req.Stamp, err = stamp.stamp(); err != nil {
				return err
			}
			opts, err := a.publishing(ctx, publish)
			if err != nil {
				return err
			}
			single := req.Config.File == ""
			if single {
				if opts.Tags = slices.Concat(req.Config.Artifacts[0].Tags, opts.Tags); len(opts.Tags) == 0 {
					opts.Tags = []string{"latest"}
				}
			}
			rep := pipeline.Push(ctx, req, opts, changedFrom)
			if single {
				rep.SetFluxFields()
			}
			a.finish(ctx, rep, func(p *printer) { p.published(rep) })
			return nil
		}),
	}
	flags := cmd.Flags()
	publish.register(flags, "push to this `tag` in place of the config's, or beside the address's; repeatable")
	flags.StringVar(&changedFrom, "changed-from", "", "leave out artifacts whose content is that of this `tag`")
	target.register(flags)
	stamp.register(flags)
	return cmd
}

// published prints the outcome of moving tags. After a failure, it lists
// artifacts only if some of them were finished.
func (p *printer) published(rep *report.Report) {
	finished := slices.ContainsFunc(rep.Artifacts, func(a *report.Artifact) bool {
		return a.Status != report.Failed && a.Status != report.Built
	})
	if finished {
		p.artifacts(rep)
	}
	if finished && rep.DryRun {
		p.linef("This was a dry run: nothing was written.")
	}
}
