package registrytest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// The media types of a Flux artifact.
const (
	FluxConfig  = "application/vnd.cncf.flux.config.v1+json"
	FluxContent = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// Layer is a layer to Publish.
type Layer struct {
	MediaType string
	Data      []byte
}

// Publish stores an artifact under a tag and returns its digest. Like Put and
// Digest, it bypasses the log, the hook, the login and every restriction.
func (r *Registry) Publish(repo, tag string, annotations map[string]string, layers ...Layer) string {
	r.t.Helper()
	describe := func(l Layer) v1.Descriptor {
		sum := sha256.Sum256(l.Data)
		digest := v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum[:])}
		r.blobs.Store(blobKey{repo, digest}, l.Data)
		return v1.Descriptor{MediaType: types.MediaType(l.MediaType), Size: int64(len(l.Data)), Digest: digest}
	}
	m := v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1,
		Config: describe(Layer{FluxConfig, []byte("{}")}), Annotations: annotations,
	}
	for _, layer := range layers {
		m.Layers = append(m.Layers, describe(layer))
	}
	raw, err := json.Marshal(m)
	if err != nil {
		r.t.Fatal(err)
	}
	return r.Put(repo, tag, string(m.MediaType), raw)
}

// Put stores any manifest under a tag and returns its digest.
func (r *Registry) Put(repo, tag, mediaType string, raw []byte) string {
	r.t.Helper()
	got := r.direct(http.MethodPut, repo, tag, mediaType, raw)
	if got.Code != http.StatusCreated {
		r.t.Fatalf("storing %s:%s: %d %s", repo, tag, got.Code, got.Body)
	}
	return got.Header().Get("Docker-Content-Digest")
}

// Digest returns the digest that a tag or digest resolves to, or "".
func (r *Registry) Digest(repo, identifier string) string {
	return r.direct(http.MethodHead, repo, identifier, "", nil).Header().Get("Docker-Content-Digest")
}

func (r *Registry) direct(method, repo, identifier, mediaType string, body []byte) *httptest.ResponseRecorder {
	req := manifestRequest(method, repo, identifier, body)
	req.Header.Set("Content-Type", mediaType)
	got := httptest.NewRecorder()
	r.store.ServeHTTP(got, req)
	return got
}

func manifestRequest(method, repo, identifier string, body []byte) *http.Request {
	return httptest.NewRequestWithContext(context.Background(), method, "/v2/"+repo+"/manifests/"+identifier, bytes.NewReader(body))
}

// accept holds a manifest against the registry's rules. If it reports false, req has been answered.
func (r *Registry) accept(w http.ResponseWriter, req *http.Request) bool {
	route := routeRE.FindStringSubmatch(req.URL.Path)
	if req.Method != http.MethodPut || route == nil || route[2] != "manifests" {
		return true
	}
	repo, identifier := route[1], route[3]
	if r.immutable && !isDigest(identifier) && r.Digest(repo, identifier) != "" {
		Refuse(w, http.StatusPreconditionFailed, "PRECONDITION", "the tag is immutable")
		return false
	}
	if !types.MediaType(req.Header.Get("Content-Type")).IsImage() {
		return true
	}
	raw, err := io.ReadAll(req.Body)
	var m v1.Manifest
	if err != nil || json.Unmarshal(raw, &m) != nil {
		Refuse(w, http.StatusBadRequest, "MANIFEST_INVALID", "malformed manifest")
		return false
	}
	req.Body = io.NopCloser(bytes.NewReader(raw))
	if r.configTypes != nil && !slices.Contains(r.configTypes, string(m.Config.MediaType)) {
		Refuse(w, http.StatusBadRequest, "MANIFEST_INVALID", "unknown media type: "+string(m.Config.MediaType))
		return false
	}
	if r.tagRefusal(repo, identifier, ociref.DigestOf(raw)).write(w) {
		return false
	}
	for _, blob := range append(m.Layers, m.Config) {
		if _, ok := r.blobs.Load(blobKey{repo, blob.Digest}); !ok {
			Refuse(w, http.StatusBadRequest, "MANIFEST_BLOB_UNKNOWN", blob.Digest.String())
			return false
		}
	}
	return true
}

type blobKey struct {
	repo   string
	digest v1.Hash
}

// blobStore maps a blobKey to bytes.
type blobStore struct{ sync.Map }

func (s *blobStore) Get(_ context.Context, repo string, digest v1.Hash) (io.ReadCloser, error) {
	value, _ := s.Load(blobKey{repo, digest})
	data, ok := value.([]byte)
	if !ok {
		return nil, registry.ErrNotFound
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (s *blobStore) Put(_ context.Context, repo string, digest v1.Hash, body io.ReadCloser) error {
	data, err := io.ReadAll(body)
	if err == nil {
		// For an upload, go-containerregistry takes one segment too many for the name.
		s.Store(blobKey{strings.TrimSuffix(repo, "/blobs"), digest}, data)
	}
	return err
}
