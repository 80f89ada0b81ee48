package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The settings skip, error and warn apply to findings as they join a run. Verdicts are cached before that, so a
// cached one obeys this run's settings.

func (c Checks) skips(own config.Check, f report.Finding) bool {
	covers := func(s config.Skip) bool { return s.Covers(f) }
	return slices.ContainsFunc(c.Skip, covers) || slices.ContainsFunc(own.Skip, covers)
}

// severityOf returns the severity that the flags, or else an artifact's own settings, ask for f, and the name of the
// setting that raises it. The severity is "" if none covers f.
func (c Checks) severityOf(own config.Check, f report.Finding) (severity report.Severity, raisedBy string) {
	severity = c.Severities.Of(f)
	if severity != "" || c.Off {
		return severity, "--error"
	}
	return own.Severities().Of(f), "check.error"
}

// Raise returns f as an error if it is a warning that the flags, or an artifact's own settings, make one.
func (c Checks) Raise(own config.Check, f report.Finding) report.Finding {
	severity, raisedBy := c.severityOf(own, f)
	if f.Severity == report.SeverityError || severity != report.SeverityError || c.skips(own, f) {
		return f
	}
	f.Severity = report.SeverityError
	if f.Remedy != "" {
		f.Remedy += "; "
	}
	f.Remedy += raisedBy + " makes this warning an error"
	return f
}

// adjust applies skip, error and warn, in place, to the findings of an artifact's checks. Only these can be skipped or
// lowered: after any other error there is nothing sound to go on with.
func (r *run) adjust(spec config.Artifact, findings []report.Finding) []report.Finding {
	findings = slices.DeleteFunc(findings, func(f report.Finding) bool { return r.Checks.skips(spec.Check, f) })
	for i, f := range findings {
		severity, _ := r.Checks.severityOf(spec.Check, f)
		if slices.Contains(config.SkippableRules, string(f.Rule)) && severity == report.SeverityWarning {
			f.Severity = report.SeverityWarning
		}
		findings[i] = r.Checks.Raise(spec.Check, f)
	}
	return findings
}

// raise is Checks.Raise with the settings of the artifacts that f is about. It is an error if it is one for any of them.
func (r *run) raise(f report.Finding, about []*selectedArtifact) report.Finding {
	if f.Severity == report.SeverityError || f.Excused {
		return f
	}
	if len(about) == 0 {
		return r.Checks.Raise(config.Check{}, f)
	}
	for _, a := range about {
		f = r.Checks.Raise(a.spec.Check, f)
	}
	return f
}

// addOutsideWarnings records those of the request's Warnings that are new, so that they can stop the run before it writes.
func (r *run) addOutsideWarnings() {
	if r.Warnings != nil {
		r.add("", report.Without(r.Warnings(), r.findings)...)
	}
}

// withLeave keeps `error: [all]` from refusing a deletion that opts allow.
func (req Request) withLeave(opts Publishing) Request {
	if opts.AllowDelete {
		req.Checks.Severities.Warn = append(slices.Clip(req.Checks.Severities.Warn), config.Lower{Rule: report.RuleDelete})
	}
	return req
}

// strictSigner fails where its signer gives a warning that the run raises. Signing ends before any tag moves.
type strictSigner struct {
	push.Signer
	run *run
}

// strict returns nil for nil.
func (r *run) strict(signer push.Signer) push.Signer {
	if signer == nil {
		return nil
	}
	return strictSigner{signer, r}
}

// Ensure implements push.Signer.
func (s strictSigner) Ensure(
	ctx context.Context, client *registry.Client, repo ociref.Repository, manifest pack.Blob,
) ([]report.Finding, error) {
	warnings, err := s.Signer.Ensure(ctx, client, repo, manifest)
	for _, f := range warnings {
		f = s.run.raise(f, slices.DeleteFunc(slices.Clone(s.run.selected), func(a *selectedArtifact) bool { return a.spec.Repository != repo }))
		if f.Severity == report.SeverityError {
			err = errors.Join(err, report.Errorf(f.Rule, f.Place, "%s", f.Message).Fix("%s", f.Remedy))
		}
	}
	return warnings, err
}
