package cli

import (
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/scaffold"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

// maxOmissions is how many paths that were left out the text lists.
const maxOmissions = 20

var shellSafeRE = regexp.MustCompile(`^[\w./\\:-]+$`)

// initResult is the document that init prints for -o json.
type initResult struct {
	File   string `json:"file"`
	DryRun bool   `json:"dryRun,omitempty"`
	*scaffold.Proposal
}

func (a *app) initCommand() *cobra.Command {
	var opts pipeline.InitOptions
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a first config for a directory",
		Long: `Look at DIR, or the working directory, and write a config there, with its
schema for editors in .fluxpack.

It recognises Flux cluster directories, kustomize bases and overlays, one-file
apps and plain manifests. A relative --config starts at DIR.`,
		Example: `  fluxpack init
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
			proposal, err := pipeline.Init(ctx, file, opts, a.limits)
			if err != nil {
				return err
			}
			res := initResult{File: file, DryRun: opts.DryRun, Proposal: proposal}
			return a.result(res, func(p *printer) { p.initResult(res) })
		}),
	}
	cmd.Flags().StringVar(&opts.URL, "url", config.DefaultURLPrefix, "`prefix` of each artifact's address")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "replace an existing config")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "print the config, and write nothing")
	return cmd
}

func (p *printer) initResult(res initResult) {
	if res.DryRun {
		p.linef("%s", strings.TrimSuffix(res.Config, "\n"))
		return
	}
	p.linef("Wrote %s with %s:", plain(res.File), counted(len(res.Artifacts), "artifact"))
	width := 0
	for _, a := range res.Artifacts {
		width = max(width, len(a.Name))
	}
	for _, a := range res.Artifacts {
		p.linef("  %-*s  %s in %s", width, a.Name, a.Layout, plain(a.Dir))
	}
	if len(res.LeftOut) > 0 {
		p.linef("Left out:")
	}
	for i, o := range res.LeftOut {
		if i == maxOmissions {
			p.linef("  and %d more, which --dry-run -o json lists", len(res.LeftOut)-i)
			break
		}
		p.linef("  %s: %s", plain(o.Path), plain(o.Reason))
	}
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

func (a *app) importCommand() *cobra.Command {
	var urlPrefix string
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Print a config made from Flux objects",
		Long: `Print the fluxpack.yaml that gives the same files as an ArtifactGenerator, a
Bundle or a GitRepository with include. Give it those objects, the sources they
name and the Kustomizations that read them. FILE may be a directory, or - for
standard input. What cannot be carried over is a warning, and a comment in the config.`,
		Example: "  fluxpack import clusters/staging --url oci://registry.example.com/staging > fluxpack.yaml",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.action(func(_ context.Context, args []string) error {
			result, err := pipeline.Import(args, a.In, urlPrefix, a.limits)
			if err != nil {
				return err
			}
			a.printFindings(result.Findings)
			return a.printYAML(result.Content, result)
		}),
	}
	cmd.Flags().StringVar(&urlPrefix, "url", config.DefaultURLPrefix, "`prefix` of the artifacts' addresses")
	return cmd
}

func (a *app) schemaCommand() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the config, for editors",
		Args:  cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			if write {
				file, err := pipeline.WriteSchema(a.job.ConfigFile)
				if err != nil {
					return err
				}
				return a.result(struct {
					File string `json:"file"`
				}{file}, func(p *printer) { p.linef("Wrote %s", plain(file)) })
			}
			schema, err := config.Schema()
			if err != nil {
				return err
			}
			return a.result(json.RawMessage(schema), func(p *printer) { p.linef("%s", schema[:len(schema)-1]) })
		}),
	}
	cmd.Flags().BoolVar(&write, "write", false, "write it to "+config.SchemaFile+" beside the config")
	return cmd
}
