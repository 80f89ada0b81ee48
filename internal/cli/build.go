package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) buildCommand() *cobra.Command {
	var out pipeline.Outputs
	var stamp stampFlags
	cmd := &cobra.Command{
		Use:   "build [NAME...]",
		Short: "Build artifacts on disk",
		Long: `Build the artifacts of the config, or those that match a NAME glob.

With neither --dir nor --layout, they go to an OCI layout in .fluxpack/layout
beside the config.`,
		Example: `  fluxpack build
  fluxpack build '*-production' --dir out`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, names []string) error {
			req, err := a.configRequest(names)
			if err != nil {
				return err
			}
			if req.Stamp, err = stamp.stamp(); err != nil {
				return err
			}
			isDefault := out == (pipeline.Outputs{})
			if isDefault {
				out.Layout = filepath.Join(filepath.Dir(a.job.ConfigFile), output.OwnDir, "layout")
			}
			rep := pipeline.Build(ctx, req, out)
			for i, f := range rep.Findings {
				if isDefault && f.Cause == report.CauseDestination {
					rep.Findings[i].Remedy += " with --layout or --dir; `fluxpack check` writes nothing"
				}
			}
			a.finish(ctx, rep, func(p *printer) {
				if rep.Failed() {
					return
				}
				p.artifacts(rep)
				if out.Dir != "" {
					p.linef("Files are in %s", out.Dir)
				}
				if out.Layout != "" {
					p.linef("The OCI layout is in %s", out.Layout)
				}
			})
			return nil
		}),
	}
	cmd.Flags().StringVar(&out.Dir, "dir", "", "write each artifact's files to `DIR`/NAME")
	cmd.Flags().StringVar(&out.Layout, "layout", "", "write an OCI layout to `DIR`, with one ref name per artifact")
	stamp.register(cmd.Flags())
	must(cmd.MarkFlagDirname("dir"))
	must(cmd.MarkFlagDirname("layout"))
	return cmd
}

// placeholderAddress lets --path describe an artifact that goes nowhere.
const placeholderAddress = "oci://localhost/artifact"

// localRequest is targetRequest for a command that asks no registry, so that --path needs no address.
func (a *app) localRequest(args []string, target targetFlags) (pipeline.Request, error) {
	if target.Path == "" || len(args) > 0 {
		return a.targetRequest(args, target)
	}
	req, err := a.targetRequest([]string{placeholderAddress}, target)
	if err == nil {
		req.Config.Artifacts[0].URL = ""
	}
	return req, err
}
