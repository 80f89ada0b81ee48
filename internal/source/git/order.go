package git

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// maxTied bounds the search among commits of one second, each of which may cost a download.
const maxTied = 20

// Precedes reports whether the commit earlier comes before the commit later. It compares the committers' times, since
// the history is not fetched. A direct parent overrules those, and ancestry decides within one second, as after a rebase.
func (d *Driver) Precedes(ctx context.Context, earlier, later string) (bool, error) {
	first, _, err := d.commit(ctx, driver.Pin{Commit: earlier})
	if err != nil {
		return false, err
	}
	queue := []plumbing.Hash{plumbing.NewHash(later)}
	if slices.Contains(first.ParentHashes, queue[0]) {
		return false, nil
	}
	for i := 0; i < len(queue) && i < maxTied; i++ {
		commit, _, err := d.commit(ctx, driver.Pin{Commit: queue[i].String()})
		if err != nil {
			return false, err
		}
		order := first.Committer.When.Compare(commit.Committer.When)
		if order < 0 || slices.Contains(commit.ParentHashes, first.Hash) {
			return true, nil
		}
		// The search ends at a parent of first, whose ancestors cannot descend from first.
		for _, parent := range commit.ParentHashes {
			if order == 0 && !slices.Contains(queue, parent) && !slices.Contains(first.ParentHashes, parent) {
				queue = append(queue, parent)
			}
		}
	}
	return false, nil
}
