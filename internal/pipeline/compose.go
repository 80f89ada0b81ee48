package pipeline

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// composedArtifact has the files that ship.
type composedArtifact struct {
	*preparedArtifact
	content *compose.Result
	// consumed is the content as clusters read it.
	consumed *cluster.Artifact
	// findings are those of composing. If one is an error, the artifact goes no further.
	findings []report.Finding
}

// compose arranges the files of an artifact, and points its Flux Kustomizations away from the sources that it replaces.
func (r *run) compose(ctx context.Context, a *preparedArtifact) (*composedArtifact, error) {
	draft, found, err := r.arrange(ctx, a, r.sources.ready)
	if err != nil {
		return nil, err
	}
	var builds render.Builds
	if found != nil {
		a, builds = a.withSpec(found.Spec), found.Builds()
	}
	var bootstrap compose.Rendered
	if in := a.spec.Bootstrap(); in != nil {
		others, err := draft.Files()
		if err != nil {
			return nil, report.Errorf(report.RuleFileName, in.At, "%w", err)
		}
		bootstrap = r.renderBootstrapInclude(a, *in, others)
	}
	content, err := draft.Finish(ctx, bootstrap, r.sources.remotes)
	if err != nil {
		return nil, err
	}
	files, findings, err := render.Replace(content.Files, a.spec, builds, r.Parser)
	if err != nil {
		// The warnings are reported with the error, since no composed value will carry them.
		for _, warning := range findings {
			err = errors.Join(err, &report.Error{Finding: warning})
		}
		return nil, err
	}
	if found != nil {
		var warnings []report.Finding
		if files, warnings, err = r.rewire(found, files); err != nil {
			return nil, err
		}
		findings = slices.Concat(findings, found.Findings, warnings)
	}
	content.Files, content.Sources, content.Specs = files, a.sources, compose.Specs{}
	maps.Copy(content.Specs, bootstrap.Specs)
	for _, rendered := range a.syncs {
		maps.Copy(content.Specs, rendered.Specs)
	}
	return &composedArtifact{
		preparedArtifact: a, content: content, consumed: cluster.NewArtifact(checkedSpec(a.spec), content),
		findings: append(findings, content.Warnings...),
	}, nil
}

// renderBootstrapInclude renders Flux's own directory. It needs the files of the other includes: they may have a
// kustomization there to extend, and ciphertext that Flux's own Kustomization must decrypt.
func (r *run) renderBootstrapInclude(a *preparedArtifact, in config.Include, others *tree.Tree) compose.Rendered {
	own := a.spec.PathIndex().Resolve(in.ToPath)
	without := cluster.NewArtifact(a.spec, &compose.Result{Files: others, Paths: []compose.Path{own}, Parser: r.Parser})
	sync, err := r.syncOf(a.spec, without).Sync(a.spec.Flux.Version)
	if err != nil {
		return compose.Rendered{Err: err}
	}
	data, err := sync.YAML()
	if err != nil {
		return compose.Rendered{Err: err}
	}
	namespace := in.Bootstrap.Namespace
	b := render.Bootstrap{Dir: path.Join(in.ToPath, namespace), Components: a.fluxComponents, Sync: data, Patches: in.Bootstrap.PatchNodes()}
	files, warnings, err := b.Files(others, r.Parser)
	if err != nil {
		return compose.Rendered{Err: err}
	}
	all, err := others.With(files...)
	if err != nil {
		return compose.Rendered{Err: err}
	}
	for _, target := range a.targets {
		flux := target.spec.Flux
		if !flux.Has("namespace") && flux.Namespace != namespace {
			warnings = append(warnings, report.Warningf(report.RulePinned, target.spec.Of("flux"),
				"the sync objects go to namespace %s, which the bootstrap in %s does not create", flux.Namespace, namespace).
				Fix("set flux.namespace on the pinned artifact"))
		}
	}
	err = render.CheckBootstrap(all, b.Dir, a.spec.Flux.Version, r.Parser)
	return compose.Rendered{Files: files, Specs: specsOf(path.Join(b.Dir, render.SyncFile), sync), Warnings: warnings, Err: err}
}
