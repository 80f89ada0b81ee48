package clean

import (
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// Reason says why something stays that was asked to go.
type Reason int

// The reasons.
const (
	// Watched is a tag that the config's clusters follow.
	Watched Reason = iota
	// Promoted is a tag that was promoted or rolled back, and that only a wildcard matches.
	Promoted
	// Foreign is a tag that holds something of another tool's.
	Foreign
	// Followed is a tag that a remaining version pins.
	Followed
	// Shared is a tag whose manifest must stay, in a registry that cannot remove the one without the other.
	Shared
	// LastTag is the only tag of a manifest that must stay, and that the registry could collect without it.
	LastTag
	// Undated is a version whose age nothing tells.
	Undated
)

// Spared is a tag or a version that stays.
type Spared struct {
	Ref    ociref.Ref
	Reason Reason
}

func (r *repository) matches(tag string) bool {
	return slices.ContainsFunc(r.Globs, func(glob string) bool {
		ok, _ := path.Match(glob, tag) // the caller has checked the globs
		return ok
	})
}

// askedFor returns the tags that the globs match and that may go, and those that may not.
// The first has tags that are gone already too, if they have left a history.
func (r *repository) askedFor() (leaving map[string]bool, spared []Spared) {
	leaving = map[string]bool{}
	watched := r.watched()
	names := slices.AppendSeq(r.namedTags(), maps.Keys(r.logs))
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(names))) {
		spare := func(reason Reason) { spared = append(spared, Spared{r.Repository.WithTag(tag), reason}) }
		switch m := r.tags[tag]; {
		case !r.matches(tag):
		case slices.Contains(watched, tag):
			spare(Watched)
		case m != nil && !m.isVersion():
			spare(Foreign)
		case !slices.Contains(r.Globs, tag) && slices.ContainsFunc(r.logs[tag], isDeliberate):
			spare(Promoted)
		default:
			leaving[tag] = true
		}
	}
	return leaving, spared
}

// isDeliberate tells the record of an environment's tag, which the config need not know, from that of a preview's.
func isDeliberate(record history.Record) bool {
	return record.Action != history.Push && record.Action != history.Found
}

// owners reports, for each version, whether a tag that leaves holds or has held it, and whether another one has.
func (r *repository) owners(leaving map[string]bool) (byLeaving, byOthers map[string]bool) {
	byLeaving, byOthers = map[string]bool{}, map[string]bool{}
	note := func(tag, digest string) {
		if leaving[tag] {
			byLeaving[digest] = true
		} else {
			byOthers[digest] = true
		}
	}
	for _, tag := range r.namedTags() {
		note(tag, r.digest(tag))
	}
	for tag, log := range r.logs {
		for _, record := range log {
			note(tag, record.Digest)
			note(tag, record.Previous)
		}
	}
	return byLeaving, byOthers
}

// isAnchored reports whether m keeps a tag or a record once the leaving tags are gone.
func (m *manifest) isAnchored(leaving map[string]bool) bool {
	for tag, log := range m.in.logs {
		if !leaving[tag] && slices.ContainsFunc(log, func(record history.Record) bool { return record.Digest == m.Digest }) {
			return true
		}
	}
	return slices.ContainsFunc(m.tags, func(tag string) bool { return !leaving[tag] })
}
