package pipeline

import (
	"context"
	"path"
	"reflect"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/ociref"
	"github.com/fluxpack/fluxpack/internal/published"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// Diff compares the selected artifacts with what their watched tags hold, or
// with tag unless that is "". It only reads. The report has a Diff unless it failed.
func Diff(ctx context.Context, req Request, tag string) *report.Report {
	r := start(req)
	defer r.finish()
	r.report.DryRun = true

	var tags []string
	if tag != "" {
		tags = []string{tag}
	}
	jobs, err := r.selectJobs(ctx, tags)
	if r.report.Fail(err) || !r.haveURLs(jobs) {
		return r.report
	}
	// Planning a push gives each level the digests that the next would pin.
	r.assemble(ctx, jobs, func(level []*job) {
		targets := make([]push.Target, len(level))
		for i, j := range level {
			targets[i] = j.target()
		}
		r.Progress.Stage("Comparing", len(level), "artifact")
		plans, err := push.Prepare(ctx, r.Remotes.Registry, targets)
		r.adopt(level, plans, err)
	})
	if r.report.Failed() {
		return r.report
	}

	pairs, errs := make([]diff.Pair, len(jobs)), make([]error, len(jobs))
	advance := r.Progress.Stage("Reading", len(jobs), "artifact")
	var g errgroup.Group
	g.SetLimit(guardWorkers)
	for i, j := range jobs {
		g.Go(func() error {
			defer advance()
			pairs[i], errs[i] = r.pair(ctx, j)
			return nil
		})
	}
	_ = g.Wait() // the errors are in errs
	for i, j := range jobs {
		j.entry.Status = report.Status(j.plan.Status)
		if errs[i] != nil {
			j.entry.Status = report.Failed
			j.fail(errs[i])
			r.report.Add(j.spec.Name, j.findings...)
		}
	}
	if !r.report.Failed() {
		r.report.Diff = diff.Compare(pairs)
	}
	return r.report
}

// pair returns what a planned job's first tag holds, and what it would hold.
func (r *run) pair(ctx context.Context, j *job) (diff.Pair, error) {
	p := diff.Pair{Name: j.spec.Name, After: diff.Version{Files: j.composed.Files}}
	if j.checked == nil {
		result, err := check.Run(ctx, j.spec, j.composed, nil)
		if err != nil {
			return p, err
		}
		j.checked = &result
	}
	p.After.Paths = j.checked.Paths
	var err error
	switch previous := j.plan.PreviousDigest; previous {
	case "":
	case j.plan.Digest:
		p.Before = p.After
	default:
		p.Before, err = fetchVersion(ctx, r.Remotes.Registry, j.spec.Repository.WithDigest(previous), &j.spec)
	}
	return p, err
}

// DiffRefs compares two published artifacts. Both must exist.
func DiffRefs(ctx context.Context, client *registry.Client, before, after ociref.Ref) *report.Report {
	rep, entry := report.New(), report.NewArtifact(path.Base(after.Path))
	rep.Artifacts, entry.Repository = append(rep.Artifacts, entry), after.Repository.String()
	if after.Digest == "" {
		entry.Tags = []string{after.Identifier()}
	}
	from, err := client.Manifest(ctx, before)
	rep.Fail(err)
	to, err := client.Manifest(ctx, after)
	if rep.Fail(err); rep.Failed() {
		return rep
	}
	entry.PreviousDigest, entry.Digest, entry.URL = from.Digest, to.Digest, after.WithDigest(to.Digest).URL()

	status, pair := report.Unchanged, diff.Pair{Name: entry.Name, Before: diff.Version{Files: &tree.Tree{}}}
	// An index has no layers, and so cannot be taken for equal to another.
	if len(to.Layers) == 0 || !reflect.DeepEqual(from.Layers, to.Layers) {
		if pair.Before, err = fetchVersion(ctx, client, before.WithDigest(from.Digest), nil); rep.Fail(err) {
			return rep
		}
		if pair.After, err = fetchVersion(ctx, client, after.WithDigest(to.Digest), nil); rep.Fail(err) {
			return rep
		}
		status, entry.Files = report.Pulled, pair.After.Files.Len()
	}
	entry.Status, rep.Diff = status, diff.Compare([]diff.Pair{pair})
	return rep
}

// fetchVersion downloads an artifact and builds it. spec may be nil.
func fetchVersion(ctx context.Context, client *registry.Client, ref ociref.Ref, spec *config.Artifact) (diff.Version, error) {
	a, err := published.Fetch(ctx, client, ref, "")
	if err != nil {
		return diff.Version{}, err
	}
	result, err := a.Build(ctx, spec)
	return diff.Version{Files: a.Files, Paths: result.Paths}, err
}
