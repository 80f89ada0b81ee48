package clean

import (
	"cmp"
	"slices"
	"time"
)

// ages is what is known of when the versions of one repository were live.
type ages struct {
	// lastLive lacks the digests for which nothing tells.
	lastLive map[string]time.Time
	// recorded has the digests that some record names.
	recorded map[string]bool
	// newest is the digest of a version with no record whose commit is later than all others. A push may be under way with it.
	newest string
}

// agesOf works out when each version was last live. The tags in expiring stand for one release each, which the next one ends.
func agesOf(r *repository, expiring map[string]bool, now time.Time) ages {
	a := ages{lastLive: map[string]time.Time{}, recorded: map[string]bool{}}
	for tag, log := range r.logs {
		for _, record := range log {
			a.recorded[record.Digest], a.recorded[record.Previous] = true, true
			a.seen(record.Digest, record.Time)
			a.seen(record.Previous, record.Time)
		}
		if r.tags[tag] == nil {
			continue
		}
		end := now
		if expiring[tag] {
			end = cmp.Or(r.nextMove(log[0]), now)
		}
		for _, move := range r.moves(tag) {
			a.seen(move.Digest, end)
			end = move.Time
		}
	}
	a.guess(r.versions(), now)
	for _, tag := range r.namedTags() {
		if !expiring[tag] {
			a.seen(r.digest(tag), now)
		}
	}
	return a
}

func (a *ages) seen(digest string, live time.Time) {
	if live.After(a.lastLive[digest]) {
		a.lastLive[digest] = live
	}
}

// guess dates each version that has no record by the commit that replaced it: the next one of its own branch, or else of any.
// Its own commit would not do, since a version stays live for as long as nothing changes.
func (a *ages) guess(versions []*manifest, now time.Time) {
	committed := map[*manifest]time.Time{}
	for _, m := range versions {
		committed[m] = m.committed()
	}
	versions = slices.DeleteFunc(versions, func(m *manifest) bool { return committed[m].IsZero() })
	slices.SortStableFunc(versions, func(x, y *manifest) int { return committed[x].Compare(committed[y]) })
	for i, m := range versions {
		later, _ := slices.BinarySearchFunc(versions, committed[m].Add(time.Nanosecond), func(x *manifest, t time.Time) int {
			return committed[x].Compare(t)
		})
		switch rest := versions[later:]; {
		case a.recorded[m.Digest]:
		case len(rest) > 0:
			next := max(0, slices.IndexFunc(rest, func(x *manifest) bool { return x.branch() == m.branch() }))
			// A commit from a wrong clock must not rank a version above the one that is live.
			a.seen(m.Digest, slices.MinFunc([]time.Time{committed[rest[next]], now.Add(-time.Nanosecond)}, time.Time.Compare))
		case i == len(versions)-1 && (i == 0 || committed[versions[i-1]].Before(committed[m])):
			a.newest = m.Digest
		}
	}
}
