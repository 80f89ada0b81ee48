package ci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	// maxPages ends a listing that never does.
	maxPages       = 200
	maxPosts       = 3
	commentTimeout = time.Minute
)

// Comment is the one comment that a job keeps on a pull or merge request.
type Comment struct {
	// Key tells this job's comment from those of other jobs.
	Key  []string
	Body string
	// UpdateOnly says that Body is not worth a new comment.
	UpdateOnly bool
}

// Forge says how to reach the platform that runs the job.
type Forge struct {
	Getenv    func(string) string
	UserAgent string
	Retry     transport.Retry
}

// Comment puts a diff's report on the pull or merge request, and adds to it a warning for whatever
// prevents that. The config, the tag and the command's arguments tell one job's comment from another's.
func (j *Job) Comment(ctx context.Context, rep *report.Report, userAgent, tag string, args []string) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return // a newer run has usually taken over
	}
	if ctx.Err() != nil {
		// A run that timed out still has to replace the comment of an earlier commit.
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, commentTimeout)
	defer cancel()

	configFile := checkoutPath(cmp.Or(j.Env.Get("GITHUB_WORKSPACE"), j.Env.Get("CI_PROJECT_DIR")), j.ConfigFile)
	rep.Findings = report.Tidy(rep.Findings)
	forge := Forge{Getenv: j.Env.Get, UserAgent: userAgent}
	rep.Add("", forge.Post(ctx, Comment{
		Key:        append([]string{cmp.Or(configFile, j.ConfigFile), tag}, slices.Sorted(slices.Values(args))...),
		Body:       diff.Markdown(rep, diff.CommentLimit),
		UpdateOnly: rep.Diff != nil && !rep.Diff.Changed,
	})...)
}

// Post writes c on the job's pull or merge request, in place of the comment with
// the same key and author. Whatever prevents that is returned as a warning.
func (f Forge) Post(ctx context.Context, c Comment) []report.Finding {
	t, err := f.thread()
	if err == nil {
		err = t.upsert(ctx, c)
	}
	var warnings []report.Finding
	for _, problem := range report.Findings(err) {
		warnings = append(warnings, report.Warningf(report.RuleComment, report.Place{}, "cannot write the comment: %s", problem.Message).
			Fix("%s", problem.Remedy))
	}
	return warnings
}

// note is a comment as either platform lists it.
type note struct {
	ID   int64  `json:"id"`
	Body string `json:"body"`
	// GitHub sets User, and GitLab Author.
	User   account `json:"user"`
	Author account `json:"author"`
}

type account struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
}

type noteText struct {
	Body string `json:"body"`
}

// thread is the comments of one pull or merge request.
type thread struct {
	*api
	// list takes listings and new comments. An ID after item addresses one comment.
	list, item string
	editMethod string
	// identify returns the test for comments by the token's owner.
	identify func(context.Context) (func(note) bool, error)
}

func (t *thread) upsert(ctx context.Context, c Comment) error {
	marker := fmt.Sprintf("<!-- fluxpack:%.12x -->", sha256.Sum256(fmt.Appendf(nil, "%q", c.Key)))
	text := noteText{Body: marker + "\n" + strings.TrimSpace(c.Body)}
	byOwner, err := t.identify(ctx)
	if err != nil {
		return err
	}
	ours := func(n note) bool { return byOwner(n) && strings.HasPrefix(n.Body, marker) }

	// A POST that failed may have arrived, so each attempt looks before it writes.
	var failure error
	for failed := 0; ; failed++ {
		found, err := t.find(ctx, ours)
		switch {
		case err != nil:
			return err
		case len(found) > 0:
			return t.keepOne(ctx, found, text)
		case c.UpdateOnly:
			return nil
		case failed == maxPosts:
			return failure
		}
		_, failure = t.call(ctx, http.MethodPost, t.list, text, nil)
		if failure == nil && failed > 0 {
			// An earlier attempt may have been slow rather than lost.
			if found, err = t.find(ctx, ours); err != nil || len(found) == 0 {
				return err
			}
			return t.keepOne(ctx, found, text)
		}
		if failure == nil || isRefusal(failure) || !t.retry.Again(ctx, 1) {
			return failure
		}
	}
}

// keepOne gives the first of found the text, and deletes the rest, which would go stale.
func (t *thread) keepOne(ctx context.Context, found []note, text noteText) error {
	var errs []error
	for i, n := range found {
		var err error
		if address := fmt.Sprint(t.item, n.ID); i > 0 {
			_, err = t.call(ctx, http.MethodDelete, address, nil, nil)
		} else if n.Body != text.Body {
			_, err = t.call(ctx, t.editMethod, address, text, nil)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// find counts pages itself, so that no answer can lead the token to another address.
func (t *thread) find(ctx context.Context, wanted func(note) bool) ([]note, error) {
	var found []note
	seen := map[int64]bool{} // a comment that is added meanwhile shifts the pages
	for page := 1; page <= maxPages; page++ {
		var notes []note
		header, err := t.call(ctx, http.MethodGet, fmt.Sprintf("%s?per_page=100&page=%d", t.list, page), nil, &notes)
		if err != nil {
			return nil, err
		}
		for _, n := range notes {
			if wanted(n) && !seen[n.ID] {
				found, seen[n.ID] = append(found, n), true
			}
		}
		if !strings.Contains(header.Get("Link"), `rel="next"`) && header.Get("X-Next-Page") == "" {
			return found, nil
		}
	}
	return nil, report.Remotef("the request has more than %d pages of comments", maxPages)
}
