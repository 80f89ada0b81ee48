package pipeline

import (
	"context"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Origin says what Promote moves tags to. Exactly one field is set.
type Origin struct {
	// Tag is looked up in the repository of each selected artifact. Captures fill it.
	Tag string
	// Report is an earlier run's. Its artifacts need not be in the config any more.
	Report *report.Report
	// Ref is one artifact, whatever the config says.
	Ref *ociref.Ref
}

// Promote moves tags to manifests that are published already.
func Promote(ctx context.Context, req Request, from Origin, opts Publishing) *report.Report {
	r := start(req)
	defer r.finish()
	r.report.DryRun = opts.DryRun

	var jobs []*job
	var err error
	switch {
	case from.Ref != nil:
		jobs = make([]*job, 1)
		jobs[0], err = r.jobFor(candidate{spec: config.Artifact{Name: path.Base(from.Ref.Path)}}, *from.Ref, opts.Tags)
	case from.Report != nil:
		jobs, err = r.jobsOfReport(ctx, from.Report, opts.Tags)
	default:
		if jobs, err = r.selectJobs(ctx, opts.Tags); err == nil && r.haveURLs(jobs) {
			err = fillOrigins(jobs, from.Tag)
		}
	}
	if r.report.Fail(err) || r.report.Failed() {
		return r.report
	}

	promotions := make([]push.Promotion, len(jobs))
	for i, j := range jobs {
		promotions[i] = push.Promotion{Target: j.target(), From: j.from, Optional: from.Tag != "" && !selects(r.Names, j.spec.Name)}
	}
	r.Progress.Stage("Resolving", len(jobs), "artifact")
	plans, err := push.PreparePromotions(ctx, r.Remotes.Registry, promotions)
	var pins push.Pins
	if err == nil {
		pins, err = push.ResolvePins(ctx, r.Remotes.Registry, promotions, plans)
	}
	if r.adopt(jobs, plans, err); err != nil {
		return r.report
	}
	jobs = slices.DeleteFunc(jobs, r.leaveOutAbsent)
	for _, j := range jobs {
		j.entry.Status, j.entry.ContentDigest = report.Built, j.plan.Annotations[pack.ContentAnnotation]
		j.entry.Pinned = pins.Of(j.plan)
		if j.entry.Commit != nil {
			j.plan.Annotations = guard.WithCommit(j.plan.Annotations, *j.entry.Commit)
		}
		r.warnIfPinned(j, jobs)
	}
	r.publish(ctx, jobs, opts, pins.Untagged...)
	return r.report
}

func fillOrigins(jobs []*job, tag string) error {
	for _, j := range jobs {
		j.from = pattern.Fill(tag, j.captures)
		if err := ociref.CheckTag(j.from); err != nil && ociref.CheckDigest(j.from) != nil {
			return report.Errorf(report.RuleUsage, report.Place{}, "%w", err).Fix("give a tag; the name of a report ends in .json")
		}
	}
	return nil
}

// jobFor returns the job that promotes ref as c, wherever the config says that c lives.
func (r *run) jobFor(c candidate, ref ociref.Ref, tags []string) (*job, error) {
	c.spec.URL, c.spec.Repository = ref.Repository.URL(), ref.Repository
	tags, err := fillTags(tags, c.captures)
	j := r.newJob(c, unique(tags))
	j.from = ref.Identifier()
	return j, err
}

func (r *run) jobsOfReport(ctx context.Context, saved *report.Report, tags []string) ([]*job, error) {
	if saved.DryRun {
		return nil, report.Errorf(report.RuleUsage, report.Place{}, "the report is of a dry run, which published nothing").Fix("use the report of a real push")
	}
	configured, err := r.candidates(ctx, r.Names)
	if err != nil {
		return nil, err
	}
	var jobs []*job
	var listed []candidate
	selected := selectedIn(saved, r.Names)
	for _, a := range saved.Artifacts {
		c := candidate{spec: config.Artifact{Name: a.Name}}
		if listed = append(listed, c); !selected[a.Name] {
			continue
		}
		ref, err := ociref.Parse(ociref.Scheme + a.Repository + "@" + a.Digest)
		if err != nil || !slices.Contains([]report.Status{report.Pushed, report.Tagged, report.Unchanged}, a.Status) {
			return nil, report.Errorf(report.RuleUsage, report.Place{}, "the report does not show %s as published: its status is %q", a.Name, a.Status).
				Fix("use the report of a push that succeeded, or name only the artifacts that it finished")
		}
		if i := slices.IndexFunc(configured, func(c candidate) bool { return c.spec.Name == a.Name }); i >= 0 {
			c = configured[i]
		}
		j, err := r.jobFor(c, ref, tags)
		if err != nil {
			return nil, err
		}
		j.entry.Pins, j.entry.Commit = a.Pins, a.Commit
		jobs = append(jobs, j)
	}
	if len(saved.Artifacts) == 0 {
		return nil, report.Errorf(report.RuleUsage, report.Place{}, "the report lists no artifact").Fix("save one with `fluxpack push -o json`")
	}
	return jobs, r.unmatched(listed)
}

// selectedIn returns the artifacts of a report that globs name, and all that those pin.
func selectedIn(saved *report.Report, globs []string) map[string]bool {
	selected := map[string]bool{}
	for grown := true; grown; {
		grown = false
		for _, a := range saved.Artifacts {
			if !selected[a.Name] && !selects(globs, a.Name) {
				continue
			}
			for _, name := range append([]string{a.Name}, a.Pins...) {
				grown, selected[name] = grown || !selected[name], true
			}
		}
	}
	return selected
}

// leaveOutAbsent drops a job that was selected only because another pins it, and
// whose tag does not hold what is pinned. That digest is in the other one, so no cluster misses it.
func (r *run) leaveOutAbsent(j *job) bool {
	if j.plan.Status != push.Absent {
		return false
	}
	r.report.Artifacts = slices.DeleteFunc(r.report.Artifacts, func(a *report.Artifact) bool { return a == j.entry })
	r.report.Add(j.spec.Name, report.Warningf(report.RulePinned, report.Place{}, "%s:%s holds nothing that the promoted artifacts pin, so no tag of %s moves", j.spec.Repository.URL(), j.from, j.spec.Name).
		Fix("clusters get what is pinned all the same; to promote that tag too, name %s", j.spec.Name))
	return true
}

// warnIfPinned says that promoting j changes no cluster, unless its pinner moves too.
func (r *run) warnIfPinned(j *job, promoted []*job) {
	pins := func(spec config.Artifact) bool {
		return slices.ContainsFunc(spec.Include, func(in config.Include) bool {
			return in.Pin == config.PinDigest && pinsOf(spec.Name, in.Sync, j.spec.Name)
		})
	}
	if slices.ContainsFunc(promoted, func(other *job) bool { return pins(other.spec) }) {
		return
	}
	for _, t := range r.Config.Artifacts {
		if pins(t.AnyMatch()) {
			r.report.Add(j.spec.Name, report.Warningf(report.RulePinned, t.Of("include"), "%s is pinned by digest in %s, so no cluster that follows that one watches its tag", j.spec.Name, t.NamePattern).
				Fix("promote %s to change those clusters", t.NamePattern))
		}
	}
}
