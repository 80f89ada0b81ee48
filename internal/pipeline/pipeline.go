// Package pipeline has one function per command. Each takes the selected artifacts through some of these stages:
//
//	select → fetch → prepare → compose → check → pack → plan → guard → publish
//
// A stage is a function from the value of the stage before it to a new value, such as from a composedArtifact to a
// checkedArtifact, and runs on many artifacts at once. An artifact that pins others is on a higher level than they
// are, and goes from prepare to plan after them, with their digests as input. When all levels are through, the rules
// over whole clusters judge the artifacts together.
//
// Nothing is written or published unless every selected artifact came through the stages before, or a push is told
// to keep going without those that did not. The report is made last, from the values that the stages returned.
package pipeline

import (
	"cmp"
	"errors"
	"sync"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/chart"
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
	// SignKey is the file of the key that the command signs with, if there is one. It never ships.
	SignKey string
	// Warnings, unless nil, returns those that have arisen outside the stages so far, as about the cache.
	Warnings func() []report.Finding
	// Parser parses all YAML of the run. If it is nil, one is made from the limits of Remotes.
	Parser *yamldoc.Parser
	// Evaluating, unless nil, is told of each version of an artifact that the run evaluates, from any goroutine.
	Evaluating func(*cluster.Artifact)
}

// withParser returns req with a Parser.
func (req Request) withParser() Request {
	if req.Parser == nil {
		req.Parser = yamldoc.NewParser(req.Remotes.Limits)
	}
	return req
}

// Progress hears of work as it starts. The function that Stage returns is
// called once per finished unit, from any goroutine.
type Progress interface {
	Stage(verb string, total int, noun string) (advance func())
}

// run is the state of one command. Only the command's own goroutine changes it, between stages.
type run struct {
	Request
	results
	// byName has each artifact that was ever selected.
	byName  map[string]*selectedArtifact
	sources *sources
	charts  *chart.Provider
	// witnesses knows the charts that the evaluations of each artifact rest on.
	witnesses memo.Map[*cluster.Artifact, *chart.Witness]
	// earlier is what earlierWork returned. The run of a base shares it.
	earlier *cache.Bundle
	// leftOut says that the config has artifacts that are not selected.
	leftOut bool
	// sets is what evaluateFleet returned.
	sets     []*cluster.Set
	findings []report.Finding
	versions publishedVersions
	// base is nil unless the run compares with a commit.
	base    *baseSide
	novelty novelty
	// author is set by the commands that can move a tag or add to its history.
	author history.Author
	// repair is Publishing.Repair.
	repair bool
	// targetsByRepository has the checked artifacts, as they were at its first call since indexTargets.
	targetsByRepository func() map[ociref.Repository][]*pinTarget
}

// start begins a run whose outputs, which must never ship, are at these paths.
func start(req Request, outputs ...string) *run {
	req = req.withParser()
	outputs = append(outputs, req.Reports...)
	if req.Config.File != "" {
		outputs = append(outputs, lock.PathFor(req.Config.File))
	}
	r := &run{Request: req, sources: newSources(req, outputs), earlier: earlierWork(req)}
	r.charts = chart.New(req.Config.Sources, req.Remotes, req.Checks.Program)
	r.indexTargets()
	return r
}

func (r *run) indexTargets() {
	r.targetsByRepository = sync.OnceValue(func() map[ociref.Repository][]*pinTarget {
		byRepository := map[ociref.Repository][]*pinTarget{}
		for _, target := range r.allTargets() {
			byRepository[target.spec.Repository] = append(byRepository[target.spec.Repository], target)
		}
		return byRepository
	})
}

// finish records the command's own error, if any, releases the sources and returns the report.
func (r *run) finish(err error) *report.Report {
	r.fail(err)
	if r.earlier != nil {
		r.earlier.Save()
	}
	if err := errors.Join(r.sources.close(), r.charts.Close()); err != nil {
		r.add("", report.Warningf(report.RuleCleanup, report.Place{}, "temporary files were left behind: %v", err))
	}
	r.addOutsideWarnings()
	r.markRest()
	return r.report(r.saidOnce(r.findings))
}

// add records findings about the named artifact, or about the whole run if the name is "".
// A warning that is raised to an error fails its artifact.
func (r *run) add(artifact string, findings ...report.Finding) {
	for _, f := range findings {
		f.Artifact = cmp.Or(f.Artifact, artifact)
		about := r.selectedAbout(f.Artifact)
		raised := r.raise(f, about)
		if raised.Severity != f.Severity && f.Artifact != "" {
			markFailed(r, about...)
		}
		r.findings = append(r.findings, raised)
	}
}

// fail records err, which may be nil or joined, as findings about the whole run.
func (r *run) fail(err error) { r.add("", report.Findings(err)...) }

// failed reports whether any finding so far is an error.
func (r *run) failed() bool { return report.HasErrors(r.findings) }
