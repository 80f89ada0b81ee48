package source

import (
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/source/git"
)

// Precedes reports whether one commit of a source comes before another. url is the address that both were read from,
// or "" for one on this host. The answer is no where spec is not that repository, and for a directory whose checkout
// lacks a commit, as a shallow one does on every run.
func Precedes(ctx context.Context, spec config.Source, opts Options, url, earlier, later string) (bool, error) {
	isDirectory := spec.Path != ""
	if isDirectory {
		spec, url = config.Source{Git: checkoutOf(spec.Path)}, ""
	}
	if spec.Git == "" {
		return false, nil
	}
	d, err := git.New(spec, opts.Env())
	if err != nil {
		return false, err
	}
	precedes := false
	if d.URL() == url {
		precedes, err = d.Precedes(ctx, earlier, later)
	}
	if isDirectory {
		err = nil
	}
	return precedes, errors.Join(err, d.Close())
}
