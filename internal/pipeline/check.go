package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// Checks holds the command's settings, which add to those of each artifact.
type Checks struct {
	Off  bool
	Skip []config.Skip
	// Program tells this build of fluxpack from every other. Without it no verdict is cached.
	Program string
}

// Check assembles the selected artifacts and writes nothing.
func Check(ctx context.Context, req Request) *report.Report {
	return Build(ctx, req, Outputs{})
}

// keys returns the SOPS keys that are at hand, or nil.
func (r *run) keys() (*sops.Keys, error) {
	if r.Checks.Off {
		return nil, nil
	}
	return sops.LoadKeys(r.Remotes.Getenv)
}

// checkedArtifact is a composed artifact with the verdict on it.
type checkedArtifact struct {
	*composedArtifact
	paths []report.Path
	// findings replace those of composing: they include the ones that still hold and are not skipped.
	findings []report.Finding
	// evaluation returns the artifact's objects. It builds them again unless the check ran and the run keeps objects.
	evaluation func(context.Context) (check.Result, error)
}

// check judges an artifact unless checks are off, and drops the findings that are skipped.
func (r *run) check(ctx context.Context, a *composedArtifact, keys *sops.Keys) *checkedArtifact {
	next := &checkedArtifact{composedArtifact: a, paths: unbuiltPaths(a.content), findings: slices.Clone(a.findings)}
	next.evaluation = func(ctx context.Context) (check.Result, error) { return r.evaluate(ctx, a, nil) }
	if !r.Checks.Off && !a.spec.Check.Off {
		v, result, err := r.judge(ctx, a, keys)
		if err != nil {
			next.findings = append(next.findings, report.Findings(err)...)
			return next
		}
		if result != nil && r.keepsObjects {
			next.evaluation = func(context.Context) (check.Result, error) { return *result, nil }
		}
		// Composing only estimates which files no path reaches. The check has built the paths, and reports the exact set.
		next.findings = slices.DeleteFunc(next.findings, func(f report.Finding) bool { return f.Rule == report.RuleUnreached })
		next.paths, next.findings = v.Paths, append(next.findings, v.Findings...)
	}
	skips := slices.Concat(r.Checks.Skip, a.spec.Check.Skip)
	next.findings = slices.DeleteFunc(next.findings, func(f report.Finding) bool {
		return slices.ContainsFunc(skips, func(s config.Skip) bool { return s.Covers(f) })
	})
	return next
}

// judge returns the verdict on an artifact, and the result that it was made from, which is nil if the verdict was cached.
// A verdict with an error is never cached, since its key could be the hash of a plain secret.
func (r *run) judge(ctx context.Context, a *composedArtifact, keys *sops.Keys) (verdict, *check.Result, error) {
	key := verdictKey(r.Checks.Program, checkedSpec(a.spec), a.content, keys)
	if key != "" {
		if v, ok := cache.Recall[verdict](r.Remotes.Cache, key); ok {
			return v, nil, nil
		}
	}
	result, err := r.evaluate(ctx, a, keys)
	if err != nil {
		return verdict{}, nil, err
	}
	v := verdictOf(result)
	if key != "" && !report.HasErrors(v.Findings) {
		cache.Offer(r.Remotes.Cache, key, v)
	}
	return v, &result, nil
}

// checkedSpec is what the check sees of spec. Tags and annotations often name the commit, so a verdict that could
// depend on them would never be found in the cache.
func checkedSpec(spec config.Artifact) config.Artifact {
	spec.Tags, spec.Annotations = nil, nil
	return spec
}

// evaluate builds the objects of a composed artifact, for the check, the guards and the diff. keys may be nil.
func (r *run) evaluate(ctx context.Context, a *composedArtifact, keys *sops.Keys) (check.Result, error) {
	return check.Run(ctx, checkedSpec(a.spec), a.content, keys)
}

// evaluatePublished builds the objects of an artifact from a registry. spec is nil if no config describes it.
func evaluatePublished(ctx context.Context, a *published.Artifact, spec *config.Artifact) (check.Result, error) {
	return a.Build(ctx, spec)
}
