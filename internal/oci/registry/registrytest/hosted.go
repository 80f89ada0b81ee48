package registrytest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

func (r *Registry) exists(repo string) bool {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	return r.store.repos[repo] != nil
}

// serveAsProfile answers a request that has been admitted.
func (r *Registry) serveAsProfile(w http.ResponseWriter, req *http.Request) {
	route := routeRE.FindStringSubmatch(req.URL.Path)
	if route == nil {
		r.store.ServeHTTP(w, req)
		return
	}
	repo, kind, identifier := route[1], route[2], route[3]
	writes := Request{req.Method, req.URL.Path}.IsWrite()
	switch {
	case !r.exists(repo) && r.refuseMissing(w, req, repo, writes):
	case kind == "tags":
		r.serveTags(w, req, repo)
	case kind == "manifests" && req.Method == http.MethodDelete:
		r.serveDelete(w, repo, identifier)
	case kind == "manifests" && !writes && r.readRefusal(repo, identifier).write(w):
	case kind == "manifests" && writes:
		r.servePut(w, req, repo, identifier)
	default:
		r.referrers.serve(w, req, r.store)
	}
}

// refuseMissing reports whether it has answered a request for a repository that does not exist.
func (r *Registry) refuseMissing(w http.ResponseWriter, req *http.Request, repo string, writes bool) bool {
	switch hidden := r.profile.HidesMissingRepository; {
	case r.profile.MustExist:
		Refuse(w, http.StatusNotFound, "NAME_UNKNOWN", fmt.Sprintf("The repository with name '%s' does not exist in the registry", repo))
	case writes || hidden == 0:
		return false
	case hidden == http.StatusUnauthorized:
		r.challenge(w, req)
	default:
		Refuse(w, hidden, "DENIED", "requested access to the resource is denied")
	}
	return true
}

func (r *Registry) readRefusal(name, identifier string) (refusal Refusal) {
	r.store.with(name, func(repo *repository) {
		switch digest := repo.resolve(identifier); {
		case digest == "" && r.profile.HidesMissingManifest:
			refusal = Refusal{http.StatusForbidden, "DENIED", "requested access to the resource is denied"}
		case digest != "" && r.signedOnly && !repo.isSignature(digest) && len(repo.signatures(digest)) == 0:
			refusal = Refusal{http.StatusPreconditionFailed, "PROJECTPOLICYVIOLATION", "The image is not signed by cosign."}
		}
	})
	return refusal
}

func (r *Registry) servePut(w http.ResponseWriter, req *http.Request, name, identifier string) {
	former := r.Digest(name, identifier)
	if !r.accept(w, req) {
		return
	}
	r.referrers.serve(w, req, r.store)
	if r.profile.Deletion.OnlyTags && !isDigest(identifier) && former != "" {
		r.store.with(name, func(repo *repository) { r.removeOrphan(repo, former) })
	}
}

// tagRefusal refuses one tag more than a manifest may have, in ECR's words.
func (r *Registry) tagRefusal(name, tag, digest string) (refusal Refusal) {
	limit := r.profile.TagsPerManifest
	if limit == 0 || isDigest(tag) {
		return refusal
	}
	r.store.with(name, func(repo *repository) {
		if repo.tags[tag] != digest && len(repo.tagsOf(digest)) >= limit {
			refusal = Refusal{http.StatusForbidden, "DENIED", fmt.Sprintf("Adding tag '%s' to an image in the repository with name '%s' "+
				"exceeds the maximum allowed number of tags per image which is '%d'", tag, name, limit)}
		}
	})
	return refusal
}

func (r *Registry) serveTags(w http.ResponseWriter, req *http.Request, repo string) {
	size, _ := strconv.Atoi(req.FormValue("n")) // without it, there is no limit
	limit := r.profile.PageSize
	switch {
	case !r.exists(repo):
		Refuse(w, http.StatusNotFound, "NAME_UNKNOWN", "Unknown name")
		return
	case r.profile.RefusesLargerPage && size > limit:
		Refuse(w, http.StatusMethodNotAllowed, "UNSUPPORTED", fmt.Sprintf("maxResults must be at most %d", limit))
		return
	case limit > 0 && (size <= 0 || size > limit):
		size = limit
	}
	tags := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Tags(repo))), func(tag string) bool { return tag <= req.FormValue("last") })
	if size > 0 && len(tags) > size {
		tags = tags[:size]
		w.Header().Set("Link", fmt.Sprintf(`<%s?n=%d&last=%s>; rel="next"`, req.URL.Path, size, tags[size-1]))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}{repo, tags})
}
