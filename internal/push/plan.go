// Package push publishes packed artifacts so that unchanged content wakes no
// cluster, no tag ever points at an incomplete artifact, and running again
// finishes the job after any failure.
//
// Prepare only reads, and decides what each tag will hold. Guard judges that. Apply writes. A promotion
// and a copy make their plans in other ways, and are written by the same steps.
package push

import (
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Target is an artifact and where it is to be published.
type Target struct {
	Name       string
	Repository ociref.Repository
	// Tags has at least one tag. Clusters watch the first.
	Tags []string
	// UsualTags are not written. A manifest of theirs with the same content is
	// kept, so that a preview pins the digests that a release would.
	UsualTags []string
	// Baseline, unless "", is a tag. If it holds the same content, no tag is created.
	Baseline string
	// Level is above that of every target that this one pins.
	Level    int
	Artifact *pack.Artifact
	// Repair asks for the blobs of a kept manifest, even if no tag moves.
	Repair bool

	// History says whether moves are recorded, and Author what the records say of the run.
	History config.History
	Author  history.Author
	// IsUnnamed says that commands know the artifact by its address, since no config has it.
	IsUnnamed bool
}

// statusOf is Pushed for a new manifest, Tagged for a published one that gets a tag, and else Unchanged.
func statusOf(uploads, tags bool) report.Status {
	switch {
	case uploads:
		return report.Pushed
	case tags:
		return report.Tagged
	}
	return report.Unchanged
}

// Plan is what Apply will do for a Target.
type Plan struct {
	Target
	Status report.Status
	// Digest is what the tags will hold: the kept manifest's, or else the built one's.
	Digest string
	// PreviousDigest is what the first tag holds now, or "".
	PreviousDigest string
	// Annotations describe this run's commit, even where an older manifest is kept.
	Annotations map[string]string
	// Replaced has each manifest that loses a tag, once.
	Replaced []Held
	// FollowsChange says that the artifact follows a tag that this run moves, so clusters change even if its own tags stay.
	FollowsChange bool
	// Signed says that the signer's signature is on the manifest.
	Signed   bool
	Warnings []report.Finding
	// LateWarnings are set by Apply.
	LateWarnings []report.Finding
	// Repaired has the digests of the blobs that are uploaded again.
	Repaired []string

	manifest *registry.Manifest
	// upload is the artifact to send, or nil when the registry has the manifest.
	upload *dag.Node
	// lost has the blobs of a kept manifest that the registry must be given again.
	lost []pack.Blob
	// seen is what each of Tags held when the guards judged it. It has nil for a new tag.
	seen map[string]*registry.Manifest
	// judgeAgain runs the guards on one tag, after another run has moved it. Guard sets it.
	judgeAgain func(ctx context.Context, tag string) error
	// entries are the moves that have yet to be recorded.
	entries []entry
	// isPinned says that the manifest has been written under its digest.
	isPinned bool
	// attachments are the copied signatures and other referrers that the registry lacks.
	attachments []attachment
	// source is set for a copy.
	source   *copied
	finished bool
	// unsigned says that the signer has yet to see the manifest.
	unsigned bool
	// inUse says that the repository was seen to hold an artifact.
	inUse bool
	// newTags are those that do not exist yet.
	newTags []string
	// contentTag is the content tag if it has yet to be written.
	contentTag string
	// otherTags and watchedTags are the tags that do not hold Digest yet.
	otherTags, watchedTags []string
}

// Held is what a tag holds before Apply.
type Held struct {
	// Tags has those of the plan that hold it.
	Tags        []string
	Digest      string
	Annotations map[string]string
}

// ManifestAnnotations returns those of the manifest that the tags will hold.
func (p *Plan) ManifestAnnotations() map[string]string { return p.manifest.Annotations }

func (p *Plan) host() string { return p.Repository.Host }

func (p *Plan) warn(warning report.Finding) {
	warning.Artifact = p.Name
	p.Warnings = append(p.Warnings, warning)
}

func (p *Plan) warnLate(warning report.Finding) {
	warning.Artifact = p.Name
	p.LateWarnings = append(p.LateWarnings, warning)
}

// inArtifact names an artifact in an error that concerns it alone.
func inArtifact(name string, err error) error {
	problem, ok := errors.AsType[*report.Error](err)
	if !ok || registry.IsHostWide(err) {
		return err
	}
	named := *problem
	named.Artifact = name
	return &named
}

// forEach runs do concurrently for groups of plans, each on one repository.
func forEach(ctx context.Context, groups [][]*Plan, do func([]*Plan) error) error {
	return batch.Run(ctx, groups, func(group []*Plan) string { return group[0].host() }, do)
}

// contentKey is equal for the targets that can share a manifest.
type contentKey struct {
	repository ociref.Repository
	digest     string
}

// groupByContent puts together the plans with one contentKey, in order of first appearance.
func groupByContent(plans []*Plan) [][]*Plan {
	var groups [][]*Plan
	index := map[contentKey]int{}
	for _, p := range plans {
		key := contentKey{p.Repository, p.Digest}
		switch {
		case p.Artifact != nil:
			key.digest = p.Artifact.ContentDigest
		case p.source != nil:
			key.digest = "" // copies in one repository may share any tag or manifest, so they take turns
		}
		i, ok := index[key]
		if !ok {
			i, index[key] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], p)
	}
	return groups
}

// checkTags refuses tags whose final state would be unclear or unsafe.
func checkTags(plans []*Plan) error {
	var errs []error
	owners := map[ociref.Ref]*Plan{}
	for _, p := range plans {
		refuse := func(err *report.Error) { errs = append(errs, inArtifact(p.Name, err)) }
		if len(p.Tags) == 0 {
			refuse(report.Errorf(report.RuleTag, report.Place{}, "there is no tag to push to %s", p.Repository.URL()).Fix("give it a tag"))
		}
		for _, tag := range p.Tags {
			ref := p.Repository.WithTag(tag)
			switch err := ociref.CheckTag(tag); {
			case err != nil:
				refuse(report.Errorf(report.RuleTag, report.Place{}, "%w", err))
			case ociref.IsContentTag(tag):
				refuse(report.Errorf(report.RuleTag, report.Place{}, "tag %q has the form of a content tag, which must never move", tag).
					Fix("choose another tag"))
			case history.IsTag(tag):
				refuse(report.Errorf(report.RuleTag, report.Place{}, "tag %q has the form of a history record's, which must never move", tag).
					Fix("choose another tag"))
			case owners[ref] != nil && owners[ref] != p:
				refuse(report.Errorf(report.RuleTag, report.Place{}, "%s and %s would both be pushed to %s", owners[ref].Name, p.Name, ref.URL()).
					Fix("give each its own repository or tag"))
			}
			owners[ref] = p
		}
	}
	return errors.Join(errs...)
}
