package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// fewPaths is how many paths check lists without --verbose. More would push the findings off the screen.
const fewPaths = 20

func (a *app) checkCommand() *cobra.Command {
	var target targetFlags
	var against baseFlags
	var quiet, verbose bool
	cmd := &cobra.Command{
		Use:   "check [NAME... | --path DIR]",
		Short: "Prove that Flux can apply the artifacts",
		Long: `Build each path of each artifact as kustomize-controller would, follow the
artifact's own Flux Kustomizations, and look for plain secrets. Nothing is
written, and no cluster or key is needed. build and push run the same checks.`,
		Example: `  fluxpack check
  fluxpack check --error all --quiet
  fluxpack check --base origin/main --only-new
  fluxpack check --path deploy --config-version 2 --kubernetes 1.34 --skip no-namespace`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if a.checks.Off {
				return report.Usagef("check with --no-check would prove nothing").Fix("leave out the flag, or use --skip RULE")
			}
			if quiet && verbose {
				return report.Usagef("--quiet and --verbose exclude each other").Fix("leave out one of the two")
			}
			a.progress.silent = quiet
			req, err := a.localRequest(args, target)
			if err != nil {
				return err
			}
			base, err := a.baseOf(against, req, target, against.onlyNew)
			req.Checks.OnlyNew = against.onlyNew
			var rep *report.Report
			switch {
			case err != nil:
				return err
			case base != nil:
				rep = pipeline.CheckBase(ctx, req, *base)
			case against.onlyNew:
				return report.Usagef("--only-new needs a commit to compare with").Fix("add --base, as in --base origin/main")
			default:
				rep = pipeline.Check(ctx, req)
			}
			a.finish(ctx, rep, func(p *printer) {
				if !quiet {
					p.checked(rep, verbose)
				}
			})
			return nil
		}),
	}
	against.register(cmd.Flags())
	target.register(cmd.Flags())
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only errors and warnings")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list every path, also where there are more than "+strconv.Itoa(fewPaths))
	return cmd
}

// checked prints each artifact, the number of objects in each path if they are few or verbose is set, and a count.
func (p *printer) checked(rep *report.Report, verbose bool) {
	var paths []report.Path
	for _, a := range rep.Artifacts {
		paths = append(paths, a.Paths...)
	}
	listsPaths := verbose || len(paths) <= fewPaths
	for _, a := range rep.Artifacts {
		verdict := p.styled(green, "ok    ")
		if a.Status == report.Failed {
			verdict = p.styled(red, "failed")
		} else if a.Status == report.Removed {
			p.linef("%s  %s", p.styled(yellow, "gone  "), p.styled(bold, a.Name))
			continue
		}
		p.linef("%s  %s  %s", verdict, p.styled(bold, a.Name), p.styled(faint, contents(a)))
		if listsPaths {
			p.paths(a.Paths)
		}
	}
	if !listsPaths {
		p.linef("%s", p.styled(faint, "--verbose lists the paths."))
	}
	if len(rep.Artifacts) > 0 {
		p.linef("%s%s: %s", counted(len(rep.Artifacts), "artifact"), builtCount(paths), findingCount(rep.Findings))
	}
}

func (p *printer) paths(paths []report.Path) {
	for _, path := range paths {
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

// findingCount counts findings as they are printed: once, however many artifacts have them.
func findingCount(findings []report.Finding) string {
	count := map[report.Severity]int{}
	for _, f := range ci.Problems(findings, func(report.Place) string { return "" }) {
		count[f.Severity]++
	}
	return counted(count[report.SeverityError], "error") + ", " + counted(count[report.SeverityWarning], "warning")
}
