package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/cluster/preview"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// renderPreview is RenderSync for a copy that can stand beside production. The result has had the patches.
func renderPreview(ctx context.Context, req Request, opts SyncOptions, patches []render.Patch) ([]byte, *report.Report) {
	req.Checks.Off = true
	r := start(req)
	out, err := r.renderPreview(ctx, opts, patches)
	return out, r.finish(err)
}

func (r *run) renderPreview(ctx context.Context, opts SyncOptions, patches []render.Patch) ([]byte, error) {
	p, version := opts.Preview, opts.Remote.Version
	synced, err := r.namedSyncs(ctx, version, opts.Remote.Ref.Tag)
	if err != nil || r.failed() {
		return nil, err
	}
	names, err := r.previewNames(ctx, p, synced)
	if err != nil {
		return nil, err
	}
	// A library adds only its source, and the artifacts that read it have their own owners.
	production := slices.DeleteFunc(slices.Clone(r.evaluateFleet(ctx)), func(s *cluster.Set) bool { return s.Artifact.Content.IsLibrary })
	if r.add("", preview.Refuse(p, production)...); r.failed() {
		return nil, nil
	}
	of, warnings := preview.Isolate(p, production, names, version)
	r.add("", warnings...)
	var out []byte
	var addresses []address
	for _, a := range synced {
		data, err := p.YAML(a.sync, of)
		if err != nil {
			return nil, err
		}
		out = append(out, data...)
		addresses = append(addresses, address{repository: a.spec.ClusterRepository(), tags: a.tags, artifact: a.consumed})
	}
	if out, err = patched(ctx, out, patches, version, r.Parser); err != nil {
		return nil, err
	}
	printed, err := r.evaluatePrinted(ctx, out, addresses)
	if err != nil {
		return nil, err
	}
	r.add("", preview.Judge(p, production, printed)...)
	return out, nil
}

// evaluatePrinted works out what a cluster would hold that applies some sync objects, whose sources are at addresses.
func (r *run) evaluatePrinted(ctx context.Context, objects []byte, addresses []address) (*cluster.Set, error) {
	files, err := tree.New([]tree.File{{Path: render.SyncFile, Data: objects}})
	if err != nil {
		return nil, err
	}
	resolve := resolverAt(addresses)
	printed := cluster.NewArtifact(config.Artifact{}, &compose.Result{Files: files, Paths: []compose.Path{{Dir: "."}}, Parser: r.Parser})
	return r.evaluate(ctx, printed, cluster.Options{Beside: r.sets, Resolve: func(source flux.OCIRepository) *cluster.Artifact {
		// Without --tag, a source keeps a configured range or digest. The files at hand stand for what that selects.
		i := slices.IndexFunc(addresses, func(at address) bool { return at.repository.URL() == source.URL })
		if i >= 0 && resolve(source) == nil {
			return addresses[i].artifact
		}
		return resolve(source)
	}})
}

// previewNames returns the sync objects that a preview copies. It fails on an artifact that cannot be copied, and where
// the preview would get a name or a namespace that the config gives to production.
func (r *run) previewNames(ctx context.Context, p render.Preview, synced []syncedArtifact) (render.Names, error) {
	all, err := r.candidates(ctx, nil)
	errs := []error{err}
	refuse := func(spec config.Artifact, at report.Place, remedy, format string, args ...any) {
		err := report.Errorf(report.RulePreview, at, format, args...).Fix("%s", remedy)
		err.Artifact = spec.Name
		errs = append(errs, err)
	}
	names := render.Names{}
	for _, a := range synced {
		errs = append(errs, names.Claim(a.sync, a.spec.Name))
		switch {
		case len(a.pins) > 0:
			refuse(a.spec, a.spec.Of("include"), "name the artifacts that it pins, as in `fluxpack render sync "+a.pins[0]+"`",
				"artifact %s holds the sync objects of production, which a preview of it would take over", a.spec.Name)
		case a.spec.Bootstrap() != nil:
			refuse(a.spec, a.spec.Of("include"), "preview an artifact that holds only workloads, or use a cluster of its own",
				"artifact %s holds Flux itself, of which a cluster has only one", a.spec.Name)
		}
	}
	// A name of production's that has the suffix already, such as shop-staging for "staging", must not be taken.
	taken := map[[2]string]config.Artifact{}
	for _, c := range all {
		spec := c.spec
		taken[[2]string{spec.Flux.Namespace, spec.Flux.Name}] = spec
		namespaces := []string{spec.Flux.Namespace, spec.Flux.Kustomization.Kustomization().TargetNamespace}
		for _, path := range spec.Paths {
			taken[[2]string{spec.Flux.Namespace, path.Name}] = spec
			namespaces = append(namespaces, path.Spec.Kustomization().TargetNamespace)
		}
		if slices.Contains(namespaces, p.Namespace) {
			refuse(spec, spec.Of("flux"), "give each preview a namespace of its own",
				"the namespace %s is that of artifact %s", p.Namespace, spec.Name)
			break
		}
	}
	for _, a := range synced {
		for _, k := range a.sync.Kustomizations {
			taken[[2]string{a.spec.Flux.Namespace, k.Name}] = a.spec
		}
	}
	for ref := range names {
		if other, isTaken := taken[[2]string{ref.Namespace, p.Name(ref.Name)}]; isTaken {
			refuse(other, other.At, "choose another suffix", "the preview of %s would be named %s, as an object of artifact %s is",
				ref.Name, p.Name(ref.Name), other.Name)
		}
	}
	if strings.HasPrefix(p.Namespace, "kube-") {
		errs = append(errs, report.Usagef("the namespace %s is Kubernetes' own", p.Namespace).Fix("give each preview a namespace of its own"))
	}
	return names, errors.Join(errs...)
}
