package registrytest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// contents knows what the library's store holds, which that cannot list.
type contents struct {
	store http.Handler

	mu    sync.Mutex
	repos map[string]*repository
}

type repository struct {
	name string
	// tags has the digest of each.
	tags      map[string]string
	manifests map[string]links
}

// links are the other manifests that one names.
type links struct {
	Manifests []v1.Descriptor
	Subject   *v1.Descriptor
}

func isDigest(identifier string) bool { return strings.Contains(identifier, ":") }

// ServeHTTP passes a request to the store, and notes the manifests that it takes.
func (c *contents) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	route := routeRE.FindStringSubmatch(req.URL.Path)
	if req.Method != http.MethodPut || route == nil || route[2] != "manifests" {
		c.store.ServeHTTP(w, req)
		return
	}
	raw, err := io.ReadAll(req.Body)
	if err != nil {
		Refuse(w, http.StatusBadRequest, "MANIFEST_INVALID", "the body broke off")
		return
	}
	req.Body = io.NopCloser(bytes.NewReader(raw))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store.ServeHTTP(w, req)
	digest := w.Header().Get("Docker-Content-Digest")
	if digest == "" {
		return
	}
	var named links
	_ = json.Unmarshal(raw, &named) // a malformed manifest names nothing
	repo := c.create(route[1])
	repo.manifests[digest] = named
	if !isDigest(route[3]) {
		repo.tags[route[3]] = digest
	}
}

// create needs the lock, as do remove and the methods of a repository.
func (c *contents) create(name string) *repository {
	if c.repos[name] == nil {
		c.repos[name] = &repository{name: name, tags: map[string]string{}, manifests: map[string]links{}}
	}
	return c.repos[name]
}

// remove deletes a tag, or a manifest with its tags.
func (c *contents) remove(repo *repository, identifier string) {
	for _, gone := range append(repo.tagsOf(identifier), identifier) {
		delete(repo.tags, gone)
		delete(repo.manifests, gone)
		c.store.ServeHTTP(httptest.NewRecorder(), manifestRequest(http.MethodDelete, repo.name, gone, nil))
	}
}

// with calls use under the lock. A repository that does not exist is empty.
func (c *contents) with(name string, use func(repo *repository)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if repo := c.repos[name]; repo != nil {
		use(repo)
		return
	}
	use(&repository{name: name})
}

// resolve returns the digest that a tag or digest stands for, or "".
func (repo *repository) resolve(identifier string) string {
	if _, ok := repo.manifests[identifier]; ok {
		return identifier
	}
	return repo.tags[identifier]
}

func (repo *repository) tagsOf(digest string) (tags []string) {
	for tag, held := range repo.tags {
		if held == digest {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (repo *repository) isChild(digest string) bool {
	for _, named := range repo.manifests {
		if slices.ContainsFunc(named.Manifests, func(d v1.Descriptor) bool { return d.Digest.String() == digest }) {
			return true
		}
	}
	return false
}

// signatures returns the digests of the referrers of a manifest, and of its legacy signature.
func (repo *repository) signatures(digest string) (found []string) {
	for other, named := range repo.manifests {
		if named.Subject != nil && named.Subject.Digest.String() == digest {
			found = append(found, other)
		}
	}
	if legacy := repo.tags[strings.Replace(digest, ":", "-", 1)+".sig"]; legacy != "" {
		found = append(found, legacy)
	}
	return found
}

func (repo *repository) isSignature(digest string) bool {
	isLegacy := func(tag string) bool { return strings.HasSuffix(tag, ".sig") }
	return repo.manifests[digest].Subject != nil || slices.ContainsFunc(repo.tagsOf(digest), isLegacy)
}

// Create makes empty repositories, as an administrator would.
func (r *Registry) Create(repos ...string) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	for _, repo := range repos {
		r.store.create(repo)
	}
}

// Repositories returns the names of all, sorted. One that has been emptied still exists.
func (r *Registry) Repositories() []string {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	return slices.Sorted(maps.Keys(r.store.repos))
}

// Tags returns the digest of each tag of a repository.
func (r *Registry) Tags(repo string) (tags map[string]string) {
	r.store.with(repo, func(held *repository) { tags = maps.Clone(held.tags) })
	return tags
}

// Manifests returns the digests of a repository, tagged or not, sorted.
func (r *Registry) Manifests(repo string) (digests []string) {
	r.store.with(repo, func(held *repository) { digests = slices.Sorted(maps.Keys(held.manifests)) })
	return digests
}

// IsChild reports whether an index of the repository names digest.
func (r *Registry) IsChild(repo, digest string) (is bool) {
	r.store.with(repo, func(held *repository) { is = held.isChild(digest) })
	return is
}

// Remove deletes one tag, or a digest with its tags, whatever the profile. It reports whether there was one.
func (r *Registry) Remove(repo, identifier string) (found bool) {
	r.store.with(repo, func(held *repository) {
		found = held.resolve(identifier) != ""
		r.store.remove(held, identifier)
	})
	return found
}
