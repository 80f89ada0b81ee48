package registry

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Blob downloads a blob and verifies its size and digest.
func (c *Client) Blob(ctx context.Context, repo ociref.Repository, blob v1.Descriptor) ([]byte, error) {
	want := blob.Digest.String()
	if err := ociref.CheckDigest(want); err != nil {
		return nil, report.Errorf(report.RuleLayer, report.Place{}, "cannot verify a blob of %s: %w", repo.URL(), err)
	}
	if err := c.opts.Limits.CheckHeld(blob.Size, "blob "+want+" of "+repo.URL()); err != nil {
		return nil, err
	}
	s, err := c.session(ctx, repo.Host)
	if err != nil {
		return nil, err
	}
	got, err := s.fetch(ctx, s.blobRequest(http.MethodGet, repo, want), blob.Size, func(got *reply) error {
		if size := int64(len(got.body)); size != blob.Size {
			return fmt.Errorf("got %d of %d bytes", size, blob.Size)
		}
		if digest := ociref.DigestOf(got.body); digest != want {
			return fmt.Errorf("the bytes have digest %s", digest)
		}
		return nil
	})
	if isAbsent(err) {
		return nil, report.Remotef("blob %s of %s was %w", want, repo.URL(), ErrNotFound).Fix("publish the artifact again")
	}
	if err != nil {
		return nil, err
	}
	return got.body, nil
}

// HasBlob reports whether the registry confirms that a repository holds a blob.
// A denial or a web page counts as no: uploading the blob again is harmless.
func (c *Client) HasBlob(ctx context.Context, repo ociref.Repository, digest string) (bool, error) {
	s, err := c.session(ctx, repo.Host)
	if err != nil {
		return false, err
	}
	got, err := s.call(ctx, s.blobRequest(http.MethodHead, repo, digest))
	if isAbsent(err) || hasStatus(err, http.StatusForbidden) {
		return false, nil
	}
	return err == nil && !isForeign(got.header), err
}

func (s *session) blobRequest(method string, repo ociref.Repository, digest string) request {
	return request{
		method: method, url: s.url(s.repository(repo.Path) + "/blobs/" + digest),
		repo: repo.Path, action: "read blob " + digest + " of " + repo.Path,
	}
}

// upload keeps artifacts that share a repository from sending a blob twice.
type upload struct {
	mu   sync.Mutex
	done bool
}

// PutBlob uploads data, whose digest is given, without asking whether the
// repository has it. One Client uploads a blob once per repository.
func (c *Client) PutBlob(ctx context.Context, repo ociref.Repository, digest string, data []byte) error {
	s, err := c.session(ctx, repo.Host)
	if err != nil {
		return err
	}
	u := c.uploads.at(repo.WithDigest(digest).String())
	u.mu.Lock()
	defer u.mu.Unlock()
	for failed := 1; !u.done; failed++ {
		err := s.putBlob(ctx, repo, digest, data)
		// A repeated PUT finds its upload gone, or half filled by the first attempt.
		spoilt := hasStatus(err, http.StatusRequestedRangeNotSatisfiable) ||
			hasCode(err, ggcr.BlobUploadUnknownErrorCode, ggcr.BlobUploadInvalidErrorCode, ggcr.DigestInvalidErrorCode)
		if err != nil && (!spoilt || !c.opts.Retry.Again(ctx, failed)) {
			return err
		}
		u.done = err == nil
	}
	return nil
}

// putBlob takes two requests, the fewest that every registry supports.
func (s *session) putBlob(ctx context.Context, repo ociref.Repository, digest string, data []byte) error {
	r := request{
		method: http.MethodPost, url: s.url(s.repository(repo.Path) + "/blobs/uploads/"),
		repo: repo.Path, need: write, action: "upload to " + repo.Path,
	}
	started, err := s.call(ctx, r)
	if err != nil {
		return err
	}
	location := started.header.Get("Location")
	if r.url, err = started.url.Parse(location); err != nil || location == "" {
		return report.Remotef("cannot %s: registry %s gave no address for the upload", r.action, s.host)
	}
	// The query may be signed, so it is added to and not encoded anew.
	if r.url.RawQuery != "" {
		r.url.RawQuery += "&"
	}
	r.url.RawQuery += "digest=" + url.QueryEscape(digest)
	r.method, r.contentType, r.body = http.MethodPut, "application/octet-stream", data
	_, err = s.call(ctx, r)
	return err
}
