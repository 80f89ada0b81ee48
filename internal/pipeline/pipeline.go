// Package pipeline runs the stages in order, and runs each one concurrently:
//
//	select → fetch → compose → check → pack → write or publish
//
// An artifact that pins others goes through the stages after them, with their
// digests as input.
//
// A stage sees only what the one before it returned. Nothing is written or
// published unless every selected artifact came through the stages before.
package pipeline

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
)

// Request is what every command that reads a config asks for.
type Request struct {
	Config *config.Config
	// Names are globs that select artifacts. None selects all.
	Names []string
	// Files, when set, stands in for the config's directory.
	Files tree.Reader
	// Remotes holds the registry client and the settings for fetching.
	Remotes  source.Options
	Checks   Checks
	Stamp    Stamp
	Progress Progress
	// Reports are files that the caller writes about the run. They never ship.
	Reports []string
}

// Progress hears of work as it starts. The function that Stage returns is
// called once per finished unit, from any goroutine.
type Progress interface {
	Stage(verb string, total int, noun string) (advance func())
}

// run is the state of one command.
type run struct {
	Request
	sources *sources
	report  *report.Report
	// keepsObjects holds on to what the checks built, which is most of a run's memory.
	keepsObjects bool
}

// job is one artifact on its way through the stages.
type job struct {
	spec     config.Artifact
	captures pattern.Captures
	// from is the tag or digest that a promotion starts at, or that a preview is compared with.
	from string
	// tags are those of this run: the spec's, unless the command replaces them.
	tags []string
	// pins are the jobs that its sync includes name, and level is above all of theirs.
	pins  []*job
	level int
	// pinned has the addresses at which they were rendered.
	pinned []string
	// components is Flux's own manifests, for a bootstrap.
	components []byte
	entry      *report.Artifact
	composed   *compose.Result
	// checked is nil unless the check ran, and the run keeps objects.
	checked  *check.Result
	packed   *pack.Artifact
	plan     *push.Plan
	findings []report.Finding
}

func (j *job) fail(err error) { j.findings = append(j.findings, report.Findings(err)...) }

// start begins a run whose outputs, which must never ship, are at these paths.
func start(req Request, outputs ...string) *run {
	outputs = append(outputs, req.Reports...)
	if req.Config.File != "" {
		outputs = append(outputs, lock.PathFor(req.Config.File))
	}
	return &run{Request: req, sources: newSources(req, outputs), report: report.New()}
}

// finish releases the sources.
func (r *run) finish() {
	if err := r.sources.close(); err != nil {
		r.report.Add("", report.Warningf(report.RuleCleanup, report.Place{}, "temporary files were left behind: %v", err))
	}
}

// each runs a CPU-bound stage on every job and moves its findings to the report.
func (r *run) each(ctx context.Context, verb string, jobs []*job, stage func(*job)) {
	advance := r.Progress.Stage(verb, len(jobs), "artifact")
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for _, j := range jobs {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			stage(j)
			advance()
			return nil
		})
	}
	r.report.Fail(g.Wait())
	for _, j := range jobs {
		r.report.Add(j.spec.Name, j.findings...)
		j.findings = nil
	}
}
