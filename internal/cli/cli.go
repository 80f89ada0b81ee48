// Package cli is the command line: the only code that reads flags, prints or
// chooses an exit code. Results go to stdout, and everything else to stderr.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// Exit codes.
const (
	exitOK          = 0
	exitDifferent   = 1
	exitInvalid     = 2
	exitRemote      = 3
	exitInterrupted = 130
)

// Streams are a run's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// app is one invocation.
type app struct {
	Streams
	// job has the environment, and all that the run tells its CI job.
	job  ci.Job
	line commandLine
	// inputs are the files that the run may have been given to read, as they were at its start.
	inputs []os.FileInfo
	// started says that the flags were parsed, and the report files checked.
	started     bool
	tellsGitHub bool

	// configGiven says that --config was typed, so the file must exist.
	configGiven bool
	format      string
	cacheDir    string
	offline     bool
	timeout     time.Duration
	debug       bool
	checks      pipeline.Checks
	limits      limit.Limits
	// configVersion is 0 without --config-version.
	configVersion int
	// inAction says that the run is the GitHub Action's, and withoutSecrets that GitHub gave its pull request none.
	inAction, withoutSecrets bool

	// running ends when the command is to stop.
	running  context.Context
	progress *progress
	// cache opens the run's one cache, once flags are parsed.
	cache func() *cache.Cache
	// lock is that of the loaded config, or nil.
	lock *lock.Lock
	// clients are those that the run has made, and pullOnly says that they ask for no right to push.
	clients  []*registry.Client
	pullOnly bool
	// warnings are about the command line, and join the report.
	warnings []report.Finding
	// report is nil for a command that has a document of its own.
	report   *report.Report
	exitCode int
}

// Main calls Run with the process's command line, environment and streams, until a signal stops it.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean stop; a second one is not caught.
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args, os.LookupEnv, Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

// Run runs a command line, which starts with the program's name, and returns its exit code.
// It never changes the process's environment, which the cloud SDKs and credential helpers read in place of env.
func Run(ctx context.Context, args []string, env ci.Env, streams Streams) int {
	a := &app{Streams: streams, running: ctx, job: ci.Job{Env: env}, progress: newProgress(streams.Err, env)}
	a.cache = sync.OnceValue(a.openCache)
	// If this fails, it only leaves a directory among the temporary files.
	defer func() { _ = a.cache().Close() }()
	root := a.rootCommand()
	a.begin(root, args[1:])
	nameAfter(root, args[0])
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		if _, ours := errors.AsType[*report.Error](err); !ours {
			err = usageError(cmd, err)
		}
		a.recoverOutputs()
		a.finish(ctx, failure(err), nil)
	}
	a.end()
	return a.exitCode
}

// untilStopped returns the result of read, or an error as soon as the command is to stop. Any file that a user names may be
// a pipe, whose reading nothing interrupts. read must change nothing, since it then goes on unheeded.
func untilStopped[V any](a *app, read func() (V, error)) (V, error) {
	return memo.Abandonable(a.running, read)
}

// stdoutFailure describes an error in printing a result. It returns nil for nil.
func stdoutFailure(err error) error {
	if err == nil {
		return nil
	}
	return report.CannotWrite("the result to standard output", err, "send it somewhere else")
}

func failure(err error) *report.Report {
	rep := report.New()
	rep.Fail(err)
	return rep
}

// finish prints a command's report and sets the exit code. text prints the
// results for people; it runs after a failure too.
func (a *app) finish(ctx context.Context, rep *report.Report, text func(*printer)) {
	a.progress.stop()
	if cause := context.Cause(ctx); report.IsLimit(cause) {
		// The texts that were refused for it look broken or empty, so no other finding can be trusted.
		rep.Findings, rep.Diff = report.Findings(cause), nil
	} else if rep.Failed() && cause != nil {
		a.explainCancellation(ctx, rep)
	}
	rep.Add("", report.Without(a.outsideWarnings(), rep.Findings)...)
	rep.Add("", a.registryWarnings()...) // only now is it known which repositories the run has created
	for i, f := range rep.Findings {
		// The comment is written after the pipeline, which has raised the other warnings.
		if f.Rule == report.RuleComment {
			rep.Findings[i] = a.checks.Raise(config.Check{}, f)
		}
	}
	rep.Findings = report.Tidy(rep.Findings)
	a.exitCode, a.report = exitCode(rep.Findings), rep
	if rep.Diff == nil {
		a.printFindings(rep.Findings)
	} else {
		defer a.printDiffFindings(rep.Findings)
	}
	a.printFailures(report.Findings(a.result(rep, text)))
}

// outsideWarnings returns the warnings that no command's own work gives.
func (a *app) outsideWarnings() []report.Finding {
	return slices.Concat(a.warnings, a.cache().Warnings())
}

// printFailures prints what went wrong in handing over a result. An error among them fails the run.
func (a *app) printFailures(findings []report.Finding) {
	a.printFindings(findings)
	if report.HasErrors(findings) {
		a.exitCode = exitInvalid
	}
}

// explainCancellation replaces the errors of everything that was cut short with their one cause.
func (a *app) explainCancellation(ctx context.Context, rep *report.Report) {
	rep.Findings = slices.DeleteFunc(rep.Findings, func(f report.Finding) bool {
		return f.Severity == report.SeverityError && (f.Rule == report.RuleRemote || f.Rule == report.RuleOther)
	})
	rep.Fail(a.stopError(ctx))
}

// stopError words the end of ctx.
func (a *app) stopError(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return report.Remotef("gave up after %s, while %s", a.timeout, a.progress.current()).
			Fix("run it again to finish the job, or allow more time with --timeout")
	}
	return report.Errorf(report.RuleInterrupted, report.Place{}, "interrupted").Fix("run it again to finish the job")
}

func exitCode(findings []report.Finding) int {
	code := exitOK
	for _, f := range findings {
		switch {
		case f.Severity != report.SeverityError:
		case f.Rule == report.RuleInterrupted:
			return exitInterrupted
		case f.Rule != report.RuleRemote:
			code = exitInvalid
		case code == exitOK:
			code = exitRemote
		}
	}
	return code
}
