package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/report"
)

// actionCommand is the body of action.yml.
func (a *app) actionCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "action",
		Short:  "Run the command that the GitHub Action's inputs describe",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return a.runAction(cmd.Context(), cmd.Root()) },
	}
}

// actionCommands describes every command below root that does a job of its own.
func actionCommands(root *cobra.Command) []ci.Command {
	var commands []ci.Command
	walkCommands(root, func(cmd *cobra.Command) {
		command := ci.Command{Name: strings.TrimPrefix(cmd.CommandPath(), root.CommandPath()+" ")}
		if !cmd.IsAvailableCommand() || cmd.HasSubCommands() || strings.HasPrefix(command.Name, "completion") {
			return
		}
		note := func(flag *pflag.Flag) {
			command.Flags = append(command.Flags, flag.Name)
			if !takesOneValue(flag) {
				command.Lists = append(command.Lists, flag.Name)
			}
		}
		cmd.LocalFlags().VisitAll(note)
		cmd.InheritedFlags().VisitAll(note)
		commands = append(commands, command)
	})
	return commands
}

func (a *app) configHosts(configFile string) ([]string, error) {
	a.job.ConfigFile = cmp.Or(configFile, a.job.ConfigFile)
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	return artifactHosts(cfg), nil
}

func (a *app) runAction(ctx context.Context, outer *cobra.Command) error {
	action, err := ci.ReadAction(a.job.Env, ci.Program{Commands: actionCommands(outer), ConfigHosts: a.configHosts})
	if err != nil || action.Command == ci.NoCommand {
		return err
	}
	a.job.Env, a.inAction, a.withoutSecrets = action.Env, true, action.WithoutSecrets
	if action.OutputFile == "" {
		return a.runInputs(ctx, action)
	}

	var result bytes.Buffer
	log := a.Out
	a.Out = &result
	err = a.runInputs(ctx, action)
	a.Out = log
	if err != nil || a.exitCode != exitOK {
		// Half a result must not replace a whole one, but it may explain the failure.
		_, _ = result.WriteTo(log) // the step fails anyway
		return err
	}
	a.printFailures(report.Findings(saveResult(action.OutputFile, result.Bytes())))
	return nil
}

// runInputs runs the command line that the Action's inputs stand for.
func (a *app) runInputs(ctx context.Context, action ci.Action) error {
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
		return report.Usagef("the input args: %w", err).
			Fix("write one argument per line, as in --timeout=5m; see fluxpack %s --help", action.Command)
	}
	// The output "changed" tells of a difference.
	if a.exitCode == exitDifferent {
		a.exitCode = exitOK
	}
	return nil
}

func saveResult(file string, result []byte) error {
	err := os.MkdirAll(filepath.Dir(file), 0o777)
	if err == nil {
		err = atomicfile.Overwrite(file, result)
	}
	if err != nil {
		return report.CannotWrite("the file of the input output-file, "+file, err, "name a file that can be written")
	}
	return nil
}
