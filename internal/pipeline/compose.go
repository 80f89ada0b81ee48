package pipeline

import (
	"context"
	"errors"
	"path"
	"reflect"
	"slices"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// composedArtifact has the files that ship.
type composedArtifact struct {
	*preparedArtifact
	content *compose.Result
	// findings are those of composing. If one is an error, the artifact goes no further.
	findings []report.Finding
}

// compose arranges the files of an artifact, and points its Flux Kustomizations away from the sources that it replaces.
func (r *run) compose(ctx context.Context, a *preparedArtifact) (*composedArtifact, error) {
	generate := func(in config.Include, laid *tree.Tree) ([]tree.File, []report.Finding, error) {
		if in.Bootstrap != nil {
			return r.bootstrapFiles(a, in, laid)
		}
		i := slices.IndexFunc(a.spec.Include, func(other config.Include) bool { return reflect.DeepEqual(other, in) })
		return a.syncs[i].Files, nil, a.syncs[i].Err
	}
	content, err := compose.Compose(a.spec, r.sources.ready, fetcher{ctx, r.sources}, generate, r.Remotes.Limits)
	if err != nil {
		return nil, err
	}
	files, findings, err := render.Replace(content.Files, a.spec.Flux)
	if err != nil {
		// The warnings are reported with the error, since no composed value will carry them.
		for _, warning := range findings {
			err = errors.Join(err, &report.Error{Finding: warning})
		}
		return nil, err
	}
	content.Files = files
	return &composedArtifact{preparedArtifact: a, content: content, findings: append(findings, content.Warnings...)}, nil
}

func (r *run) bootstrapFiles(a *preparedArtifact, in config.Include, laid *tree.Tree) ([]tree.File, []report.Finding, error) {
	own := compose.Path{Dir: in.ToPath}
	for i, declared := range a.spec.Paths {
		if p, err := pattern.Parse(declared.Path); err == nil && own.Declared == nil {
			if captures, ok := p.Match(in.ToPath, true); ok {
				own.Declared, own.Captures = &a.spec.Paths[i], captures
			}
		}
	}
	consumed, _ := r.consumed(a.spec, &compose.Result{Files: laid, Paths: []compose.Path{own}})
	sync, err := consumed.Sync(a.spec.Flux.Version)
	if err != nil {
		return nil, nil, err
	}
	data, err := sync.YAML()
	if err != nil {
		return nil, nil, err
	}
	b := render.Bootstrap{Dir: path.Join(in.ToPath, in.Bootstrap.Namespace), Components: a.fluxComponents, Sync: data, Patches: in.Bootstrap.PatchNodes()}
	files, warnings, err := b.Files(laid)
	if err == nil {
		laid, err = laid.With(files...)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, pinned := range a.targets {
		if !pinned.spec.Flux.Has("namespace") && pinned.spec.Flux.Namespace != in.Bootstrap.Namespace {
			warnings = append(warnings, report.Warningf(report.RulePinned, pinned.spec.Of("flux"), "the sync objects go to namespace %s, which the bootstrap in %s does not create",
				pinned.spec.Flux.Namespace, in.Bootstrap.Namespace).Fix("set flux.namespace on the pinned artifact"))
		}
	}
	return files, warnings, render.CheckBootstrap(laid, b.Dir, a.spec.Flux.Version, r.Remotes.Limits)
}
