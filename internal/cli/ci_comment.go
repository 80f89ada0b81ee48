package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/report"
)

const commentTimeout = time.Minute

// comment puts a diff's report on the pull or merge request. The config, the
// arguments and the tag tell one job's comment from another's.
func (a *app) comment(ctx context.Context, rep *report.Report, args []string, tag string) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return // a newer run has usually taken over
	}
	if a.offline {
		rep.Add("", report.Warningf(report.RuleComment, report.Place{}, "cannot write the comment with --offline").Fix("leave out one of the two flags"))
		return
	}
	if ctx.Err() != nil {
		// The comment of an earlier commit must not outlive a run that timed out.
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, commentTimeout)
	defer cancel()

	configFile := checkoutPath(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), os.Getenv("CI_PROJECT_DIR")), a.configFile)
	rep.Findings = report.Tidy(rep.Findings)
	forge := ci.Forge{Getenv: os.Getenv, UserAgent: "fluxpack/" + version()}
	rep.Add("", forge.Post(ctx, ci.Comment{
		Key:        append([]string{cmp.Or(configFile, a.configFile), tag}, slices.Sorted(slices.Values(args))...),
		Body:       diff.Markdown(rep, diff.CommentLimit),
		UpdateOnly: rep.Diff != nil && !rep.Diff.Changed,
	})...)
}
