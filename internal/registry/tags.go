package registry

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/ociref"
)

const maxTagPageSize = 32 << 20

var nextLinkRE = regexp.MustCompile(`<([^>]+)>[^,]*\brel="?next\b`)

// Tags returns all tags of a repository, in the registry's order.
func (c *Client) Tags(ctx context.Context, repo ociref.Repository) ([]string, error) {
	s, err := c.session(ctx, repo.Host)
	if err != nil {
		return nil, err
	}
	r := request{method: http.MethodGet, url: s.url(s.repository(repo.Path) + "/tags/list"), repo: repo.Path, action: "list the tags of " + repo.Path}
	r.url.RawQuery = "n=1000" // the most that ECR allows

	var tags []string
	for seen := map[string]bool{}; !seen[r.url.String()]; {
		seen[r.url.String()] = true
		var page struct {
			Tags []string `json:"tags"`
		}
		got, err := s.fetch(ctx, r, maxTagPageSize, func(got *reply) error { return json.Unmarshal(got.body, &page) })
		if isAbsent(err) && len(seen) == 1 {
			return nil, diag.Errorf(ruleNotFound, diag.Place{}, "%s was %w: %w", repo.URL(), ErrNotFound, err).Fix("check the repository's name")
		}
		if err != nil {
			return nil, err
		}
		tags = append(tags, page.Tags...)
		link := nextLinkRE.FindStringSubmatch(got.header.Get("Link"))
		if link == nil {
			return tags, nil
		}
		if r.url, err = got.url.Parse(link[1]); err != nil || !s.isOwn(r.url) {
			break
		}
	}
	return nil, diag.Remotef("cannot %s: registry %s gave a bad link to the next page", r.action, s.host)
}
