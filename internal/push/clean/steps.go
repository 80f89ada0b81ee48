package clean

import (
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// step is a part of a plan that is carried out in one go. It does one of four things.
type step struct {
	in *repository
	// tag is removed from a manifest that stays.
	tag string
	// version is deleted, after records and before its attachments.
	version *manifest
	// orphan is the digest of a version that is gone, and whose attachments are not.
	orphan string
	// records are deleted, also where the step has nothing else to do.
	records []history.Record

	// pinners are the versions that must be gone first.
	pinners []*manifest
}

// subject returns the digest whose attachments go, or "".
func (s step) subject() string {
	if s.version != nil {
		return s.version.Digest
	}
	return s.orphan
}

// steps returns those of each repository in turn.
func (p *plan) steps() []step {
	pinners := map[ociref.Ref][]*manifest{}
	for _, r := range p.reading {
		for _, m := range p.doomed(r) {
			for _, ref := range p.pinnedBy(m) {
				pinners[ref] = append(pinners[ref], m)
			}
		}
	}
	var steps []step
	for _, r := range p.reading {
		if !r.isSelected() {
			continue
		}
		for _, tag := range slices.Sorted(maps.Keys(p.leaving[r])) {
			if !p.Versions && p.needed[r.tags[tag]] {
				steps = append(steps, step{in: r, tag: tag, pinners: pinners[r.Repository.WithTag(tag)]})
			}
		}
		records := r.recordsByVersion()
		for _, m := range p.doomed(r) {
			steps = append(steps, step{in: r, version: m, records: records[m.Digest], pinners: pinners[m.ref()]})
		}
		for _, digest := range r.orphans() {
			steps = append(steps, step{in: r, orphan: digest})
		}
		if rest := p.spareRecords(r); len(rest) > 0 {
			steps = append(steps, step{in: r, records: rest})
		}
	}
	return steps
}

// pinnedBy returns the digests and the tags that m pins directly.
func (p *plan) pinnedBy(m *manifest) (refs []ociref.Ref) {
	for _, pin := range m.pins {
		for _, home := range p.homes[pin.Path] {
			if pinned := home.resolve(pin); pinned != nil && pinned != m {
				refs = append(refs, pinned.ref())
			}
			if pin.Digest == "" {
				refs = append(refs, home.Repository.WithTag(pin.Tag))
			}
		}
	}
	return refs
}

func (r *repository) recordsByVersion() map[string][]history.Record {
	records := map[string][]history.Record{}
	for _, tag := range slices.Sorted(maps.Keys(r.logs)) {
		for _, record := range slices.Backward(r.logs[tag]) {
			records[record.Digest] = append(records[record.Digest], record)
		}
	}
	return records
}

// spareRecords returns the records that go although no step deletes their version.
func (p *plan) spareRecords(r *repository) (records []history.Record) {
	for _, tag := range slices.Sorted(maps.Keys(r.logs)) {
		switch {
		case p.Versions:
			records = append(records, p.surplus(r, tag)...)
		case p.leaving[r][tag]:
			for _, record := range slices.Backward(r.logs[tag]) {
				records = append(records, record)
			}
		}
	}
	// A registry may collect a version that neither a tag nor a record names. So a needed version with no tag keeps its newest record.
	last := map[string]history.Name{}
	for _, record := range records {
		last[record.Digest] = record.Name
	}
	left := map[string]int{}
	for digest, all := range r.recordsByVersion() {
		left[digest] = len(all)
	}
	for _, record := range records {
		left[record.Digest]--
	}
	return slices.DeleteFunc(records, func(record history.Record) bool {
		m := r.manifests[record.Digest]
		if m == nil {
			return false
		}
		hasTag := slices.ContainsFunc(m.tags, func(tag string) bool { return !p.leaving[r][tag] })
		return !p.needed[m] || !hasTag && left[m.Digest] == 0 && last[m.Digest] == record.Name
	})
}

// orphans returns the digests that are gone and still have attachments, as after a killed run. A signature does not say who
// made it. So where other tools publish to the repository too, only a record shows that its subject was a version.
func (r *repository) orphans() []string {
	isOurs := len(r.versions()) > 0
	for _, m := range r.tags {
		isOurs = isOurs && (m.isVersion() || m.isAuxiliary())
	}
	_, recorded := r.owners(nil)
	orphans := map[string]bool{}
	for tag := range r.tags {
		if subject := subjectOf(tag); subject != "" && r.manifests[subject] == nil && (isOurs || recorded[subject]) {
			orphans[subject] = true
		}
	}
	return slices.Sorted(maps.Keys(orphans))
}

// due returns the steps that can run now, by repository. A repository waits for the doomed versions in others
// that pin its own, so that its steps keep their order. If every repository waits, as when two pin each other,
// single steps that wait for nothing go first.
func due(steps []step) [][]step {
	waits := map[*repository]bool{}
	for _, s := range steps {
		waits[s.in] = waits[s.in] || len(s.pinners) > 0
	}
	for _, isDue := range []func(step) bool{
		func(s step) bool { return !waits[s.in] },
		func(s step) bool { return len(s.pinners) == 0 && (s.tag != "" || s.version != nil) },
		// Versions that follow each other's tags have no order, and go before any tag.
		func(s step) bool { return s.version != nil && slices.ContainsFunc(s.version.pins, isByTag) },
	} {
		var groups [][]step
		for _, s := range steps {
			switch last := len(groups) - 1; {
			case !isDue(s):
			case last >= 0 && groups[last][0].in == s.in:
				groups[last] = append(groups[last], s)
			default:
				groups = append(groups, []step{s})
			}
		}
		if groups != nil {
			return groups
		}
	}
	return nil
}

func isByTag(pin ociref.Ref) bool { return pin.Digest == "" }
