package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/sops"
)

// Checks holds the command's settings, which add to those of each artifact.
type Checks struct {
	Off  bool
	Skip []config.Skip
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
		result, err := check.Run(ctx, j.spec, j.composed, keys)
		if err != nil {
			j.fail(err)
			return
		}
		// The composer guessed at what the check now knows.
		j.findings = slices.DeleteFunc(j.findings, func(f diag.Finding) bool { return f.Rule == "unreached" })
		j.checked, j.findings = &result, append(j.findings, result.Findings...)
		j.entry.Paths = j.entry.Paths[:0]
		for _, p := range result.Paths {
			entry := report.Path{Path: p.Dir, Kustomization: p.Kustomization}
			if p.Built {
				entry.Objects = new(len(p.Objects))
			}
			j.entry.Paths = append(j.entry.Paths, entry)
		}
	}
	skips := slices.Concat(r.Checks.Skip, j.spec.Check.Skip)
	j.findings = slices.DeleteFunc(j.findings, func(f diag.Finding) bool {
		return slices.ContainsFunc(skips, func(s config.Skip) bool { return s.Covers(f) })
	})
}
