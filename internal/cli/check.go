package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// placeholderAddress lets `check --path` describe an artifact that goes nowhere.
const placeholderAddress = "oci://localhost/artifact"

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
			nowhere := target.Path != "" && len(args) == 0
			if nowhere {
				args = []string{placeholderAddress}
			}
			req, err := a.targetRequest(args, target)
			if err != nil {
				return err
			}
			if nowhere {
				req.Config.Artifacts[0].URL = ""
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
