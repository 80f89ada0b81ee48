package pipeline

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// RenderSync returns the objects that make a cluster follow the tags of the
// selected artifacts. version, unless "", replaces each one's flux.version, and tag its ref.
func RenderSync(ctx context.Context, req Request, version, tag string) ([]byte, *report.Report) {
	// The artifacts are composed only to learn their paths.
	req.Checks.Off = true
	r := start(req)
	out, err := r.renderSync(ctx, version, tag)
	return out, r.finish(err)
}

func (r *run) renderSync(ctx context.Context, version, tag string) ([]byte, error) {
	synced, err := r.namedSyncs(ctx, version, tag)
	if err != nil || r.failed() {
		return nil, err
	}
	var out []byte
	for _, a := range synced {
		data, err := a.sync.YAML()
		if err != nil {
			return nil, err
		}
		out = append(out, data...)
	}
	return out, nil
}

// syncedArtifact has the objects that make a cluster apply it.
type syncedArtifact struct {
	*packedArtifact
	sync render.Sync
}

// namedSyncs returns those of the artifacts that the request names. They are complete unless the run has failed.
func (r *run) namedSyncs(ctx context.Context, version, tag string) ([]syncedArtifact, error) {
	var tags []string
	if tag != "" {
		tags = []string{tag}
	}
	selected, err := r.selectArtifacts(ctx, tags)
	if err != nil {
		return nil, err
	}
	packed := r.assemble(ctx, selected)
	if r.failed() {
		return nil, nil
	}
	var synced []syncedArtifact
	taken := render.Names{}
	for _, a := range packed {
		name := a.spec.Name
		if !selects(r.Names, name) {
			continue
		}
		sync, _, err := r.syncObjects(a.composedArtifact, "", cmp.Or(version, a.spec.Flux.Version), taken)
		r.add(name, report.Findings(err)...)
		if tag != "" {
			sync.Source = sync.Source.At(render.Ref{Tag: a.tags[0]})
		}
		synced = append(synced, syncedArtifact{a, sync})
		if tag != "" && a.spec.Bootstrap() != nil && a.tags[0] != a.spec.Tags[0] {
			r.add(name, report.Warningf(report.RuleRender, a.spec.Of("tags"), "Flux manages this source itself, and will undo --tag").
				Fix("set the artifact's tags in the config"))
		}
		if in := a.spec.Bootstrap(); in != nil && len(in.Bootstrap.Patches) > 0 {
			r.add(name, report.Warningf(report.RuleRender, in.Bootstrap.Of("patches"), "the bootstrap's patches are not applied to this output").
				Fix("print what Flux will reconcile with `fluxpack render bootstrap %s --stage sync`", name))
		}
		if slices.ContainsFunc(a.pins, func(pinned string) bool { return selects(r.Names, pinned) }) {
			r.add("", report.Warningf(report.RulePinned, a.spec.Of("include"),
				"artifact %s holds sync objects of the same names as others in this output", name).
				Fix("a cluster needs only that one: fluxpack render sync %s", name))
		}
	}
	return synced, nil
}

// RenderBootstrap composes the one selected artifact that has a bootstrap, and
// returns its files and the directory of Flux's own among them.
func RenderBootstrap(ctx context.Context, req Request) (*tree.Tree, string, *report.Report) {
	req.Checks.Off = true
	r := start(req)
	files, dir, err := r.renderBootstrap(ctx)
	return files, dir, r.finish(err)
}

func (r *run) renderBootstrap(ctx context.Context) (*tree.Tree, string, error) {
	selected, err := r.selectArtifacts(ctx, nil)
	if err != nil {
		return nil, "", err
	}
	var found *selectedArtifact
	var names []string
	for _, a := range selected {
		if a.spec.Bootstrap() != nil && selects(r.Names, a.spec.Name) {
			found, names = a, append(names, a.spec.Name)
		}
	}
	var nowhere report.Place
	switch {
	case found == nil:
		return nil, "", report.Errorf(report.RuleUsage, nowhere, "no selected artifact has a bootstrap include").Fix("add one, or give --url")
	case len(names) > 1:
		return nil, "", report.Errorf(report.RuleUsage, nowhere, "%s each have a bootstrap include", strings.Join(names, ", ")).Fix("name one")
	}
	packed := r.assemble(ctx, selected)
	if r.failed() {
		return nil, "", nil
	}
	in := found.spec.Bootstrap()
	return packed[found.index].content.Files, path.Join(in.ToPath, in.Bootstrap.Namespace), nil
}
