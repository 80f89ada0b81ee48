package cli

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/scaffold"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// How many artifacts, paths that were left out, and errors the text lists.
const (
	maxListed    = 30
	maxOmissions = 8
	maxErrors    = 5
)

var shellSafeRE = regexp.MustCompile(`^[\w./\\:-]+$`)

// initResult is the document that init prints for -o json.
type initResult struct {
	File   string `json:"file"`
	DryRun bool   `json:"dryRun,omitempty"`
	*pipeline.Initial
	// Check is nil for a dry run.
	Check *initCheck `json:"check,omitempty"`
}

// initCheck is the verdict on the config that init wrote. Its errors do not change the exit code.
type initCheck struct {
	Passed   bool             `json:"passed"`
	Findings []report.Finding `json:"findings"`
}

func (a *app) initCommand() *cobra.Command {
	var opts pipeline.InitOptions
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a first config for a directory",
		Long: `Look at DIR, or the working directory, and write a config there, with its
schema for editors in .fluxpack.

Each Flux cluster becomes one artifact. Where there is none, it recognises
kustomize overlays, shared bases, one-file apps and plain manifests. It then
checks the config offline, and exits with 0 whatever the check finds.
A relative --config starts at DIR.`,
		Example: `  fluxpack init
  fluxpack init --ci github
  fluxpack init deploy --url oci://ghcr.io/acme --dry-run`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: a.action(func(ctx context.Context, args []string) error {
			file, err := pipeline.InitFile(a.job.ConfigFile, args...)
			if err != nil {
				return err
			}
			a.job.SourceDirs = map[string]string{"": filepath.Dir(file)}
			initial, err := pipeline.Init(ctx, file, opts, a.limits)
			if err != nil {
				return err
			}
			res := initResult{File: file, DryRun: opts.DryRun, Initial: initial}
			if !opts.DryRun {
				res.Check = a.checkInitial(ctx, file)
				if ctx.Err() != nil {
					return ctx.Err()
				}
			}
			return a.result(res, func(p *printer) { p.initResult(res, a.job.LocalPlace) })
		}),
	}
	cmd.Flags().StringVar(&opts.URL, "url", config.DefaultURLPrefix, "`prefix` of each artifact's address")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "replace an existing config and pipeline")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "print the files, and write nothing")
	cmd.Flags().StringVar(&opts.CI, "ci", "", "also write a pipeline for this `system`: github or gitlab")
	systems := []string{scaffold.GitHub, scaffold.GitLab}
	must(cmd.RegisterFlagCompletionFunc("ci", cobra.FixedCompletions(systems, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// checkInitial checks a new config. It stays offline, since a first run should not wait for the hosts of charts.
func (a *app) checkInitial(ctx context.Context, file string) *initCheck {
	a.job.ConfigFile, a.offline, a.progress.silent = file, true, !isTerminal(a.Err, a.job.Env)
	req, err := a.configRequest(nil)
	var rep *report.Report
	if err != nil {
		rep = failure(err)
	} else {
		rep = pipeline.Check(ctx, req)
	}
	return &initCheck{Passed: !rep.Failed(), Findings: append([]report.Finding{}, report.Tidy(rep.Findings)...)}
}

func (p *printer) initResult(res initResult, local func(report.Place) report.Place) {
	if res.DryRun {
		p.linef("%s", strings.TrimSuffix(res.Config, "\n"))
		if res.Pipeline != nil {
			p.linef("---\n# %s\n%s", plain(res.Pipeline.File), strings.TrimSuffix(res.Pipeline.Content, "\n"))
		}
		return
	}
	p.linef("Wrote %s with %s:", plain(res.File), counted(len(res.Artifacts), "artifact"))
	width := 0
	for _, a := range res.Artifacts {
		width = max(width, len(a.Name))
	}
	listSome(p, res.Artifacts, maxListed, "--dry-run -o json", func(a scaffold.Found) {
		p.linef("  %-*s  %s in %s", width, a.Name, a.Layout, plain(a.Dir))
	})
	if res.Pipeline != nil {
		p.linef("Wrote %s. Its first lines say what to replace in it.", plain(res.Pipeline.File))
	}
	if len(res.LeftOut) > 0 {
		p.linef("Left out:")
	}
	listSome(p, res.LeftOut, maxOmissions, "--dry-run -o json", func(o scaffold.Omission) {
		p.linef("  %s: %s", plain(o.Path), plain(o.Reason))
	})
	if len(res.Variables) > 0 || res.FluxVersion != "" {
		p.linef("Only the cluster knows these for sure. In %s:", plain(res.File))
	}
	if res.FluxVersion != "" {
		p.linef("  confirm that flux.version is %s", res.FluxVersion)
	}
	for _, v := range res.Variables {
		if v.Value == "" {
			p.linef("  fill in the variable %s", v.Name)
		} else {
			p.linef("  confirm that the variable %s is %s", v.Name, plain(v.Value))
		}
	}
	p.linef("Checked offline: %s", findingCount(res.Check.Findings))
	problems := ci.Problems(res.Check.Findings, func(report.Place) string { return "" })
	errs := slices.DeleteFunc(problems, func(f ci.Problem) bool { return f.Severity != report.SeverityError })
	listSome(p, errs, maxErrors, "fluxpack check", func(f ci.Problem) {
		where := ""
		if f.File != "" {
			where = local(f.Place).String() + ": "
		}
		p.linef("  %s %s", p.styled(red, "error:"), plain(where+f.Message))
	})
	next := "fluxpack check"
	switch {
	case res.File == config.DefaultFile:
	case shellSafeRE.MatchString(res.File):
		next += " -c " + res.File
	default:
		next += " -c '" + strings.ReplaceAll(plain(res.File), "'", `'\''`) + "'"
	}
	p.linef("Next: %s", p.styled(bold, next))
}

// listSome prints the first of some items, and says which command lists the rest.
func listSome[T any](p *printer, items []T, most int, command string, printItem func(T)) {
	for _, item := range items[:min(most, len(items))] {
		printItem(item)
	}
	if len(items) > most {
		p.linef("  and %d more, which %s lists", len(items)-most, command)
	}
}
