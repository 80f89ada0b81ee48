package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const maxTagPageSize = 32 << 20

var nextLinkRE = regexp.MustCompile(`<([^>]+)>[^,]*\brel="?next\b`)

// Tags returns all tags of a repository, in the registry's order. A denial matches
// ErrNotFound only for a repository that Lookup has presumed to be absent.
func (c *Client) Tags(ctx context.Context, repo ociref.Repository) ([]string, error) {
	var tags []string
	op := &operation{repo: repo, action: "list the tags of " + repo.Path, limit: maxTagPageSize}
	// 1000 is the most that ECR allows.
	pages, err := c.list(ctx, op, "tags/list?n=1000", nil, func() error {
		var page remote.Tags
		if err := json.Unmarshal(op.body, &page); err != nil {
			return err
		}
		tags = append(tags, page.Tags...)
		return nil
	})
	if pages == 0 && (isAbsent(err) || c.seen.isPresumedAbsent(repo) && c.presumeAbsent(ctx, repo, err)) {
		return nil, report.Errorf(report.RuleNotFound, report.Place{}, "%s was %w: %w", repo.URL(), ErrNotFound, err).
			Fix("check the repository's name")
	}
	if err != nil {
		return nil, err
	}
	c.seen.note(repo, true)
	return tags, nil
}

// list calls read for each page of a list below op's repository, and returns how many it has read.
//
// The library's lists can come out short in silence: it reads one page of referrers
// and, for tags, the first link whatever its relation. It also follows a loop for ever.
func (c *Client) list(ctx context.Context, op *operation, path string, header http.Header, read func() error) (pages int, err error) {
	var next *url.URL
	for seen := map[string]bool{}; ; {
		err := c.run(ctx, op, func() error {
			next = cmp.Or(next, op.below(path))
			if err := op.send(ctx, http.MethodGet, next, header, nil); err != nil {
				return err
			}
			return read()
		})
		if err != nil {
			return len(seen), err
		}
		seen[next.String()] = true
		// Each link may have a header of its own.
		link := nextLinkRE.FindStringSubmatch(strings.Join(op.reply.Header.Values("Link"), ","))
		if link == nil {
			return len(seen), nil
		}
		next, err = op.reply.Request.URL.Parse(link[1])
		if err != nil || !op.isOwn(next) || seen[next.String()] {
			return len(seen), report.Remotef("cannot %s: registry %s gave a bad link to the next page", op.action, op.host)
		}
	}
}

// below addresses a path, with any query, below op's repository.
func (op *operation) below(path string) *url.URL {
	u := op.url(op.name.RepositoryStr() + "/")
	path, u.RawQuery, _ = strings.Cut(path, "?")
	u.Path += path
	return u
}
