package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ciState is what a run keeps for the pipeline around it.
type ciState struct {
	files reportFiles
	// inputs are the files that the run may have been given to read, as they were at its start.
	inputs []os.FileInfo
	// claimed says that the flags were parsed, and files checked.
	claimed bool
	// command is the full name of the command, and quiet says that it tells GitHub nothing.
	command string
	quiet   bool
	// report is nil for a command that has a document of its own.
	report *report.Report
	// findings are all that were printed.
	findings []report.Finding
}

var quietCommands = []string{"render", "version", "help", "completion", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd}

// onGitHub reports whether GitHub's runner reads this process's output.
func onGitHub() bool {
	return os.Getenv("GITHUB_ACTIONS") == "true" && os.Getenv("FLUXPACK_CI") != "off"
}

// logSafe returns text in the form that defuse gives it, where a runner could take it for a command.
func logSafe(text string, defuse func(string) string) string {
	if onGitHub() {
		return defuse(text)
	}
	return text
}

// startCI notes the inputs, and masks credentials before anything is printed. It
// reads the raw arguments, because parsing stops at the first mistake.
func (a *app) startCI(root *cobra.Command, args []string) {
	a.ci.inputs = slices.Concat(a.ci.inputs, a.ci.files.givenIn(args), regularFiles(a.configFile, input("config"), input("from")))
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		a.ci.inputs = append(a.ci.inputs, info)
	}
	cmd, _, _ := root.Find(args) // a mistyped command gives the root
	a.ci.command = cmd.CommandPath()
	words := slices.Concat(strings.Fields(a.ci.command)[1:], args)
	a.ci.quiet = len(words) == 0 || slices.Contains(quietCommands, words[0])
	if !onGitHub() || a.ci.quiet {
		return
	}
	for _, credentials := range append(flagValues(args, "creds", "src-creds", "dst-creds"), envCredentials()) {
		_ = ci.Mask(a.stderr, credentials) // there is nowhere to report a broken stderr
	}
}

// flagValues returns what unparsed arguments give to the named long flags.
func flagValues(args []string, names ...string) []string {
	var values []string
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		name, isFlag := strings.CutPrefix(flag, "--")
		switch {
		case !isFlag || !slices.Contains(names, name):
		case joined:
			values = append(values, value)
		case i+1 < len(args):
			values = append(values, args[i+1])
		}
	}
	return values
}

// finishCI hands the outcome to the pipeline, however the command ended.
func (a *app) finishCI() {
	rep := a.ci.report
	if rep == nil && !a.ci.claimed {
		return // only the help or the version was printed
	}
	if rep == nil {
		rep = report.New()
		rep.Add("", a.ci.findings...)
	}
	if err := a.writeReportFiles(rep); rep.Fail(err) {
		a.printFindings(report.Findings(err))
		a.exitCode = exitInvalid
	}
	if !onGitHub() || a.ci.quiet {
		return
	}
	problems := ci.Problems(a.ci.findings, a.locator("GITHUB_WORKSPACE"))
	_ = ci.Annotate(a.stderr, problems)
	err := appendTo("GITHUB_STEP_SUMMARY", func(w io.Writer, size int64) error { return ci.WriteSummary(w, a.ci.command, rep, problems, size) })
	if err != nil {
		a.printFindings([]report.Finding{report.Warningf(report.RuleOutput, report.Place{}, "cannot write the step summary: %v", err)})
	}
	// Later steps act on the outputs, so that their loss is an error.
	err = appendTo("GITHUB_OUTPUT", func(w io.Writer, _ int64) error {
		file, err := saveReport(rep)
		return errors.Join(err, ci.WriteOutputs(w, rep, file))
	})
	if err != nil {
		a.printFindings(report.Findings(report.Errorf(report.RuleOutput, report.Place{}, "cannot write the step's outputs: %v", err).
			Fix("make GITHUB_OUTPUT and RUNNER_TEMP writable, with room on their disk, or set FLUXPACK_CI=off")))
		a.exitCode = exitInvalid
	}
}

// appendTo adds to the file that a variable names, if it is set.
func appendTo(variable string, write func(w io.Writer, size int64) error) error {
	name := os.Getenv(variable)
	if name == "" {
		return nil
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil {
		// Half of an output would make the runner refuse those of earlier commands too.
		if err = write(f, info.Size()); err != nil {
			_ = os.Truncate(name, info.Size())
		}
	}
	return errors.Join(err, f.Close())
}

// saveReport writes the report to a new file that lasts as long as the job.
func saveReport(rep *report.Report) (string, error) {
	f, err := os.CreateTemp(os.Getenv("RUNNER_TEMP"), "fluxpack-report-*.json")
	if err != nil {
		return "", err
	}
	// A later step may run in a container, as another user.
	if err := errors.Join(f.Chmod(0o644), ci.WriteReport(f, rep), f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

// locator returns the function that finds a place's file in the checkout whose
// root a variable names. Fetched and generated files have no path there.
func (a *app) locator(variable string) func(report.Place) string {
	return func(at report.Place) string {
		_, local := a.sourceDirs[at.Source]
		if at.File == "" || !local && (at.Source != "" || !filepath.IsAbs(at.File)) {
			return ""
		}
		return checkoutPath(os.Getenv(variable), a.localPlace(at).File)
	}
}

// checkoutPath returns the slash path of a file below root, or "" if it is not
// there. The working directory stands in for a root that does not exist, as in
// a container that has the checkout mounted elsewhere.
func checkoutPath(root, file string) string {
	if _, err := os.Stat(root); err != nil {
		root = "."
	}
	root, errRoot := realPath(root)
	file, errFile := realPath(file)
	rel, errRel := filepath.Rel(root, file)
	info, errStat := os.Stat(file)
	if errors.Join(errRoot, errFile, errRel, errStat) != nil || info.IsDir() || !filepath.IsLocal(rel) {
		return ""
	}
	return filepath.ToSlash(rel)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
