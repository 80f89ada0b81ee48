package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/report"
)

// DiffOrCheck is Diff for a fork's pull request, which has no credentials. If the diff fails only
// because a registry denies access, it returns the report of the checks. A dead registry stays a failure.
func DiffOrCheck(ctx context.Context, req Request, tag string) *report.Report {
	rep := Diff(ctx, req, tag)
	otherError := slices.ContainsFunc(rep.Findings, func(f report.Finding) bool {
		return f.Severity == report.SeverityError && f.Cause != report.CauseDenied
	})
	if !rep.Failed() || otherError || req.Checks.Off {
		return rep
	}
	rep = Check(ctx, req)
	rep.Add("", report.Warningf(report.RuleFork, report.Place{},
		"nothing was compared: a fork's pull request has no credentials and was denied, so this result is that of the checks alone").
		Fix("to see the diff, push the change to a branch of this repository"))
	return rep
}
