package git

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

// Resolve implements driver.Driver. With no selector it follows HEAD.
func (d *Driver) Resolve(ctx context.Context) (driver.Pin, error) {
	if d.spec.Commit != "" {
		return driver.Pin{Commit: d.spec.Commit}, nil
	}
	if d.spec.AnyRef != "" {
		return d.resolveAny(ctx, d.spec.AnyRef)
	}
	refs, err := d.repo.references(ctx)
	if err != nil {
		return driver.Pin{}, err
	}
	name, label := plumbing.HEAD, ""
	switch {
	case d.spec.Branch != "":
		name, label = plumbing.NewBranchReferenceName(d.spec.Branch), d.spec.Branch
	case d.spec.Tag != "":
		name, label = plumbing.NewTagReferenceName(d.spec.Tag), d.spec.Tag
	}
	ref, err := storer.ResolveReference(refs, name)
	switch {
	case errors.Is(err, plumbing.ErrReferenceNotFound):
		return driver.Pin{}, d.missing(refs)
	case err != nil:
		return driver.Pin{}, diag.Locate(unreadable(d.name, err), d.selectorPlace())
	case name == plumbing.HEAD && ref.Name().IsBranch():
		label = strings.TrimPrefix(ref.Name().String(), branchPrefix)
	}
	commit, err := d.repo.peel(ref)
	if err != nil {
		return driver.Pin{}, err
	}
	return driver.Pin{Ref: label, Commit: commit.String()}, nil
}

// missing explains that the selector names none of refs.
func (d *Driver) missing(refs storer.ReferenceStorer) error {
	key, prefix, otherKey, otherPrefix, wanted := "branch", branchPrefix, "tag", tagPrefix, d.spec.Branch
	if d.spec.Tag != "" {
		key, prefix, otherKey, otherPrefix, wanted = otherKey, otherPrefix, key, prefix, d.spec.Tag
	}
	names := namesBelow(refs, prefix)
	err := diag.Errorf(driver.RuleSource, d.selectorPlace(), "%s has no %s %q", d.name, key, wanted)
	if wanted == "" {
		err = diag.Errorf(driver.RuleSource, d.selectorPlace(), "%s has no default branch with a commit", d.name)
	}
	const shown = 10
	switch nearest := diag.Nearest(strings.TrimPrefix(wanted, prefix), names); {
	case slices.Contains(namesBelow(refs, otherPrefix), wanted):
		return err.Fix("it is a %s: write %q", otherKey, otherKey+": "+wanted)
	case nearest != "":
		return err.Fix("did you mean %q?", nearest)
	case len(names) == 0:
		return err.Fix("the repository has no %s yet; make one", key)
	case len(names) > shown:
		return err.Fix("set %s to one of: %s and %d more", key, strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return err.Fix("set %s to one of: %s", key, strings.Join(names, ", "))
}

// namesBelow serves suggestions only, so it makes do with what it can read.
func namesBelow(refs storer.ReferenceStorer, prefix string) []string {
	iter, err := refs.IterReferences()
	if err != nil {
		return nil
	}
	defer iter.Close()
	var names []string
	for ref, err := iter.Next(); err == nil; ref, err = iter.Next() {
		if name, ok := strings.CutPrefix(ref.Name().String(), prefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (d *Driver) selectorPlace() diag.Place {
	for _, key := range []string{"commit", "tag", "branch"} {
		if d.spec.Has(key) {
			return d.spec.Of(key)
		}
	}
	return d.spec.Of("git")
}
