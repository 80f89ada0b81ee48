package git

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// resolveAny reads name as git fetch does: a whole commit hash, a full reference,
// a tag, and last a branch.
func (d *Driver) resolveAny(ctx context.Context, name string) (driver.Pin, error) {
	if plumbing.IsHash(name) {
		return driver.Pin{Commit: strings.ToLower(name)}, nil
	}
	refs, err := d.repo.references(ctx)
	if err != nil {
		return driver.Pin{}, err
	}
	for _, prefix := range []string{"", "refs/", tagPrefix, branchPrefix} {
		full := plumbing.ReferenceName(prefix + name)
		// A repository on disk would read any other name, such as config, as a file's path.
		if full != plumbing.HEAD && (!strings.HasPrefix(full.String(), "refs/") || full.Validate() != nil) {
			continue
		}
		ref, err := storer.ResolveReference(refs, full)
		if errors.Is(err, plumbing.ErrReferenceNotFound) {
			continue
		}
		if err != nil {
			return driver.Pin{}, unreadable(d.name, err)
		}
		commit, err := d.repo.peel(ref)
		return driver.Pin{Ref: name, Commit: commit.String()}, err
	}
	missing := report.Errorf(report.RuleSource, report.Place{}, "%s has no branch or tag %q", d.name, name)
	if nearest := report.Nearest(name, slices.Concat(namesBelow(refs, tagPrefix), namesBelow(refs, branchPrefix))); nearest != "" {
		return driver.Pin{}, missing.Fix("did you mean %q?", nearest)
	}
	return driver.Pin{}, missing.Fix("name a branch, a tag, or a commit by all its 40 digits")
}
