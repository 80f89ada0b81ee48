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

	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/files/limit"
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

// app is one invocation.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	configFile string
	// configGiven says that --config was typed, so the file must exist.
	configGiven bool
	format      string
	cacheDir    string
	offline     bool
	timeout     time.Duration
	debug       bool
	skip        []string
	checks      pipeline.Checks
	limitFlags  []string
	limits      limit.Limits
	// checkIfDenied lets the checks stand in for a diff that a registry denies.
	checkIfDenied bool

	progress *progress
	// cache opens the run's one cache, once flags are parsed.
	cache func() *cache.Cache
	// lock is that of the loaded config, or nil.
	lock *lock.Lock
	// sourceDirs maps each local source to its directory, so that printed places
	// lead from the working directory to the file.
	sourceDirs map[string]string
	exitCode   int
	ci         ciState
}

// Main runs the process's command line and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean stop; a second one is not caught.
	context.AfterFunc(ctx, stop)

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, progress: newProgress(os.Stderr)}
	a.cache = sync.OnceValue(a.openCache)
	// All that a failure leaves is a directory among the temporary files.
	defer func() { _ = a.cache().Close() }()
	root := a.rootCommand()
	a.startCI(root, os.Args[1:])
	nameAfter(root, os.Args[0])
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		if _, ours := errors.AsType[*report.Error](err); !ours {
			err = usageError(cmd, err)
		}
		a.recoverFormat(os.Args[1:])
		if !a.ci.claimed {
			a.ci.files.recoverFrom(os.Args[1:])
		}
		a.finish(ctx, failure(err), nil)
	}
	a.finishCI()
	return a.exitCode
}

func usagef(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleUsage, report.Place{}, format, args...)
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
	if rep.Failed() && ctx.Err() != nil {
		a.explainCancellation(ctx, rep)
	}
	rep.Add("", a.cache().Warnings()...)
	rep.Findings = report.Tidy(rep.Findings)
	a.exitCode, a.ci.report = exitCode(rep.Findings), rep
	a.printFindings(rep.Findings)
	if err := a.result(rep, text); err != nil {
		a.printFindings(report.Findings(err))
		a.exitCode = exitInvalid
	}
}

// explainCancellation replaces the errors of everything that was cut short with their one cause.
func (a *app) explainCancellation(ctx context.Context, rep *report.Report) {
	rep.Findings = slices.DeleteFunc(rep.Findings, func(f report.Finding) bool {
		return f.Severity == report.SeverityError && (f.Rule == report.RuleRemote || f.Rule == report.RuleOther)
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		rep.Fail(report.Remotef("gave up after %s, while %s", a.timeout, a.progress.current()).
			Fix("run it again to finish the job, or allow more time with --timeout"))
		return
	}
	rep.Fail(report.Errorf(report.RuleInterrupted, report.Place{}, "interrupted").Fix("run it again to finish the job"))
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
