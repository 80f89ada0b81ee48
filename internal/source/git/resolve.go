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

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

// Resolve implements driver.Driver. With no selector it follows HEAD. A commit outranks a tag beside it.
func (d *Driver) Resolve(ctx context.Context) (driver.Pin, error) {
	if d.spec.Commit != "" {
		return driver.Pin{Ref: d.spec.Tag, Commit: d.spec.Commit}, nil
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
	case d.spec.SemVer != "":
		return d.resolveSemVer(ctx, refs)
	case d.spec.Ref != "":
		name, label = plumbing.ReferenceName(d.spec.Ref), d.spec.Ref
		// A repository on disk would read an invalid name, such as ../config, as a file's path.
		if name.Validate() != nil {
			return driver.Pin{}, d.missingRef(refs)
		}
	case d.spec.Branch != "":
		name, label = plumbing.NewBranchReferenceName(d.spec.Branch), d.spec.Branch
	case d.spec.Tag != "":
		name, label = plumbing.NewTagReferenceName(d.spec.Tag), d.spec.Tag
	}
	ref, err := storer.ResolveReference(refs, name)
	switch {
	case errors.Is(err, plumbing.ErrReferenceNotFound) && d.spec.Ref != "":
		return driver.Pin{}, d.missingRef(refs)
	case errors.Is(err, plumbing.ErrReferenceNotFound):
		return driver.Pin{}, d.missing(refs)
	case err != nil:
		return driver.Pin{}, report.Locate(unreadable(d.name, err), d.selectorPlace())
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
	err := report.Errorf(report.RuleSource, d.selectorPlace(), "%s has no %s %q", d.name, key, wanted)
	if wanted == "" {
		err = report.Errorf(report.RuleSource, d.selectorPlace(), "%s has no default branch with a commit", d.name)
	}
	const shown = 10
	switch nearest := report.Nearest(strings.TrimPrefix(wanted, prefix), names); {
	case slices.Contains(namesBelow(refs, otherPrefix), wanted):
		return err.Fix("it is a %s: write %q", otherKey, otherKey+": "+wanted)
	case nearest != "":
		return err.Fix("did you mean %q?", nearest)
	case len(names) == 0:
		return err.Fix("the repository has no %s yet; make one", key)
	}
	return err.Fix("set %s to one of: %s", key, report.FirstOf(names, shown))
}

func (d *Driver) missingRef(refs storer.ReferenceStorer) error {
	err := report.Errorf(report.RuleSource, d.selectorPlace(), "%s has no ref %q", d.name, d.spec.Ref)
	if nearest := report.Nearest(d.spec.Ref, namesBelow(refs, "")); nearest != "" {
		return err.Fix("did you mean %q?", nearest)
	}
	return err.Fix("name one that git ls-remote lists")
}

// namesBelow is listBelow for suggestions, where an incomplete list does no harm.
func namesBelow(refs storer.ReferenceStorer, prefix string) []string {
	names, _ := listBelow(refs, prefix)
	return names
}

// listBelow returns the sorted names that start with prefix, without it.
func listBelow(refs storer.ReferenceStorer, prefix string) ([]string, error) {
	iter, err := refs.IterReferences()
	if err != nil {
		return nil, err
	}
	defer iter.Close()
	var names []string
	err = iter.ForEach(func(ref *plumbing.Reference) error {
		if name, ok := strings.CutPrefix(ref.Name().String(), prefix); ok {
			names = append(names, name)
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

func (d *Driver) selectorPlace() report.Place {
	for _, key := range []string{"commit", "tag", "branch", "semver", "ref"} {
		if d.spec.Has(key) {
			return d.spec.Of(key)
		}
	}
	return d.spec.Of("git")
}
