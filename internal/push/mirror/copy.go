// Package mirror copies artifacts byte for byte between registries and OCI
// layouts, together with their signatures and the artifacts that they pin.
package mirror

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Request is one copy.
type Request struct {
	From Source
	To   Address
	// Client reaches To, if that is a registry.
	Client *registry.Client
	// DryRun reads manifests and writes nothing.
	DryRun bool
}

// job is one artifact on its way.
type job struct {
	*Reached
	node     *node
	entry    *report.Artifact
	warnings []report.Finding
	// uploaded and tagged say what the destination lacked.
	uploaded, tagged bool
}

// Copy reports the root first, and then what it pins. The root's tag moves last,
// and what the destination already has is not written again.
func Copy(ctx context.Context, req Request) *report.Report {
	rep := report.New()
	rep.DryRun = req.DryRun
	root, err := req.From.Root(ctx)
	if rep.Fail(err) {
		return rep
	}
	all, err := Walk(ctx, req.From, root)
	if rep.Fail(err) {
		return rep
	}
	jobs := make([]*job, len(all))
	for i, r := range all {
		entry := report.NewArtifact(r.Name)
		entry.Digest, entry.ContentDigest = r.Digest, r.Annotations[pack.ContentAnnotation]
		for _, dir := range pack.PathsOf(r.Annotations) {
			entry.Paths = append(entry.Paths, report.Path{Path: dir})
		}
		jobs[i], rep.Artifacts = &job{Reached: r, entry: entry}, append(rep.Artifacts, entry)
	}
	err = each(jobs, func(j *job) (err error) {
		j.node, err = gather(ctx, req.From, j.Ref.Repository, j.Manifest, nil)
		return err
	})
	write := toRegistry
	if req.To.IsLayout() {
		write = toLayout
	}
	if rep.Fail(err) || rep.Fail(write(ctx, req, jobs)) {
		return rep
	}
	for _, j := range jobs {
		rep.Add(j.Name, j.warnings...)
		switch {
		case j.uploaded:
			j.entry.Status = report.Pushed
		case j.tagged:
			j.entry.Status = report.Tagged
		default:
			j.entry.Status = report.Unchanged
		}
	}
	return rep
}
