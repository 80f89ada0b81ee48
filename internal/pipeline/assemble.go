package pipeline

import (
	"context"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
)

// assembleSelected is assemble for a command that asks no registry. Failures go to the report.
func (r *run) assembleSelected(ctx context.Context) []*job {
	jobs, err := r.selectJobs(ctx, nil)
	if !r.report.Fail(err) {
		r.assemble(ctx, jobs, nil)
	}
	return jobs
}

// assemble takes jobs from their specs to packed artifacts. It goes on past
// a failure wherever it can, so that one run reports every problem.
//
// settle, unless nil, gets each level of jobs while all is well. It may change
// their digests, which the next level pins.
func (r *run) assemble(ctx context.Context, jobs []*job, settle func([]*job)) {
	var needed []string
	for _, j := range jobs {
		needed = append(needed, sourcesOf(j.spec)...)
	}
	r.report.Fail(r.sources.fetch(ctx, needed))
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !r.sources.have(sourcesOf(j.spec)) })

	origin, err := r.origin()
	if r.report.Fail(err) {
		return
	}
	keys, err := r.keys()
	if r.report.Fail(err) {
		return
	}
	for _, level := range byLevel(r.install(ctx, jobs)) {
		level = slices.DeleteFunc(level, func(j *job) bool {
			return slices.ContainsFunc(j.pins, func(pinned *job) bool { return pinned.packed == nil })
		})
		r.each(ctx, "Building", level, func(j *job) { r.build(ctx, j, origin, keys) })
		if settle != nil && !r.report.Failed() {
			settle(level)
		}
	}
}

func (r *run) build(ctx context.Context, j *job, origin provenance.Info, keys *sops.Keys) {
	if err := j.spec.CheckLayer(r.Stamp.MediaTypes); err != nil {
		j.fail(err)
		return
	}
	if r.compose(ctx, j); report.HasErrors(j.findings) {
		return
	}
	if r.check(ctx, j, keys); report.HasErrors(j.findings) {
		return
	}
	packed, err := pack.Pack(j.composed.Files, r.metadata(j, origin))
	if err != nil {
		j.fail(report.Locate(err, j.spec.At))
		return
	}
	j.packed = packed
	j.entry.Status, j.entry.ContentDigest = report.Built, packed.ContentDigest
	j.setDigest(packed.Manifest.Digest)
}

func (r *run) compose(ctx context.Context, j *job) {
	for _, name := range sourcesOf(j.spec) {
		if name != "" {
			j.entry.Sources = append(j.entry.Sources, r.sources.pins[name])
		}
	}
	composed, err := compose.Compose(j.spec, r.sources.ready, fetcher{ctx, r.sources}, r.generator(j), r.Remotes.Limits)
	if err == nil {
		composed.Files, j.findings, err = render.Replace(composed.Files, j.spec.Flux)
	}
	if err != nil {
		j.fail(err)
		return
	}
	j.composed, j.findings = composed, append(j.findings, composed.Warnings...)
	for _, pin := range composed.Vendored {
		j.entry.Sources = append(j.entry.Sources, report.Source{Name: pin.Name, URL: pin.URL, Revision: pin.Revision})
	}
	j.entry.Files = composed.Files.Len()
	for _, p := range composed.Paths {
		j.entry.Paths = append(j.entry.Paths, report.Path{Path: p.Dir})
	}
	hidden := map[string]int{}
	for _, rule := range composed.Hidden {
		hidden[rule.String()]++
	}
	for _, rule := range slices.Sorted(maps.Keys(hidden)) {
		j.entry.Ignored = append(j.entry.Ignored, report.Ignored{Rule: rule, Files: hidden[rule]})
	}
}

func (j *job) setDigest(digest string) {
	j.entry.Digest = digest
	if j.spec.URL != "" {
		j.entry.URL = j.spec.Repository.WithDigest(digest).URL()
	}
}

// sourcesOf returns the sorted names of the sources that an artifact reads.
func sourcesOf(spec config.Artifact) []string {
	var names []string
	for _, in := range spec.Include {
		if !in.IsGenerated() {
			names = append(names, in.Source)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
