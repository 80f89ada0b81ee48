package clean

import (
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
)

// grace is how long a record of a move that has not happened is taken for that of a push under way. It is twice the default --timeout.
const grace = time.Hour

// moves returns the records of a tag whose move happened, newest first.
func (r *repository) moves(tag string) []history.Record {
	return history.Effective(r.logs[tag], r.digest(tag))
}

// nextMove returns the time of the first record after one that gives any tag another version, or zero.
func (r *repository) nextMove(after history.Record) (next time.Time) {
	for _, log := range r.logs {
		for _, record := range log {
			if record.Digest != after.Digest && record.Time.After(after.Time) && (next.IsZero() || record.Time.Before(next)) {
				next = record.Time
			}
		}
	}
	return next
}

// pending returns the recent records of a tag whose move has not happened, and may yet.
func (r *repository) pending(tag string, now time.Time) []history.Record {
	var pending []history.Record
	landed := 0
	for _, record := range r.logs[tag] {
		if record.Digest == r.digest(tag) {
			landed = record.Name.Sequence
			break
		}
	}
	for _, record := range r.logs[tag] {
		if record.Name.Sequence >= landed && record.Digest != r.digest(tag) && now.Sub(record.Time) < grace {
			pending = append(pending, record)
		}
	}
	return pending
}

// lineage returns the versions that a tag has held, each once, from the one that it holds now back in time.
func (r *repository) lineage(tag string) []string {
	digests := []string{r.digest(tag)}
	for _, move := range r.moves(tag) {
		digests = append(digests, move.Digest, move.Previous)
	}
	return r.distinct(digests)
}

// fallbacks returns what a tag holds, and then what one rollback after another would give it.
// If the tag went A, B, C and was rolled back to B, its fallbacks are B and A, and its lineage is B, C and A.
func (r *repository) fallbacks(tag string) []string {
	digests := []string{r.digest(tag)}
	for _, move := range r.moves(tag) {
		if move.Digest == digests[len(digests)-1] && move.Action.IsUndoable() {
			digests = append(digests, move.Previous)
		}
	}
	return r.distinct(digests)
}

// distinct drops repeats, and the digests that the repository lacks.
func (r *repository) distinct(digests []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(digests, func(digest string) bool {
		isRepeat := seen[digest]
		seen[digest] = true
		return isRepeat || r.manifests[digest] == nil
	})
}
