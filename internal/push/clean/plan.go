package clean

import (
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// plan is what a policy makes of one reading. Making it takes no request.
type plan struct {
	Policy
	reading
	homes map[string][]*repository
	// canUntag reports whether a host can remove one tag of a manifest.
	canUntag func(host string) bool
	// allowed, unless nil, has all the versions and tags that may go, each with its digest.
	allowed map[ociref.Ref]bool

	// leaving has the tags that the globs take.
	leaving map[*repository]map[string]bool
	// retained is empty unless the policy is about versions.
	retained map[*repository]retention
	// needed has all that stays, other than records and attachments, and followed the tags that those pin.
	needed   map[*manifest]bool
	followed map[ociref.Ref]bool
	spared   []Spared
}

func newPlan(all reading, policy Policy, canUntag func(string) bool, allowed map[ociref.Ref]bool) *plan {
	p := &plan{Policy: policy, reading: all, homes: all.byPath(), canUntag: canUntag, allowed: allowed}
	p.leaving, p.retained = map[*repository]map[string]bool{}, map[*repository]retention{}
	for _, r := range all {
		if !r.isSelected() {
			continue
		}
		leaving, spared := r.askedFor()
		maps.DeleteFunc(leaving, func(tag string, _ bool) bool { return r.tags[tag] != nil && !p.allows(r.tagRef(tag)) })
		p.leaving[r], p.spared = leaving, append(p.spared, spared...)
		if p.Versions {
			p.retained[r] = p.retain(r, leaving)
		}
	}
	// A tag that has to stay keeps its version and its history, and so may keep further tags.
	for p.mark(); !p.Versions && p.keepStuckTags(); {
		p.mark()
	}
	for _, r := range all {
		for _, digest := range slices.Sorted(maps.Keys(p.retained[r].undated)) {
			if !p.isPinned(r.manifests[digest]) {
				p.spared = append(p.spared, Spared{r.Repository.WithDigest(digest), Undated})
			}
		}
	}
	return p
}

func (p *plan) allows(ref ociref.Ref) bool { return p.allowed == nil || p.allowed[ref] }

// tagRef addresses a tag together with what it holds.
func (r *repository) tagRef(tag string) ociref.Ref {
	return ociref.Ref{Repository: r.Repository, Tag: tag, Digest: r.digest(tag)}
}

// isPinned reports whether any manifest that stays pins m.
func (p *plan) isPinned(m *manifest) bool { return p.followed[m.ref()] }

// mark finds all that stays.
func (p *plan) mark() {
	p.needed, p.followed = map[*manifest]bool{}, map[ociref.Ref]bool{}
	for _, r := range p.reading {
		dispensable := p.dispensable(r)
		for _, m := range r.manifests {
			if !dispensable[m.Digest] || !p.allows(m.ref()) {
				p.need(m)
			}
		}
		for _, tag := range r.namedTags() {
			if !p.leaving[r][tag] {
				p.need(r.tags[tag])
			}
		}
		for tag := range r.logs {
			records := p.protectedRecords(r, tag)
			if p.leaving[r][tag] && p.Versions {
				records = r.pending(tag, p.Now)
			} else if p.leaving[r][tag] {
				continue
			}
			for _, record := range records {
				p.need(r.manifests[record.Digest])
			}
		}
	}
}

// need keeps m, which may be nil, and all that it leads to.
func (p *plan) need(m *manifest) {
	if m == nil || p.needed[m] {
		return
	}
	p.needed[m] = true
	for _, digest := range m.children() {
		p.need(m.in.manifests[digest])
	}
	for _, pin := range m.pins {
		for _, home := range p.homes[pin.Path] {
			pin.Repository = home.Repository
			if pin.Digest != "" {
				pin.Tag = ""
			}
			p.followed[pin] = true
			p.need(home.resolve(pin))
		}
	}
}

// dispensable returns the digests of the versions that go unless a tag, a record or a pin needs them.
//
// Removing a tag takes as few versions as it can, since a push of the merged change may be about to adopt the preview's.
func (p *plan) dispensable(r *repository) map[string]bool {
	if p.Versions || !r.isSelected() {
		return p.retained[r].beyond
	}
	dispensable := map[string]bool{}
	byLeaving, byOthers := r.owners(p.leaving[r])
	for _, m := range r.versions() {
		if byOthers[m.Digest] {
			continue
		}
		goesWithTag := byLeaving[m.Digest] && (!p.canUntag(r.Repository.Host) || !m.isAnchored(p.leaving[r]))
		dispensable[m.Digest] = goesWithTag || p.followsLeaving(m, map[*manifest]bool{})
	}
	return dispensable
}

// followsLeaving reports whether m pins a tag that leaves, directly or not. No cluster could apply it afterwards.
func (p *plan) followsLeaving(m *manifest, seen map[*manifest]bool) bool {
	if m == nil || seen[m] {
		return false
	}
	seen[m] = true
	for _, pin := range m.pins {
		for _, home := range p.homes[pin.Path] {
			if pin.Digest == "" && p.leaving[home][pin.Tag] || pin.Digest != "" && p.followsLeaving(home.resolve(pin), seen) {
				return true
			}
		}
	}
	return false
}

// keepStuckTags spares the leaving tags that cannot go, and reports whether there were any.
func (p *plan) keepStuckTags() bool {
	before := len(p.spared)
	for _, r := range p.reading {
		for _, tag := range slices.Sorted(maps.Keys(p.leaving[r])) {
			ref, reason := r.Repository.WithTag(tag), Followed
			switch m := r.tags[tag]; {
			case !p.needed[m]:
				continue
			case p.followed[ref]:
			case !p.canUntag(ref.Host):
				reason = Shared
			case !m.isAnchored(p.leaving[r]):
				reason = LastTag
			default:
				continue
			}
			delete(p.leaving[r], tag)
			p.spared = append(p.spared, Spared{ref, reason})
		}
	}
	return len(p.spared) > before
}

// doomed returns the versions of r that go, the least recently live first. A step deletes a version's records before the version.
// If the run is killed in between, the record of the next version still tells its age, because that one is deleted later.
func (p *plan) doomed(r *repository) []*manifest {
	doomed := slices.DeleteFunc(r.versions(), func(m *manifest) bool { return p.needed[m] })
	known := p.retained[r].ages
	if !p.Versions && len(doomed) > 0 {
		known = agesOf(r, nil, p.Now)
	}
	slices.SortStableFunc(doomed, func(x, y *manifest) int { return known.compare(y, x) })
	return doomed
}

// abandoned returns the repositories outside the config that only doomed versions lead to.
func (p *plan) abandoned(configured int) []ociref.Repository {
	doomed, kept := map[string]bool{}, map[string]bool{}
	for _, r := range p.reading {
		for _, m := range r.manifests {
			for _, pin := range m.pins {
				doomed[pin.Path], kept[pin.Path] = doomed[pin.Path] || !p.needed[m], kept[pin.Path] || p.needed[m]
			}
		}
	}
	var abandoned []ociref.Repository
	for _, r := range p.reading[configured:] {
		if doomed[r.Repository.Path] && !kept[r.Repository.Path] && len(r.tags) > 0 {
			abandoned = append(abandoned, r.Repository)
		}
	}
	return abandoned
}
