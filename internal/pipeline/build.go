package pipeline

import (
	"context"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/oci/layout"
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
	return r.finish(r.build(ctx, out))
}

func (r *run) build(ctx context.Context, out Outputs) error {
	selected, err := r.selectArtifacts(ctx, nil)
	if err != nil {
		return err
	}
	packed := r.assemble(ctx, selected)
	r.addOutsideWarnings()
	if r.failed() {
		return nil
	}
	defer output.HideFromGit(out.Dir)
	defer output.HideFromGit(out.Layout)
	named := make([]output.Named, len(packed))
	for i, a := range packed {
		named[i] = output.Named{Name: a.spec.Name, Files: a.content.Files}
	}
	if out.Dir != "" {
		if err := r.refuseInputDir(packed, out.Dir); err != nil {
			return err
		}
		if err := output.WriteDirs(ctx, out.Dir, named); err != nil {
			return err
		}
	}
	if out.Layout == "" {
		return nil
	}
	items := make([]layout.Item, len(packed))
	for i, a := range packed {
		items[i] = layout.Item{Name: a.spec.Name, Node: artifact.NodeOf(a.artifact)}
	}
	_, err = layout.Write(ctx, out.Layout, items)
	return err
}

// refuseInputDir keeps a build from writing among the manifests that it packs. A build marks the directories that it
// writes, and later builds skip them, so an input directory with an artifact's name would stop shipping. A directory
// that only lies above what the includes read is allowed.
func (r *run) refuseInputDir(packed []*packedArtifact, dir string) error {
	for _, a := range packed {
		for _, in := range a.spec.Include {
			root := r.sources.dirs[in.Source]
			if in.IsGenerated() || root == "" {
				continue
			}
			out, inside := pathFrom(root, dir)
			if !inside {
				continue
			}
			for f := range a.content.Files.Files() {
				from := f.Origin.Path
				packedFromOut := f.Origin.Source == in.Source && kustomize.IsYAML(from) && isWithin(out, from)
				if packedFromOut && (isWithin(readsFrom(in), out) || path.Dir(from) == out) {
					return report.Errorf(report.RuleOutput, in.At, "--dir %s is an input: artifact %s packs %s", dir, a.spec.Name, from).
						Fix("name a new directory, or one that no include reads")
				}
			}
		}
	}
	return nil
}

// readsFrom returns the directory or file of its source that an include starts at.
func readsFrom(in config.Include) string {
	if in.Cluster != "" {
		return "."
	}
	if p, err := pattern.Parse(in.FromPath); err == nil && in.Overlay == "" {
		return p.Prefix()
	}
	return path.Clean(in.Overlay)
}

func isWithin(dir, name string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }
