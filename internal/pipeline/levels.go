package pipeline

import (
	"context"
	"runtime"
	"slices"

	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
)

// assembly is what all levels of a run are built with.
type assembly struct {
	// levels groups the artifacts so that each comes after all that it pins.
	levels [][]*fetchedArtifact
	origin provenance.Info
	keys   *sops.Keys
}

// assemble takes artifacts from selected to packed, and asks no registry. It goes on past a failure wherever it can,
// so that one run reports every problem. The result is complete unless the run has failed.
func (r *run) assemble(ctx context.Context, selected []*selectedArtifact) []*packedArtifact {
	asm := r.startAssembly(ctx, selected)
	for _, level := range asm.levels {
		r.assembleLevel(ctx, asm, level)
	}
	r.checkFleet(ctx, asm.keys)
	return inSelectionOrder(r.packed)
}

// startAssembly fetches the inputs of the selected artifacts. Those whose inputs are missing are in no level.
func (r *run) startAssembly(ctx context.Context, selected []*selectedArtifact) assembly {
	selected = r.fetchSources(ctx, selected)
	origin, err := r.origin()
	if err != nil {
		r.fail(err)
		return assembly{}
	}
	keys, err := r.keys(ctx)
	if err != nil {
		r.fail(err)
		return assembly{}
	}
	asm := assembly{origin: origin, keys: keys}
	for _, a := range r.fetchFluxReleases(ctx, selected) {
		for len(asm.levels) <= a.level {
			asm.levels = append(asm.levels, nil)
		}
		asm.levels[a.level] = append(asm.levels[a.level], a)
	}
	return asm
}

// assembleLevel takes one level from fetched to packed.
func (r *run) assembleLevel(ctx context.Context, asm assembly, level []*fetchedArtifact) []*packedArtifact {
	targets := r.pinTargets()
	reused, level := r.reusePacked(level)
	// An artifact that pins a failed one is left out, unless the push keeps going without that. The failure has been reported.
	level = slices.DeleteFunc(level, func(a *fetchedArtifact) bool {
		return slices.ContainsFunc(a.pins, func(name string) bool { return targets[name] == nil && !r.isLeftBehind(name) })
	})
	advance := r.Progress.Stage("Building", len(level), "artifact")
	cpus := runtime.GOMAXPROCS(0)

	prepared := runPureStage(ctx, r, cpus, level, func(a *fetchedArtifact) (*preparedArtifact, error) { return r.prepare(a, targets) })
	r.prepared = append(r.prepared, prepared...)

	composed := runPureStage(ctx, r, cpus, prepared, func(a *preparedArtifact) (*composedArtifact, error) { return r.compose(ctx, a) })
	r.composed = append(r.composed, composed...)
	var checkable []*composedArtifact
	for _, a := range composed {
		if report.HasErrors(a.findings) {
			r.add(a.spec.Name, a.findings...)
		} else {
			checkable = append(checkable, a) // The check passes on the warnings that it does not skip.
		}
	}

	checked := runPureStage(ctx, r, cpus, checkable, func(a *composedArtifact) (*checkedArtifact, error) {
		defer advance()
		return r.check(ctx, a, asm.keys), nil
	})
	r.checked = append(r.checked, checked...)
	r.markChecked(ctx, checked, asm.keys)
	var passed []*checkedArtifact
	for _, a := range checked {
		r.add(a.spec.Name, a.findings...)
		if r.isBase() || !report.HasErrors(a.findings) {
			passed = append(passed, a)
		}
	}

	packed := runPureStage(ctx, r, cpus, passed, func(a *checkedArtifact) (*packedArtifact, error) { return r.pack(ctx, a, asm.origin) })
	r.packed = append(r.packed, packed...)
	return inSelectionOrder(append(reused, packed...))
}

// pinTarget is an artifact of a lower level, and the digest at which others pin it.
type pinTarget struct {
	*checkedArtifact
	digest string
}

// pinTargets returns the artifacts that have been packed, by name. A plan's digest replaces the packed one, since
// the plan may keep a published manifest with the same content.
func (r *run) pinTargets() map[string]*pinTarget {
	targets := map[string]*pinTarget{}
	for _, a := range r.packed {
		targets[a.spec.Name] = &pinTarget{a.checkedArtifact, a.artifact.Manifest.Digest}
		// The manifests of two commits differ in their annotations, but a push would keep the earlier one.
		if old := r.base.unchanged(a); old != nil {
			targets[a.spec.Name].digest = old.artifact.Manifest.Digest
		}
	}
	for _, a := range r.planned {
		// A promotion plans without packing.
		if target := targets[a.spec.Name]; target != nil {
			target.digest = a.plan.Digest
		}
	}
	return targets
}
