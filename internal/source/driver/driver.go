// Package driver is the contract between package source and its kinds.
package driver

import (
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// ErrNotCached is what Fetch returns, offline, for a version that the cache lacks.
var ErrNotCached = errors.New("not in the cache")

// Driver reads one configured source. Making one checks the address only: it
// reads no credentials and reaches no remote. A Driver serves one goroutine.
//
// Errors hold no credentials. Those of a dead or denying remote come from
// report.Remotef; a version that does not exist is not one of them.
type Driver interface {
	// URL is the remote's address without credentials, or "" for a source on
	// this host.
	URL() string
	// Resolve returns the version that the source's selector means now.
	Resolve(ctx context.Context) (Pin, error)
	// Fetch returns exactly the pinned version, wherever the selector has moved
	// since, or fails. The pin may come from another Driver for the same
	// source. Fetch is called at most once, and its Reader needs neither ctx
	// nor the network.
	Fetch(ctx context.Context, pin Pin) (tree.Reader, error)
	// Close releases open and temporary files, and with them the Reader. It
	// may be called at any point, and more than once.
	Close() error
}
