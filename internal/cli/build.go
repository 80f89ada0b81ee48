package cli

import (
	"context"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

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
				out.Layout = filepath.Join(filepath.Dir(a.job.ConfigFile), ".fluxpack", "layout")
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

func (a *app) checkCommand() *cobra.Command {
	var target targetFlags
	cmd := &cobra.Command{
		Use:   "check [NAME... | --path DIR]",
		Short: "Prove that Flux can apply the artifacts",
		Long: `Build each path of each artifact as kustomize-controller would, follow the
artifact's own Flux Kustomizations, and look for plain secrets. Nothing is
written, and no cluster or key is needed. build and push run the same checks.`,
		Example: `  fluxpack check
  fluxpack check --path deploy --skip no-namespace`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if a.checks.Off {
				return usagef("check with --no-check would prove nothing").Fix("leave out the flag, or use --skip RULE")
			}
			req, err := a.localRequest(args, target)
			if err != nil {
				return err
			}
			rep := pipeline.Check(ctx, req)
			a.finish(ctx, rep, func(p *printer) { p.checked(rep) })
			return nil
		}),
	}
	target.register(cmd.Flags())
	return cmd
}

// checked prints each artifact with the number of objects in each of its paths.
func (p *printer) checked(rep *report.Report) {
	for _, a := range rep.Artifacts {
		verdict := p.styled(green, "ok    ")
		if a.Status == report.Failed {
			verdict = p.styled(red, "failed")
		}
		p.linef("%s  %s  %s", verdict, p.styled(bold, a.Name), p.styled(faint, contents(a)))
		for _, path := range a.Paths {
			count, via := "-", ""
			if path.Objects != nil {
				count = strconv.Itoa(*path.Objects)
			}
			if path.Kustomization != "" {
				via = p.styled(faint, "  (Kustomization "+plain(path.Kustomization)+")")
			}
			p.linef("%6s  %s%s", count, plain(path.Path), via)
		}
	}
}
