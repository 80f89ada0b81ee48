package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/oci"
	"github.com/fluxpack/fluxpack/internal/report"
)

// quietCommands tell GitHub nothing.
var quietCommands = []string{"render", "version", "help", "completion", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd}

// reportFlags maps each flag that names a report file to the place of its value.
func (a *app) reportFlags() map[string]*string {
	return map[string]*string{"report": &a.job.Files.Report, "dotenv": &a.job.Files.Dotenv, "code-quality": &a.job.Files.CodeQuality}
}

// begin gives root its arguments, notes the files that they name, and masks credentials before anything is printed.
func (a *app) begin(root *cobra.Command, args []string) {
	root.SetArgs(args)
	cmd, _, _ := root.Find(args) // a mistyped command gives the root
	a.line, a.job.Command = scan(cmd, args), cmd.CommandPath()

	// After a mistake nothing tells which arguments were meant as inputs, so all count.
	names := slices.Concat(a.line.words, a.job.Env.ActionFiles(), []string{a.job.ConfigFile})
	for flag, values := range a.line.values {
		if a.reportFlags()[flag] == nil {
			names = append(names, values...)
		}
	}
	a.inputs = append(a.inputs, ci.RegularFiles(names...)...)
	if file, ok := a.In.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			a.inputs = append(a.inputs, info)
		}
	}

	quiet := len(args) == 0 || len(a.line.words) > 0 && slices.Contains(quietCommands, a.line.words[0])
	a.tellsGitHub = a.job.Env.OnGitHub() && !quiet
	if a.tellsGitHub {
		for _, flag := range credentialFlags {
			ci.Mask(a.Err, a.line.values[flag]...)
		}
		ci.Mask(a.Err, oci.EnvCredentials(a.job.Env.Get))
	}
}

// recoverOutputs applies the flags that cobra stopped before, so that a
// mistake still yields the documents that a script is waiting for.
func (a *app) recoverOutputs() {
	if format := a.line.last("output"); format == formatJSON || format == formatYAML {
		a.format = format
	}
	for flag, path := range a.reportFlags() {
		if value := a.line.last(flag); !a.started && !strings.HasPrefix(value, "-") {
			*path = value
		}
	}
}

// end hands the outcome to the CI job, however the command ended.
func (a *app) end() {
	rep := a.report
	if rep == nil && !a.started {
		return // only the help or the version was printed
	}
	if rep == nil {
		rep = report.New()
		rep.Add("", a.job.Findings...)
	}
	var err error
	// A run that got as far as an artifact or a remote has understood its arguments.
	if a.exitCode == exitInvalid && len(rep.Artifacts) == 0 {
		err = a.job.Files.Spare(a.inputs, "the command was also given to read")
	}
	err = errors.Join(err, a.job.WriteFiles(rep))
	rep.Fail(err)
	a.printFailures(report.Findings(err))
	if a.tellsGitHub {
		a.printFailures(a.job.TellGitHub(a.Err, rep))
	}
}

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
	a.job.Env, a.inAction, a.withoutSecrets = action.Env, true, action.WithoutSecrets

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
