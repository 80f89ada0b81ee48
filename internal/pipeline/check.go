package pipeline

import (
	"context"
	"slices"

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

// check adds the findings about a composed job, and then drops the skipped ones.
func (r *run) check(ctx context.Context, j *job, keys *sops.Keys) {
	if !r.Checks.Off && !j.spec.Check.Off {
		v, err := r.judge(ctx, j, keys)
		if err != nil {
			j.fail(err)
			return
		}
		// The composer guessed at what the check now knows.
		j.findings = slices.DeleteFunc(j.findings, func(f report.Finding) bool { return f.Rule == report.RuleUnreached })
		j.entry.Paths, j.findings = v.Paths, append(j.findings, v.Findings...)
	}
	skips := slices.Concat(r.Checks.Skip, j.spec.Check.Skip)
	j.findings = slices.DeleteFunc(j.findings, func(f report.Finding) bool {
		return slices.ContainsFunc(skips, func(s config.Skip) bool { return s.Covers(f) })
	})
}

// judge returns the cached verdict on a job, or else runs the check. A verdict with
// an error is never cached: its key would be a hash of, perhaps, a plain secret.
func (r *run) judge(ctx context.Context, j *job, keys *sops.Keys) (verdict, error) {
	spec := j.spec
	// These often name the commit. The check does without them, so the key can too.
	spec.Tags, spec.Annotations = nil, nil
	key := verdictKey(r.Checks.Program, spec, j.composed, keys)
	if key != "" {
		if v, ok := cache.Recall[verdict](r.Remotes.Cache, key); ok {
			return v, nil
		}
	}
	result, err := check.Run(ctx, spec, j.composed, keys)
	if err != nil {
		return verdict{}, err
	}
	if r.keepsObjects {
		j.checked = &result
	}
	v := verdictOf(result)
	if key != "" && !report.HasErrors(v.Findings) {
		cache.Offer(r.Remotes.Cache, key, v)
	}
	return v, nil
}
