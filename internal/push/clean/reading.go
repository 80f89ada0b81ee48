// Package clean deletes old versions and tags from registries.
//
// It reads every repository in full, and makes a plan from that reading alone. Run carries the plan out in rounds, each
// from a new reading, so that what others have come to need in the meantime stays. A version goes after all that pin it,
// after its history records, and before its signatures. So wherever a run is killed, each tag and pin that is left
// can be pulled and verified, and the next run finds the rest.
package clean

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// Target is a repository of the config.
type Target struct {
	Repository ociref.Repository
	// Artifacts names the selected ones that are published here. Without any, the repository is only read.
	Artifacts []string
	// Watched are the tags that the config gives its artifacts, and Ranges those that their clusters choose a tag from.
	Watched []string
	Ranges  []Range
	// Pins says that an artifact here pins others.
	Pins bool
	// Globs match the tags to remove.
	Globs []string
}

// Range is the semver and the semverFilter of an OCIRepository.
type Range struct{ SemVer, Filter string }

// reading is all that the repositories hold: first those of the config, and then those that only a pin names.
type reading []*repository

// repository is what one repository holds.
type repository struct {
	Target
	// listed has each tag of the registry's list, and tags the manifest of each that could be read.
	listed map[string]bool
	tags   map[string]*manifest
	// manifests has, by digest, each that a tag holds, or that another manifest or a signature's tag names.
	manifests map[string]*manifest
	// logs has the records of each tag, newest first.
	logs map[string][]history.Record
}

// manifest is a version, a record, an attachment, or something of another tool's.
type manifest struct {
	*registry.Manifest
	in *repository
	// tags is sorted.
	tags []string
	pins []ociref.Ref
}

func (m *manifest) ref() ociref.Ref { return m.in.Repository.WithDigest(m.Digest) }

// isVersion reports whether fluxpack has published m as an artifact.
func (m *manifest) isVersion() bool {
	return m.Annotations[pack.ContentAnnotation] != "" && len(m.Layers) > 0
}

// isAuxiliary reports whether m has no other job than to be a record or an attachment.
func (m *manifest) isAuxiliary() bool {
	isOther := func(tag string) bool { return !history.IsTag(tag) && !sign.IsAttachmentTag(tag) }
	return !m.isVersion() && len(m.tags) > 0 && !slices.ContainsFunc(m.tags, isOther)
}

// children returns the manifests of an index that is neither a record nor a list of referrers.
func (m *manifest) children() (digests []string) {
	if m.isAuxiliary() {
		return nil
	}
	for _, child := range m.Children {
		digests = append(digests, child.Digest.String())
	}
	return digests
}

// committed returns the time of a version's commit, or zero if it names none.
func (m *manifest) committed() time.Time {
	created, err := time.Parse(time.RFC3339, m.Annotations[oci.CreatedAnnotation])
	if err != nil || created.Unix() <= 0 {
		return time.Time{}
	}
	return created
}

// branch returns the ref that a version's revision names, or "".
func (m *manifest) branch() string {
	ref, _ := flux.SplitRevision(m.Annotations[oci.RevisionAnnotation])
	return ref
}

// isNamed reports whether tag is one that people give, and not one of fluxpack's own.
func isNamed(tag string) bool { return !artifact.IsInternalTag(tag) }

// subjectOf returns the digest whose attachments a tag holds or lists, or "".
func subjectOf(tag string) string {
	if !sign.IsAttachmentTag(tag) {
		return ""
	}
	return cmp.Or(sign.SubjectOfTag(tag), strings.Replace(tag, "-", ":", 1))
}

func (r *repository) isSelected() bool { return len(r.Artifacts) > 0 }

// digest returns what a tag holds, or "".
func (r *repository) digest(tag string) string {
	if m := r.tags[tag]; m != nil {
		return m.Digest
	}
	return ""
}

func (r *repository) namedTags() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.tags)), func(tag string) bool { return !isNamed(tag) })
}

// versions returns those of fluxpack's, sorted by digest.
func (r *repository) versions() []*manifest {
	all := slices.SortedFunc(maps.Values(r.manifests), func(a, b *manifest) int { return strings.Compare(a.Digest, b.Digest) })
	return slices.DeleteFunc(all, func(m *manifest) bool { return !m.isVersion() })
}

// watched returns the tags that the config's clusters follow.
func (r *repository) watched() []string {
	tags := slices.Clone(r.Watched)
	for _, within := range r.Ranges {
		highest, _ := versions.Tied(r.namedTags(), within.SemVer, within.Filter) // none, if no tag is in the range
		tags = append(tags, highest...)
	}
	return tags
}

// byPath groups the repositories in which clusters may find one pin. A copy keeps the pins of its original,
// and has what they name under the same path on another host.
func (all reading) byPath() map[string][]*repository {
	homes := map[string][]*repository{}
	for _, r := range all {
		homes[r.Repository.Path] = append(homes[r.Repository.Path], r)
	}
	return homes
}

// resolve returns what pin names in r, or nil.
func (r *repository) resolve(pin ociref.Ref) *manifest {
	if pin.Digest != "" {
		return r.manifests[pin.Digest]
	}
	return r.tags[pin.Tag]
}

// add notes a manifest, and the tag that holds it unless that is "". It fails if the manifest's pins or its record cannot be read.
func (r *repository) add(tag string, found *registry.Manifest) (err error) {
	m := r.manifests[found.Digest]
	if m == nil {
		m = &manifest{Manifest: found, in: r}
		r.manifests[m.Digest] = m
		if m.pins, err = m.readPins(); err != nil {
			return err
		}
	}
	if tag == "" {
		return nil
	}
	r.tags[tag], m.tags = m, append(m.tags, tag)
	if name, isRecord := history.ParseName(tag); isRecord {
		record, err := history.Decode(r.Repository, name, found)
		if err != nil {
			return err
		}
		r.logs[record.Tag] = append(r.logs[record.Tag], record)
	}
	return nil
}

func (m *manifest) readPins() ([]ociref.Ref, error) {
	// The client leaves the annotations of a malformed manifest empty, which would read as no pins.
	if m.Annotations == nil && bytes.Contains(m.Raw, []byte(pack.PinnedAnnotation)) {
		return nil, report.Errorf(report.RuleAnnotation, report.Place{},
			"cannot tell what %s pins: its manifest is malformed", m.ref().URL()).
			Fix("find out who wrote it, and delete it")
	}
	pins, err := pack.PinnedOf(m.ref().URL(), m.Annotations)
	if problem, ok := errors.AsType[*report.Error](err); ok {
		problem.Remedy = "if a later fluxpack wrote it, upgrade; otherwise delete that manifest by hand"
	}
	return pins, err
}

// checkRoots refuses a root that seems to have no tag. A registry may hide a repository from a login by saying that it
// does not exist, and after a root's url has changed, clusters still read the old one.
func (all reading) checkRoots() error {
	var errs []error
	for _, repo := range all {
		if repo.Pins && len(repo.tags) == 0 {
			errs = append(errs, report.Errorf(report.RuleClean, report.Place{},
				"%s is empty or hidden, so nothing tells which versions clusters pin", repo.Repository.URL()).
				Fix("push that artifact first; if it has been pushed, check its url and that the credentials may read it"))
		}
	}
	return errors.Join(errs...)
}

// mentioned returns the digests that r's own tags and manifests name, other than those of referrers.
func (r *repository) mentioned() (digests []string) {
	for tag := range r.tags {
		digests = append(digests, subjectOf(tag))
	}
	for _, log := range r.logs {
		for _, record := range log {
			digests = append(digests, record.Digest, record.Previous)
		}
	}
	for _, m := range r.manifests {
		digests = append(digests, m.children()...)
	}
	return digests
}
