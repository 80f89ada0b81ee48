package registry

import (
	"context"
	"errors"
	"net/http"
	"strings"

	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// ErrUnsupported is in the chain of an error that says that a registry does not delete in the way that was asked.
var ErrUnsupported = errors.New("not supported")

type unsupportedError struct{ error }

func (e unsupportedError) Unwrap() []error { return []error{e.error, ErrUnsupported} }

// Delete deletes the manifest at ref's digest, or else removes ref's tag. It succeeds if there is no such thing.
//
// The right to delete has no standard name, so it asks for the right to push, and the registry's challenge adds its own.
func (c *Client) Delete(ctx context.Context, ref ociref.Ref) error {
	op := &operation{repo: ref.Repository, need: write, action: "delete " + strings.TrimPrefix(ref.String(), ref.Host+"/")}
	err := c.run(ctx, op, func() error {
		return op.send(ctx, http.MethodDelete, op.below("manifests/"+ref.Identifier()), nil, nil)
	})
	switch {
	case hasStatus(err, http.StatusMethodNotAllowed, http.StatusNotImplemented), hasCode(err, ggcr.UnsupportedErrorCode):
		return unsupportedError{err}
	case ref.Digest == "" && hasStatus(err, http.StatusBadRequest):
		return unsupportedError{err} // it takes the tag for a malformed digest
	case isAbsent(err):
		return nil
	}
	return err
}

// IsInUse reports whether a registry may have refused to delete a manifest only because it still has tags.
func IsInUse(err error) bool {
	return !errors.Is(err, ErrUnsupported) && hasStatus(err, http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed)
}

// Find returns the manifest at ref's digest, or nil if the repository lacks it. known is a digest that it has, or "".
//
// Artifactory denies what it lacks. A denial counts as that only if known is served, and a digest that nothing has is denied too.
func (c *Client) Find(ctx context.Context, ref ociref.Ref, known string) (*Manifest, error) {
	m, err := c.Manifest(ctx, ref)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if !hasStatus(err, http.StatusForbidden) || known == "" {
		return m, err
	}
	_, errKnown := c.Head(ctx, ref.WithDigest(known))
	_, errNone := c.Head(ctx, ref.WithDigest(ociref.DigestOf(nil)))
	if errKnown == nil && hasStatus(errNone, http.StatusForbidden) {
		return nil, nil
	}
	return nil, err
}

// Password returns that of the host's login, or "" if it has none. It is for a registry whose operator deletes
// through another API, with the same token.
func (c *Client) Password(ctx context.Context, host string) (string, error) {
	s, err := c.session(ctx, host)
	if err != nil {
		return "", err
	}
	return s.login.Load().Password, nil
}
