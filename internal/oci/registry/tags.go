package registry

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const maxTagPageSize = 32 << 20

// Tags returns all tags of a repository, in the registry's order.
func (c *Client) Tags(ctx context.Context, repo ociref.Repository) ([]string, error) {
	s, err := c.session(ctx, repo.Host)
	if err != nil {
		return nil, err
	}
	r := request{method: http.MethodGet, url: s.url(s.repository(repo.Path) + "/tags/list"), repo: repo.Path, action: "list the tags of " + repo.Path}
	r.url.RawQuery = "n=1000" // the most that ECR allows

	var tags []string
	err = s.pages(r, func(r request, first bool) (*reply, error) {
		var page struct {
			Tags []string `json:"tags"`
		}
		got, err := s.fetch(ctx, r, maxTagPageSize, func(got *reply) error { return json.Unmarshal(got.body, &page) })
		if first && isAbsent(err) {
			return nil, report.Errorf(report.RuleNotFound, report.Place{}, "%s was %w: %w", repo.URL(), ErrNotFound, err).Fix("check the repository's name")
		}
		tags = append(tags, page.Tags...)
		return got, err
	})
	if err != nil {
		return nil, err
	}
	return tags, nil
}
