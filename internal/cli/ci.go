package cli

import (
	"cmp"
	"errors"
	"io"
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

// summarisedCommands have a result for people that says more than a table of artifacts, and holds no manifest.
var summarisedCommands = []string{"history", "rollback", "resume", "wait", "clean", "lock", "verify", "inspect", "list"}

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
	a.tellsGitHub = a.job.Env.OnGitHub() && (a.inAction || !quiet)
	if a.tellsGitHub {
		for _, flag := range credentialFlags {
			ci.Mask(a.Err, a.line.values[flag]...)
		}
		ci.Mask(a.Err, oci.EnvCredentials(a.job.Env.Get))
	}
	isText := cmp.Or(a.line.last("output"), formatText) == formatText
	if a.tellsGitHub && isText && slices.Contains(summarisedCommands, cmd.Name()) {
		a.Out = io.MultiWriter(&a.job.Printed, a.Out)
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
