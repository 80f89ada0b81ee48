package remove

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	ghcr            = "ghcr.io"
	versionsPerPage = 100
	maxAnswerSize   = 16 << 20
	githubRemedy    = "log in with a token that has the package's Admin role: the job's with `packages: write`, " +
		"or a classic one with read:packages and delete:packages"
)

// isGitHub reports whether the name of host says that it is GitHub's container registry, or that of the job's GitHub Enterprise.
func (r *Remover) isGitHub(host string) bool {
	return host == ghcr || host == "containers."+hostnameOf(r.Getenv("GITHUB_SERVER_URL"))
}

// githubAPI returns the address of the API that manages the packages on host, or nil. A job's API is never asked about
// a registry elsewhere, where a repository could have the name of one of its packages.
func (r *Remover) githubAPI(host string) *url.URL {
	address, server := r.Getenv("GITHUB_API_URL"), hostnameOf(r.Getenv("GITHUB_SERVER_URL"))
	switch {
	case host == ghcr && (address == "" || server != "" && server != "github.com"):
		address = "https://api.github.com"
	case !r.isGitHub(host) && hostnameOf(address) != hostnameOf("//"+host):
		return nil
	}
	base, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil || base.Scheme != "https" && !transport.IsLoopback(base.Host) {
		return nil
	}
	return base
}

func hostnameOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// github deletes through the Packages API, in which each manifest is a version that has a number.
type github struct {
	base     *url.URL
	token    string
	client   http.Client
	packages memo.Map[ociref.Repository, *githubPackage]
}

type githubPackage struct {
	mu sync.Mutex
	// path leads from the API's address to the versions, and ids has their numbers by digest.
	path string
	ids  map[string]int64
}

func (r *Remover) openGitHub(ctx context.Context, host string, base *url.URL) (api, error) {
	token, err := r.Registry.Password(ctx, host)
	if err != nil {
		return nil, err
	}
	if token == "" && (host != ghcr || r.isOnGitHubCom()) {
		token = r.Getenv("GITHUB_TOKEN")
	}
	if token == "" {
		return nil, report.Errorf(report.RuleCredentials, report.Place{}, "deleting from %s needs a token for GitHub's API", host).
			Fix(githubRemedy)
	}
	rt, err := transport.New(r.Network)
	// net/http would follow a redirect with a GET, whose 200 would pass for a deletion.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &github{base: base, token: token, client: http.Client{Transport: rt, CheckRedirect: stay}}, err
}

// isOnGitHubCom reports false for a job whose token belongs to another GitHub.
func (r *Remover) isOnGitHubCom() bool {
	return cmp.Or(hostnameOf(r.Getenv("GITHUB_SERVER_URL")), "github.com") == "github.com"
}

// Delete deletes the version that has ref's digest. The API has no way to remove a tag.
func (g *github) Delete(ctx context.Context, ref ociref.Ref) error {
	if ref.Digest == "" {
		return registry.ErrUnsupported
	}
	p, _ := g.packages.Get(ref.Repository, func() (*githubPackage, error) { return &githubPackage{}, nil })
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ids[ref.Digest] == 0 {
		if err := g.list(ctx, ref.Repository, p); err != nil {
			return err
		}
	}
	id := p.ids[ref.Digest]
	if id == 0 {
		return nil
	}
	_, err := g.call(ctx, http.MethodDelete, fmt.Sprint(p.path, "/", id), "delete "+ref.String())
	if errors.Is(err, registry.ErrNotFound) {
		// GitHub gives the same answer for a version that is gone, and to a token that may only read.
		if listErr := g.list(ctx, ref.Repository, p); listErr != nil || p.ids[ref.Digest] == 0 {
			return listErr
		}
	}
	delete(p.ids, ref.Digest)
	return err
}

// list reads the versions of a package, whose owner is an organisation or else a user.
func (g *github) list(ctx context.Context, repo ociref.Repository, p *githubPackage) (err error) {
	owner, name, _ := strings.Cut(repo.Path, "/")
	for _, kind := range []string{"orgs", "users"} {
		p.path = fmt.Sprintf("/%s/%s/packages/container/%s/versions", kind, owner, url.PathEscape(name))
		if p.ids, err = g.versions(ctx, p.path, "list the versions of "+repo.String()); !errors.Is(err, registry.ErrNotFound) {
			break
		}
	}
	return err
}

func (g *github) versions(ctx context.Context, path, action string) (map[string]int64, error) {
	ids := map[string]int64{}
	for page := 1; ; page++ {
		body, err := g.call(ctx, http.MethodGet, fmt.Sprintf("%s?per_page=%d&page=%d", path, versionsPerPage, page), action)
		if err != nil {
			return nil, err
		}
		var versions []struct {
			ID     int64  `json:"id"`
			Digest string `json:"name"`
		}
		if json.Unmarshal(body, &versions) != nil {
			return nil, report.Remotef("cannot %s: the answer of %s is not a list of versions", action, g.base.Host).
				Fix("check GITHUB_API_URL")
		}
		before := len(ids)
		for _, v := range versions {
			ids[v.Digest] = v.ID
		}
		if len(ids) == before {
			return ids, nil
		}
	}
}

// call returns the body of a successful answer. The error of a 404 matches registry.ErrNotFound.
func (g *github) call(ctx context.Context, method, path, action string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, g.base.String()+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + g.token}, "Accept": {"application/vnd.github+json"}}
	var body []byte
	resp, err := g.client.Do(req) //nolint:bodyclose // Drain closes it
	if err == nil {
		defer transport.Drain(resp)
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswerSize))
	}
	if err != nil {
		return nil, report.Remotef("cannot %s: a request to %s failed: %w", action, g.base.Host, transport.Scrub(err)).
			Fix("run the command again")
	}
	if resp.StatusCode/100 == 2 {
		return body, nil
	}
	var refusal struct {
		Message string `json:"message"`
	}
	_ = json.Unmarshal(body, &refusal) // the status is enough without it
	cause := fmt.Errorf("%d %s", resp.StatusCode, transport.OneLine(transport.Mask(refusal.Message, g.token), 300))
	if resp.StatusCode == http.StatusNotFound {
		cause = fmt.Errorf("404, %w", registry.ErrNotFound)
	}
	problem := report.Remotef("cannot %s: GitHub's API answered %w", action, cause)
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, problem.Fix(githubRemedy)
	case http.StatusBadRequest:
		return nil, problem.Fix("GitHub keeps the last tagged version of a package; if this is it, delete the package there")
	}
	return nil, problem
}
