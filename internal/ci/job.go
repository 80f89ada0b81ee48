package ci

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
)

// Job is what one run keeps for the CI job around it.
type Job struct {
	Env Env
	// Command is the full name of the command, such as "fluxpack push".
	Command    string
	ConfigFile string
	// SourceDirs maps each local source to its directory. The name "" is for the files beside the config.
	SourceDirs map[string]string
	Files      ReportFiles
	// Findings are all that were printed.
	Findings []report.Finding
	// Printed is the result as the command printed it, if the summary is to show that.
	Printed Printed
}

// TellGitHub writes annotations to log, the step summary and the step's outputs. It returns what went wrong in that.
func (j *Job) TellGitHub(log io.Writer, rep *report.Report) []report.Finding {
	problems := j.problems("GITHUB_WORKSPACE")
	_ = Annotate(log, problems) // there is nowhere to report a broken log
	var failures []report.Finding
	err := appendTo(j.Env.Get("GITHUB_STEP_SUMMARY"), func(w io.Writer, size int64) error {
		return WriteSummary(w, j.Command, rep, problems, &j.Printed, size)
	})
	if err != nil {
		failures = append(failures, report.Warningf(report.RuleOutput, report.Place{}, "cannot write the step summary: %v", err))
	}
	// Later steps act on the outputs, so their loss is an error.
	err = appendTo(j.Env.Get("GITHUB_OUTPUT"), func(w io.Writer, _ int64) error {
		file, err := j.saveReport(rep)
		return errors.Join(err, WriteOutputs(w, rep, file))
	})
	if err != nil {
		failures = append(failures, report.Errorf(report.RuleOutput, report.Place{}, "cannot write the step's outputs: %v", err).
			Fix("make GITHUB_OUTPUT and RUNNER_TEMP writable, with room on their disk, or set FLUXPACK_CI=off").Finding)
	}
	return failures
}

// appendTo adds to the file of this name, unless the name is empty.
func appendTo(name string, write func(w io.Writer, size int64) error) error {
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
func (j *Job) saveReport(rep *report.Report) (string, error) {
	f, err := os.CreateTemp(j.Env.Get("RUNNER_TEMP"), "fluxpack-report-*.json")
	if err != nil {
		return "", err
	}
	// A later step may run in a container, as another user.
	if err := errors.Join(f.Chmod(0o644), writeJSON(f, rep), f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

// LocalPlace gives a file on this machine its path from the working directory.
func (j *Job) LocalPlace(at report.Place) report.Place {
	dir, local := j.SourceDirs[at.Source]
	if !local || filepath.IsAbs(at.File) {
		return at
	}
	at.Source, at.File = "", filepath.Join(dir, filepath.FromSlash(at.File))
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, at.File); err == nil {
			at.File = rel
		}
	}
	return at
}

// problems locates the findings in the checkout whose root a variable names.
// Fetched and generated files have no path there.
func (j *Job) problems(variable string) []Problem {
	return Problems(j.Findings, func(at report.Place) string {
		_, local := j.SourceDirs[at.Source]
		if at.File == "" || !local && (at.Source != "" || !filepath.IsAbs(at.File)) {
			return ""
		}
		return checkoutPath(j.Env.Get(variable), j.LocalPlace(at).File)
	})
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

// Env is the environment of a run. It has the contract of os.LookupEnv.
type Env func(name string) (value string, ok bool)

// Get returns "" for a variable that is not set.
func (e Env) Get(name string) string {
	value, _ := e(name)
	return value
}

// With returns e with one variable replaced. An empty value leaves the variable as it is.
func (e Env) With(name, value string) Env {
	return func(asked string) (string, bool) {
		if asked == name && value != "" {
			return value, true
		}
		return e(asked)
	}
}

// OnGitHub reports whether GitHub's runner reads the run's output.
func (e Env) OnGitHub() bool {
	return e.Get("GITHUB_ACTIONS") == "true" && e.Get("FLUXPACK_CI") != "off"
}

// LogSafe passes text through defuse if a runner could take it for a command.
func (e Env) LogSafe(text string, defuse func(string) string) string {
	if e.OnGitHub() {
		return defuse(text)
	}
	return text
}

// IsJobToken knows the job tokens of GitHub Actions, GitLab CI and Azure
// Pipelines by their prefixes, or by the variables that hold them.
func (e Env) IsJobToken(value string) bool {
	variables := []string{"CI_JOB_TOKEN", "CI_REGISTRY_PASSWORD", "CI_DEPENDENCY_PROXY_PASSWORD", "SYSTEM_ACCESSTOKEN"}
	held := value != "" && slices.ContainsFunc(variables, func(name string) bool { return e.Get(name) == value })
	return held || strings.HasPrefix(value, "ghs_") || strings.HasPrefix(value, "glcbt-")
}
