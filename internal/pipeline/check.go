package pipeline

import (
	"context"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Checks holds the command's settings, which come before those of each artifact.
type Checks struct {
	Off        bool
	Skip       []config.Skip
	Severities config.Severities
	// OnlyNew makes a warning of an error that the base, or else the published version, has too.
	OnlyNew bool
	// Kubernetes, unless 0, replaces each artifact's check.kubernetes.
	Kubernetes config.KubernetesVersion
	// Program tells this build of fluxpack from every other. Without it no verdict is cached.
	Program string
}

// Check assembles the selected artifacts and writes nothing.
func Check(ctx context.Context, req Request) *report.Report {
	return Build(ctx, req, Outputs{})
}

// keys returns the SOPS keys that are at hand, or nil.
func (r *run) keys(ctx context.Context) (*sops.Keys, error) {
	if r.Checks.Off {
		return nil, nil
	}
	// The file of the keys may be a pipe.
	return memo.Abandonable(ctx, func() (*sops.Keys, error) { return sops.LoadKeys(r.Remotes.Getenv) })
}

// checkedArtifact is a composed artifact with the verdict on it.
type checkedArtifact struct {
	*composedArtifact
	paths []report.Path
	// findings replace those of composing: they include the ones that still hold and are not skipped.
	findings []report.Finding
	// key is that of its verdict in the cache, or "" if none may be kept.
	key string
	// isSound says that it was checked and had no error, not even one that is skipped.
	isSound bool
	// evaluation returns what clusters would hold of it and of what it pins.
	// It evaluates on the first call only, which a cached verdict spares the check.
	evaluation func() (*cluster.Set, error)
}

// check judges an artifact unless checks are off, and adjusts the findings.
func (r *run) check(ctx context.Context, a *composedArtifact, keys *sops.Keys) *checkedArtifact {
	next := &checkedArtifact{composedArtifact: a, paths: unbuiltPaths(a.content), findings: slices.Concat(a.findings, r.unfilled(a.spec))}
	next.evaluation = sync.OnceValues(func() (*cluster.Set, error) {
		return r.evaluate(ctx, a.consumed, cluster.Options{Resolve: a.resolver()})
	})
	// No key covers what a kept pin holds.
	if !r.Checks.Off && a.kept == nil {
		next.key = withPins(verdictKey(r.Checks.Program, a.consumed.Config, a.content, keys), a.targets)
	}
	if r.isChecked(a.spec) {
		next.findings = slices.Concat(next.findings, a.content.Faults, r.checkChart(ctx, a))
		v, err := r.judge(ctx, next, keys)
		if err != nil {
			next.findings = append(next.findings, report.Findings(err)...)
			return next
		}
		if next.isSound = !report.HasErrors(v.Findings); !next.isSound {
			next.key = "" // Skipping or lowering an error does not make the key safe to keep, nor those made from it.
		}
		// Composing only estimates which files no path reaches. The check has built the paths, and reports the exact set.
		next.findings = slices.DeleteFunc(next.findings, func(f report.Finding) bool { return f.Rule == report.RuleUnreached })
		next.paths, next.findings = v.Paths, append(next.findings, v.Findings...)
	}
	next.findings = r.adjust(a.spec, next.findings)
	return next
}

func (r *run) isChecked(spec config.Artifact) bool { return !r.Checks.Off && !spec.Check.Off }

// judge returns the verdict on an artifact. One with an error is never cached, since its key could be the hash of a plain secret.
func (r *run) judge(ctx context.Context, a *checkedArtifact, keys *sops.Keys) (verdict, error) {
	key := a.key
	if key != "" {
		if v, ok := recallOutcome[verdict](ctx, r, key, a.resolver()); ok {
			return v, nil
		}
	}
	set, err := a.evaluation()
	if err != nil {
		return verdict{}, err
	}
	// Finding the line of a field can run kustomize again.
	v, err := memo.Abandonable(ctx, func() (verdict, error) { return verdict{Paths: set.Paths(), Findings: check.Run(set, keys)}, nil })
	if err == nil && key != "" && !report.HasErrors(v.Findings) {
		offerOutcome(r, key, v, a.resolver(), set)
	}
	return v, err
}

// evaluate works out what clusters would hold of one version of an artifact.
func (r *run) evaluate(ctx context.Context, a *cluster.Artifact, opts cluster.Options) (*cluster.Set, error) {
	if r.Evaluating != nil {
		r.Evaluating(a)
	}
	opts.Charts, opts.Disguise = r.witnessOf(a), diff.Disguise
	return cluster.Evaluate(ctx, a, opts)
}

// checkedSpec is what the check sees of spec. Tags and annotations often name the commit, so a verdict that could
// depend on them would never be found in the cache.
func checkedSpec(spec config.Artifact) config.Artifact {
	spec.Tags, spec.Annotations = nil, nil
	return spec
}
