package registrytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// ReferrersAPI serves the referrers API, with one entry to a page.
func ReferrersAPI() Option {
	return func(r *Registry) { r.referrers = &referrerStore{lists: map[string][]v1.Descriptor{}} }
}

type referrerStore struct {
	mu sync.Mutex
	// lists is keyed by the subject's repository and digest.
	lists map[string][]v1.Descriptor
}

// serve answers for referrers and notes those that pass on their way to next. A nil store does neither.
func (s *referrerStore) serve(w http.ResponseWriter, req *http.Request, next *contents) {
	route := routeRE.FindStringSubmatch(req.URL.Path)
	switch {
	case s == nil || route == nil:
	case route[2] == "referrers":
		next.with(route[1], func(repo *repository) { s.list(w, req, repo, route[3]) })
		return
	case route[2] == "manifests" && req.Method == http.MethodPut:
		s.note(w, req, route[1])
	}
	next.ServeHTTP(w, req)
}

func (s *referrerStore) note(w http.ResponseWriter, req *http.Request, repo string) {
	raw, err := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(raw))
	var m v1.Manifest
	if err != nil || json.Unmarshal(raw, &m) != nil || m.Subject == nil {
		return
	}
	digest, size, _ := v1.SHA256(bytes.NewReader(raw)) // reading memory cannot fail
	w.Header().Set("OCI-Subject", m.Subject.Digest.String())

	s.mu.Lock()
	defer s.mu.Unlock()
	key := repo + "@" + m.Subject.Digest.String()
	if !slices.ContainsFunc(s.lists[key], func(d v1.Descriptor) bool { return d.Digest == digest }) {
		s.lists[key] = append(s.lists[key], v1.Descriptor{
			MediaType: types.MediaType(req.Header.Get("Content-Type")), Digest: digest, Size: size,
			ArtifactType: cmp.Or(m.ArtifactType, string(m.Config.MediaType)), Annotations: m.Annotations,
		})
	}
}

func (s *referrerStore) list(w http.ResponseWriter, req *http.Request, repo *repository, subject string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{}}
	page, _ := strconv.Atoi(req.URL.Query().Get("page")) // the first has no number
	isDeleted := func(d v1.Descriptor) bool { return repo.resolve(d.Digest.String()) == "" }
	all := slices.DeleteFunc(slices.Clone(s.lists[repo.name+"@"+subject]), isDeleted)
	if page < len(all) {
		index.Manifests = all[page : page+1]
	}
	if page+1 < len(all) {
		w.Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, req.URL.Path, page+1))
	}
	w.Header().Set("Content-Type", string(types.OCIImageIndex))
	_ = json.NewEncoder(w).Encode(index)
}
