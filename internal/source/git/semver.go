package git

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// resolveSemVer pins the highest tag in the source's range.
func (d *Driver) resolveSemVer(ctx context.Context, refs storer.ReferenceStorer) (driver.Pin, error) {
	// An incomplete list could lack the newest version, so it is an error.
	tags, err := listBelow(refs, tagPrefix)
	if err != nil {
		return driver.Pin{}, unreadable(d.name, err)
	}
	if tags, err = versions.Tied(tags, d.spec.SemVer, ""); err != nil {
		return driver.Pin{}, report.Locate(fmt.Errorf("%s: %w", d.name, err), d.selectorPlace())
	}
	pins := make([]driver.Pin, len(tags))
	for i, tag := range tags {
		ref, err := storer.ResolveReference(refs, plumbing.NewTagReferenceName(tag))
		if err != nil {
			return driver.Pin{}, unreadable(d.name, err)
		}
		commit, err := d.repo.peel(ref)
		if err != nil {
			return driver.Pin{}, err
		}
		pins[i] = driver.Pin{Ref: tag, Commit: commit.String()}
	}
	return d.latest(ctx, pins)
}

// latest settles equal versions as Flux does, by the later committer time. Of
// equal times the first pin wins. It fetches only commits that it must compare.
func (d *Driver) latest(ctx context.Context, pins []driver.Pin) (driver.Pin, error) {
	best := pins[0]
	if !slices.ContainsFunc(pins, func(p driver.Pin) bool { return p.Commit != best.Commit }) {
		return best, nil
	}
	var newest time.Time
	for _, pin := range pins {
		commit, _, err := d.commit(ctx, pin)
		if err != nil {
			return driver.Pin{}, err
		}
		if commit.Committer.When.After(newest) {
			best, newest = pin, commit.Committer.When
		}
	}
	return best, nil
}
