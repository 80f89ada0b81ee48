package clean

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
)

// Policy says what to delete.
type Policy struct {
	// Versions asks to delete the versions that are beyond both Keep and OlderThan. A tag that a Target's globs
	// match then goes along with its version. Without it those tags go at once, and versions stay where they can.
	Versions  bool
	Keep      int
	OlderThan time.Duration
	Now       time.Time
}

func (p Policy) isRecent(t time.Time) bool { return p.OlderThan > 0 && p.Now.Sub(t) < p.OlderThan }

// retention is what Keep and OlderThan say of the versions of one repository, whatever tags and pins still need.
type retention struct {
	ages
	// beyond has the digests of the versions that neither keeps.
	beyond map[string]bool
	// undated would be beyond if their age were known. unordered tie with a version that Keep has room for.
	undated, unordered map[string]bool
}

// retain applies the policy. The tags in expiring keep nothing.
func (p Policy) retain(r *repository, expiring map[string]bool) retention {
	kept := retention{agesOf(r, expiring, p.Now), map[string]bool{}, map[string]bool{}, map[string]bool{}}
	counted, inLineage := map[string]bool{}, map[string]bool{}
	for tag := range r.logs {
		if r.tags[tag] == nil || expiring[tag] {
			continue
		}
		for i, digest := range r.lineage(tag) {
			counted[digest], inLineage[digest] = counted[digest] || i < p.Keep, true
		}
		for i, digest := range r.fallbacks(tag) {
			counted[digest] = counted[digest] || i < p.Keep
		}
	}
	// Where no history says which tag held a version, Keep counts for the repository.
	ranked, room := kept.rank(r, expiring), p.Keep*len(r.Artifacts)
	for i, m := range ranked {
		if !inLineage[m.Digest] && i < room {
			counted[m.Digest] = true
		} else if !inLineage[m.Digest] && room > 0 && kept.compare(ranked[room-1], m) == 0 {
			kept.unordered[m.Digest] = true
		}
	}
	for _, m := range r.versions() {
		switch live, isDated := kept.lastLive[m.Digest]; {
		case counted[m.Digest], m.Digest == kept.newest, isDated && p.isRecent(live):
		case !isDated && p.OlderThan > 0:
			kept.undated[m.Digest] = true
		default:
			kept.beyond[m.Digest] = true
		}
	}
	return kept
}

// rank returns the versions that count towards Keep, the most recently live first. Those that only a preview's tag or
// another of the user's holds stay anyway, and must not crowd out what a watched tag could go back to.
func (a ages) rank(r *repository, expiring map[string]bool) []*manifest {
	watched := r.watched()
	ranked := slices.DeleteFunc(r.versions(), func(m *manifest) bool {
		isHeld := slices.ContainsFunc(m.tags, func(tag string) bool { return isNamed(tag) && !expiring[tag] })
		isWatched := slices.ContainsFunc(m.tags, func(tag string) bool { return slices.Contains(watched, tag) })
		return !isWatched && (isHeld || m.Digest == a.newest)
	})
	slices.SortStableFunc(ranked, a.compare)
	return ranked
}

// compare puts the version that was live later first. One that has no age goes by its own commit.
func (a ages) compare(x, y *manifest) int {
	return cmp.Or(
		cmp.Or(a.lastLive[y.Digest], y.committed()).Compare(cmp.Or(a.lastLive[x.Digest], x.committed())),
		y.committed().Compare(x.committed()),
	)
}

// protectedRecords returns the records of a tag that stay whatever their age, and keep their versions: those of a push
// that may be under way, and the newest of a tag that exists, which say whether it is held.
func (p Policy) protectedRecords(r *repository, tag string) []history.Record {
	records := r.pending(tag, p.Now)
	for _, record := range r.logs[tag] {
		if r.tags[tag] != nil && record.Name.Sequence == r.logs[tag][0].Name.Sequence {
			records = append(records, record)
		}
	}
	return records
}

// surplus returns the records of a tag that can go though their versions stay, oldest first.
// Without this, a tag that moves between two versions would collect records for ever.
func (p Policy) surplus(r *repository, tag string) []history.Record {
	needed := map[history.Name]bool{}
	for _, record := range p.protectedRecords(r, tag) {
		needed[record.Name] = true
	}
	if r.tags[tag] != nil {
		maps.Copy(needed, p.neededMoves(r.moves(tag)))
	}
	var surplus []history.Record
	for _, record := range slices.Backward(r.logs[tag]) {
		if !needed[record.Name] && !p.isRecent(record.Time) {
			surplus = append(surplus, record)
		}
	}
	return surplus
}

// neededMoves picks the moves that a tag's history needs: the last Keep of them and, for each version, the one that
// last brought it, the one that a rollback from it would undo, and the one that ended it, which tells its age.
func (p Policy) neededMoves(moves []history.Record) map[history.Name]bool {
	needed := map[history.Name]bool{}
	brought, undoable := map[string]bool{}, map[string]bool{}
	for i, move := range moves {
		if i < p.Keep || !brought[move.Digest] || move.Action.IsUndoable() && !undoable[move.Digest] {
			needed[move.Name], needed[moves[max(0, i-1)].Name] = true, true
		}
		brought[move.Digest], undoable[move.Digest] = true, undoable[move.Digest] || move.Action.IsUndoable()
	}
	return needed
}
