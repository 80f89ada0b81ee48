package pipeline

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// RenderSync returns the objects that make a cluster follow the tags of the
// selected artifacts. version, unless "", replaces each one's flux.version.
func RenderSync(ctx context.Context, req Request, version string) ([]byte, *report.Report) {
	// The artifacts are composed only to learn their paths.
	req.Checks.Off = true
	r := start(req)
	defer r.finish()

	jobs := r.assembleSelected(ctx)
	if r.report.Failed() {
		return nil, r.report
	}
	var out []byte
	taken := render.Names{}
	for _, j := range jobs {
		if !selects(r.Names, j.spec.Name) {
			continue
		}
		data, err := r.syncObjects(j, "", cmp.Or(version, j.spec.Flux.Version), taken)
		r.report.Add(j.spec.Name, report.Findings(err)...)
		out = append(out, data...)
		if in := j.spec.Bootstrap(); in != nil && len(in.Bootstrap.Patches) > 0 {
			r.report.Add(j.spec.Name, report.Warningf(report.RuleRender, in.Bootstrap.Of("patches"), "the bootstrap's patches are not applied to this output").
				Fix("print what Flux will reconcile with `fluxpack render bootstrap %s --stage sync`", j.spec.Name))
		}
		for _, pinned := range j.pins {
			if selects(r.Names, pinned.spec.Name) {
				r.report.Add("", report.Warningf(report.RulePinned, j.spec.Of("include"), "artifact %s holds sync objects of the same names as others in this output", j.spec.Name).
					Fix("a cluster needs only that one: fluxpack render sync %s", j.spec.Name))
			}
		}
	}
	return out, r.report
}

// RenderBootstrap composes the one selected artifact that has a bootstrap, and
// returns its files and the directory of Flux's own among them.
func RenderBootstrap(ctx context.Context, req Request) (*tree.Tree, string, *report.Report) {
	req.Checks.Off = true
	r := start(req)
	defer r.finish()

	jobs, err := r.selectJobs(ctx, nil)
	if r.report.Fail(err) {
		return nil, "", r.report
	}
	var found []*job
	var names []string
	for _, j := range jobs {
		if j.spec.Bootstrap() != nil && selects(r.Names, j.spec.Name) {
			found, names = append(found, j), append(names, j.spec.Name)
		}
	}
	switch {
	case len(found) == 0:
		r.report.Fail(report.Errorf(report.RuleUsage, report.Place{}, "no selected artifact has a bootstrap include").Fix("add one, or give --url"))
	case len(found) > 1:
		r.report.Fail(report.Errorf(report.RuleUsage, report.Place{}, "%s each have a bootstrap include", strings.Join(names, ", ")).Fix("name one"))
	default:
		r.assemble(ctx, jobs, nil)
	}
	if r.report.Failed() {
		return nil, "", r.report
	}
	in := found[0].spec.Bootstrap()
	return found[0].composed.Files, path.Join(in.ToPath, in.Bootstrap.Namespace), r.report
}
