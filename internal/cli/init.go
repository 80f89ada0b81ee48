package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/scaffold"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/local"
)

// printInstead is the way around a checkout that cannot be written.
const printInstead = "print it instead: `fluxpack init --dry-run` prints a config, and `fluxpack schema` the schema"

// maxOmissions is how many paths that were left out the text lists.
const maxOmissions = 20

var (
	urlVariableRE = regexp.MustCompile(`\$\{\w+(:-[^{}@]*)?\}`)
	shellSafeRE   = regexp.MustCompile(`^[\w./\\:-]+$`)
)

type initFlags struct {
	url           string
	force, dryRun bool
}

// initResult is the document that init prints for -o json.
type initResult struct {
	File   string `json:"file"`
	DryRun bool   `json:"dryRun,omitempty"`
	*scaffold.Proposal
}

func (a *app) initCommand() *cobra.Command {
	var f initFlags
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
			file, err := a.initFile(args)
			if err != nil {
				return err
			}
			proposal, err := a.propose(ctx, file, f.url)
			if err == nil && !f.dryRun {
				err = writeConfig(file, proposal.Config, f.force)
				if err == nil {
					_, err = writeSchema(file)
				}
			}
			if err != nil {
				return err
			}
			res := initResult{File: file, DryRun: f.dryRun, Proposal: proposal}
			return a.result(res, func(p *printer) { p.initResult(res) })
		}),
	}
	cmd.Flags().StringVar(&f.url, "url", config.DefaultURLPrefix, "`prefix` of each artifact's address")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace an existing config")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the config, and write nothing")
	return cmd
}

// initFile returns where the config goes. Its paths start at its own directory,
// so that has to be the one that is looked at.
func (a *app) initFile(args []string) (string, error) {
	file := a.configFile
	if len(args) > 0 {
		if !filepath.IsAbs(file) {
			file = filepath.Join(args[0], file)
		}
		dir, err := filepath.Abs(args[0])
		if err != nil {
			return "", err
		}
		if abs, err := filepath.Abs(file); err != nil || filepath.Dir(abs) != dir {
			return "", usagef("the config must lie in %s, where its paths start", args[0]).Fix("give --config a file name alone")
		}
	}
	dir := filepath.Dir(file)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", usagef("%s is not a directory", dir).Fix("name the directory that holds the manifests")
	}
	a.sourceDirs = map[string]string{"": dir}
	return file, nil
}

func (a *app) propose(ctx context.Context, file, url string) (*scaffold.Proposal, error) {
	url = "oci://" + strings.TrimRight(strings.TrimPrefix(url, "oci://"), "/")
	// Variables get their values later. A digit fits a host, a port and a path.
	if _, err := ociref.Parse(urlVariableRE.ReplaceAllString(url, "0") + "/name"); err != nil {
		return nil, usagef("--url is not the start of an address").Fix("use oci://HOST or oci://HOST/PATH, with a lower-case path and no tag or credentials")
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	source := local.New(config.Source{Path: dir}, a.limits)
	defer source.Close()
	files, err := source.Fetch(ctx, driver.Pin{})
	if err != nil {
		return nil, err
	}
	proposal, err := scaffold.Propose(files, scaffold.Options{Project: filepath.Base(dir), URL: url, Config: filepath.Base(file), Limits: a.limits})
	return proposal, errors.Join(err, ctx.Err())
}

// writeConfig replaces a file only with force, and then in one step.
func writeConfig(file, text string, force bool) error {
	target := file
	if force {
		target = file + "." + strconv.Itoa(os.Getpid()) + ".tmp"
	}
	f, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) && !force {
		return usagef("%s already exists", file).Fix("use --dry-run to see what init would write, or --force to replace it")
	}
	if err == nil {
		_, err = f.WriteString(text)
		if err = errors.Join(err, f.Close()); err == nil && force {
			err = os.Rename(target, file)
		}
		if err != nil {
			err = errors.Join(err, os.Remove(target))
		}
	}
	if err != nil {
		return report.CannotWrite(file, err, printInstead)
	}
	return nil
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
