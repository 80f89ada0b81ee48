package registry

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// sightings is what a run has learnt of which repositories exist. Quay, Docker Hub and Artifactory answer
// for a missing repository as they do for a forbidden one, so that its absence can only be presumed.
type sightings struct {
	mu sync.Mutex
	// exists is true for a repository that has given or taken a manifest or its tags, and false for one presumed absent.
	exists map[ociref.Repository]bool
}

// note records what is known or presumed of repo, and returns what then holds. Knowledge is never given up.
func (s *sightings) note(repo ociref.Repository, exists bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exists[repo] = s.exists[repo] || exists
	return s.exists[repo]
}

func (s *sightings) isPresumedAbsent(repo ociref.Repository) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	exists, noted := s.exists[repo]
	return noted && !exists
}

// Lookup returns what a tag holds ahead of a push, or an error that matches ErrNotFound. Unless the
// client is PullOnly it asks for the right to push, but it needs only the right to read.
//
// It presumes that a repository is absent if the registry accepts the login and denies all reading there. Tags
// then says the same until a manifest is written, and Warnings tells the user. So it is not for a command that deletes.
func (c *Client) Lookup(ctx context.Context, repo ociref.Repository, tag string) (*Manifest, error) {
	m, err := c.knownManifest(ctx, repo.WithTag(tag), readForPush)
	if !hasStatus(err, http.StatusUnauthorized, http.StatusForbidden) {
		return m, err
	}
	lacks, listErr := c.lacksTag(ctx, repo, tag)
	if lacks || c.presumeAbsent(ctx, repo, listErr) {
		return nil, notFound(repo.WithTag(tag).URL())
	}
	return nil, err
}

// lacksTag is for a manifest that was denied, as Artifactory does one that does not exist.
// The denial alone proves nothing, but the list of tags does.
func (c *Client) lacksTag(ctx context.Context, repo ociref.Repository, tag string) (bool, error) {
	tags, err := c.Tags(ctx, repo)
	if hasCode(err, ggcr.NameUnknownErrorCode) || errors.Is(err, ErrNotFound) && c.seen.isPresumedAbsent(repo) {
		return true, nil
	}
	return err == nil && !slices.Contains(tags, tag), err
}

// presumeAbsent reports whether err may be the registry's way to say that repo does not exist, and remembers it if so.
func (c *Client) presumeAbsent(ctx context.Context, repo ociref.Repository, err error) bool {
	answer, ok := errors.AsType[*ggcr.Error](err)
	// The registries that answer 401 create a repository when they grant the right to push. To one who asked for that, 401 means no.
	if !ok || answer.StatusCode != http.StatusForbidden && (answer.StatusCode != http.StatusUnauthorized || !c.opts.PullOnly) {
		return false
	}
	s, err := c.session(ctx, repo.Host)
	if err != nil || !strings.HasPrefix(answer.Request.URL.Path, s.url(s.registry.Repo(repo.Path).RepositoryStr()+"/").Path) {
		return false // the token service refused
	}
	// Only a token service vouches for a login apart from its rights.
	l := s.login.Load()
	return s.challenges.Load() != nil && !l.isAnonymous() && l.RegistryToken == "" && !c.seen.note(repo, false)
}

// HasManifest reports whether the registry confirms that it holds the manifest at ref, ahead of writing
// it there. A refusal to say counts as no: writing a manifest under its digest again is harmless.
func (c *Client) HasManifest(ctx context.Context, ref ociref.Ref) (bool, error) {
	_, err := c.head(ctx, ref, readForPush)
	if errors.Is(err, ErrNotFound) || hasStatus(err, http.StatusForbidden, http.StatusPreconditionFailed) ||
		c.presumeAbsent(ctx, ref.Repository, err) {
		return false, nil
	}
	return err == nil, err
}

// Warnings returns one for each registry with repositories that are still only presumed to be absent.
func (c *Client) Warnings() []report.Finding {
	c.seen.mu.Lock()
	defer c.seen.mu.Unlock()
	paths := map[string][]string{}
	for repo, exists := range c.seen.exists {
		if !exists {
			paths[repo.Host] = append(paths[repo.Host], repo.Path)
		}
	}
	var warnings []report.Finding
	for _, host := range slices.Sorted(maps.Keys(paths)) {
		slices.Sort(paths[host])
		warnings = append(warnings, report.Warningf(report.RuleNotFound, report.Place{},
			"registry %s accepts the login and denies reading %s, as it would for a repository that does not exist; that is taken as new",
			host, strings.Join(paths[host], ", ")).
			Fix("if it has been pushed before, give these credentials the right to read it"))
	}
	return warnings
}
