package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// ErrDamaged is in the chain of an error about a blob that the registry has lost, or serves whole with another
// size or digest. A refusal, a proxy's page or a transfer that broke off is never reported as one.
var ErrDamaged = errors.New("damaged")

// damagedError matches ErrDamaged, and adds no words.
type damagedError struct{ error }

func (e damagedError) Unwrap() error      { return e.error }
func (damagedError) Is(target error) bool { return target == ErrDamaged }

// Blob downloads a blob that a manifest names, and verifies its size and digest.
func (c *Client) Blob(ctx context.Context, repo ociref.Repository, blob v1.Descriptor) ([]byte, error) {
	want := blob.Digest.String()
	if err := ociref.CheckDigest(want); err != nil {
		return nil, report.Errorf(report.RuleLayer, report.Place{}, "cannot verify a blob of %s: %w", repo.URL(), err)
	}
	if err := c.opts.Limits.CheckHeld(blob.Size, "blob "+want+" of "+repo.URL()); err != nil {
		return nil, err
	}
	op := &operation{repo: repo, action: "read blob " + want + " of " + repo.Path, limit: blob.Size}
	err := c.run(ctx, op, func() error {
		layer, err := remote.Layer(op.name.Digest(want), op.options...)
		if err != nil {
			return err
		}
		verifier, err := layer.Compressed()
		if err != nil {
			return err
		}
		defer verifier.Close()
		if size := int64(len(op.body)); size != blob.Size {
			return op.mismatch(fmt.Errorf("got %d of %d bytes", size, blob.Size), size < blob.Size)
		}
		if _, err := io.Copy(io.Discard, verifier); err != nil {
			return op.mismatch(fmt.Errorf("the bytes have digest %s", ociref.DigestOf(op.body)), false)
		}
		return nil
	})
	if isAbsent(err) {
		return nil, report.Remotef("blob %s of %s was %w", want, repo.URL(), damagedError{ErrNotFound}).Fix("publish the artifact again")
	}
	if err != nil && int64(len(op.body)) > blob.Size {
		return nil, op.mismatch(err, false)
	}
	if err != nil {
		return nil, err
	}
	return op.body, nil
}

// mismatch marks err, which is about the bytes of op's answer, as damage, unless the network may be to blame.
func (op *operation) mismatch(err error, short bool) error {
	if transport.IsWebPage(op.reply.Header, op.body) || (short && transport.EndsUnmarked(op.reply)) {
		return err
	}
	return damagedError{err}
}

// HasBlob reports whether the registry confirms that a repository holds a blob.
// A denial or a web page counts as no: uploading the blob again is harmless.
func (c *Client) HasBlob(ctx context.Context, repo ociref.Repository, digest string) (has bool, err error) {
	op := &operation{repo: repo, action: "read blob " + digest + " of " + repo.Path}
	err = c.run(ctx, op, func() error {
		layer, err := remote.Layer(op.name.Digest(digest), op.options...)
		if err != nil {
			return err
		}
		has, err = partial.Exists(layer)
		if errors.Is(err, transport.ErrWebPage) {
			return nil
		}
		return err
	})
	if isAbsent(err) || hasStatus(err, http.StatusForbidden) {
		return false, nil
	}
	return has, err
}

// PutBlob uploads data, whose digest is given, without asking whether the
// repository has it. One Client uploads a blob once per repository.
func (c *Client) PutBlob(ctx context.Context, repo ociref.Repository, digest string, data []byte) error {
	op := &operation{repo: repo, need: write, action: "upload to " + repo.Path}
	_, err := c.uploads.get(ctx, repo.WithDigest(digest).String(), func() (struct{}, error) {
		return struct{}{}, c.run(ctx, op, func() error { return op.upload(ctx, digest, data) })
	})
	return err
}

// upload leaves a blob to the library only where the registry has refused the shorter way.
func (op *operation) upload(ctx context.Context, digest string, data []byte) error {
	if !op.needsPatch.Load() {
		err := op.putWhole(ctx, digest, data)
		if op.reply == nil || !mayNeedPatch(err) {
			return err
		}
	}
	err := remote.WriteLayer(op.name, static.NewLayer(data, types.OCILayer), op.options...)
	if err == nil && op.reply.Request.Method == http.MethodPut {
		op.needsPatch.Store(true)
	}
	return err
}

// putWhole uploads a blob in two requests, where the library takes four: HEAD, POST,
// PATCH and PUT. That saves a new artifact four requests.
func (op *operation) putWhole(ctx context.Context, digest string, data []byte) error {
	if err := op.send(ctx, http.MethodPost, op.below("blobs/uploads/"), nil, nil); err != nil {
		return err
	}
	location := op.reply.Header.Get("Location")
	to, err := op.reply.Request.URL.Parse(location)
	if err != nil || location == "" {
		return report.Remotef("cannot %s: registry %s gave no address for the upload", op.action, op.host)
	}
	// The query may be signed, so it is added to and not encoded anew.
	to.RawQuery = strings.TrimPrefix(to.RawQuery+"&digest="+url.QueryEscape(digest), "&")
	return op.send(ctx, http.MethodPut, to, http.Header{"Content-Type": {"application/octet-stream"}}, data)
}

// mayNeedPatch reports whether a registry may have refused a PUT because it takes a
// blob's bytes only by PATCH. There is no standard way to say so.
func mayNeedPatch(err error) bool {
	return !hasCode(err, ggcr.BlobUploadUnknownErrorCode) && hasStatus(err, http.StatusBadRequest, http.StatusNotFound,
		http.StatusMethodNotAllowed, http.StatusRequestedRangeNotSatisfiable, http.StatusNotImplemented)
}

// isLostUpload reports whether a repeated request found its upload gone, or half filled by the first attempt.
func isLostUpload(err error) bool {
	return hasStatus(err, http.StatusRequestedRangeNotSatisfiable) ||
		hasCode(err, ggcr.BlobUploadUnknownErrorCode, ggcr.BlobUploadInvalidErrorCode, ggcr.DigestInvalidErrorCode)
}
