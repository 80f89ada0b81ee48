package pipeline

import (
	"context"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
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

	jobs := r.assembleSelected(ctx)
	if r.report.Failed() {
		return r.report
	}
	if out.Dir != "" && r.report.Fail(r.refuseInputDir(jobs, out.Dir)) {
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

// refuseInputDir keeps a build from writing among the manifests that it packs,
// where its marker would hide from later builds whatever took an artifact's name.
// A directory that merely lies above what the includes read is no such place.
func (r *run) refuseInputDir(jobs []*job, dir string) error {
	for _, j := range jobs {
		for _, in := range j.spec.Include {
			root := r.sources.dirs[in.Source]
			if in.IsGenerated() || root == "" {
				continue
			}
			out, inside := pathFrom(root, dir)
			if !inside {
				continue
			}
			for f := range j.composed.Files.Files() {
				from := f.Origin.Path
				if f.Origin.Source == in.Source && kustomize.IsYAML(from) && isWithin(out, from) && (isWithin(readsFrom(in), out) || path.Dir(from) == out) {
					return report.Errorf(report.RuleOutput, in.At, "--dir %s is an input: artifact %s packs %s", dir, j.spec.Name, from).
						Fix("name a new directory, or one that no include reads")
				}
			}
		}
	}
	return nil
}

// readsFrom returns the directory or file of its source that an include starts at.
func readsFrom(in config.Include) string {
	if p, err := pattern.Parse(in.FromPath); err == nil && in.Overlay == "" {
		return p.Prefix()
	}
	return path.Clean(in.Overlay)
}

func isWithin(dir, name string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }
