package pipeline

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/output"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Outputs says where Build writes. An empty path is not written.
type Outputs struct {
	// Dir gets one directory of files per artifact.
	Dir string
	// Layout is an OCI layout.
	Layout string
}

// Build assembles the selected artifacts and writes them to disk.
func Build(ctx context.Context, req Request, out Outputs) *report.Report {
	r := start(req, out.Layout)
	defer r.finish()

	jobs, err := r.selectJobs(ctx, nil)
	if r.report.Fail(err) {
		return r.report
	}
	if r.assemble(ctx, jobs, nil); r.report.Failed() {
		return r.report
	}
	named := make([]output.Named, len(jobs))
	for i, j := range jobs {
		named[i] = output.Named{Name: j.spec.Name, Files: j.composed.Files, Artifact: j.packed}
	}
	if out.Dir != "" && r.report.Fail(output.WriteDirs(ctx, out.Dir, named)) {
		return r.report
	}
	if out.Layout != "" {
		r.report.Fail(output.WriteLayout(ctx, out.Layout, named))
	}
	return r.report
}
