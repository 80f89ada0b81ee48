package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/report"
)

// actionCommand is the body of action.yml.
func (a *app) actionCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "action",
		Short:  "Run the command that the GitHub Action's inputs describe",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return a.runAction(cmd.Context()) },
	}
}

func (a *app) runAction(ctx context.Context) error {
	action, err := ci.ReadAction(a.job.Env, func(configFile string) ([]string, error) {
		a.job.ConfigFile = cmp.Or(configFile, a.job.ConfigFile)
		cfg, err := a.loadConfig()
		if err != nil {
			return nil, err
		}
		return artifactHosts(cfg), nil
	})
	if err != nil {
		return err
	}
	a.job.Env, a.checkIfDenied = action.Env, action.FromFork

	root := a.rootCommand()
	a.begin(root, slices.Concat(action.Args, action.Extra))
	// A flag in args may repeat an input, and then wins. Only repeats within args are refused.
	inputs := scan(a.line.cmd, action.Args)
	a.line = scan(a.line.cmd, action.Extra)
	a.warnings = a.line.overriding(inputs)
	if err := root.ExecuteContext(ctx); err != nil {
		if _, ours := errors.AsType[*report.Error](err); ours {
			return err
		}
		return usagef("the input args: %w", err).Fix("write one argument per line, as in --timeout=5m; see fluxpack %s --help", action.Args[0])
	}
	// The output "changed" tells of a difference.
	if a.exitCode == exitDifferent {
		a.exitCode = exitOK
	}
	return nil
}
