package guard

import (
	"maps"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The remedies for Older's refusal, by where the successor's commit was read.
const (
	// FromRun is for a commit that is known: a push's own, or that in its report.
	FromRun = "to roll back, run the same command again with --allow-older; if a newer pipeline has merely finished first, do nothing"
	// FromManifest is for the commit in a published manifest.
	FromManifest = "to roll back, run the same command again with --allow-older; an artifact names the commit that first published " +
		"its content, so if a later one went back to that content, add the flag too, or promote --from the report of that later push"
)

// Move is a manifest that loses some tags.
type Move struct {
	Repository ociref.Repository
	Tags       []string
	// Held, Run and Kept are the annotations of that manifest, of this run, and of the manifest that gets the tags.
	Held, Run, Kept map[string]string
	// IsRecorded says that the history will have this run's commit.
	IsRecorded bool
}

// Move judges what annotations can tell.
func (j *Judge) Move(m Move) {
	if tag := m.Repository.WithTag(m.Tags[0]); !j.AllowOlder {
		j.Fail(Older(tag, m.Held, m.Run, j.OlderRemedy))
		j.olderSources(tag, m.Held, m.Run)
		if !m.IsRecorded {
			j.add(Reverted(tag, m.Held, m.Run, m.Kept)...)
		}
	}
	content := m.Held[pack.ContentAnnotation]
	if j.AllowOverwrite || content != "" && content == m.Kept[pack.ContentAnnotation] {
		return
	}
	for _, tag := range m.Tags {
		if _, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v")); err == nil {
			j.add(report.Findingf(j.Config.Defaults.OverwriteRefuses, report.RuleOverwrite, report.Place{},
				"%s is a released version, and would get other content", m.Repository.WithTag(tag).URL()).
				Fix("publish a new version, or add --allow-overwrite"))
		}
	}
}

// Older returns an error when tag holds a fluxpack artifact from a later commit of the same
// source. held has the annotations of that artifact, and next those of its successor.
//
// It compares commit times, since a CI checkout rarely has the history.
func Older(tag ociref.Ref, held, next map[string]string, remedy string) error {
	before, after := oci.MetadataFromAnnotations(held), oci.MetadataFromAnnotations(next)
	if !isLater(before, after) {
		return nil
	}
	return report.Errorf(report.RuleOlder, report.Place{}, "%s holds %s of %s, which is later than %s of %s",
		tag.URL(), before.Revision, before.Created, after.Revision, after.Created).Fix("%s", remedy)
}

// Reverted warns when a commit goes back to earlier content, as a git revert does. The tag then
// gets the manifest that first published that content, which names the earlier commit, so Older
// would no longer refuse a late pipeline of a commit in between. held, run and kept are the
// annotations of what the tag holds, of this run, and of the manifest that the tag gets.
func Reverted(tag ociref.Ref, held, run, kept map[string]string) []report.Finding {
	before, after := oci.MetadataFromAnnotations(held), oci.MetadataFromAnnotations(kept)
	if isLater(before, oci.MetadataFromAnnotations(run)) || !isLater(before, after) {
		return nil
	}
	return []report.Finding{
		report.Warningf(report.RuleOlder, report.Place{},
			"%s goes back to the content of %s and names that commit, so a late pipeline of %s would not be refused",
			tag.URL(), after.Revision, before.Revision).
			Fix("do not retry the pipelines in between; to promote this, use this run's report or --allow-older; `history: true` needs neither"),
	}
}

// isLater is false if another tool pushed held, since that may have written the time of the push.
func isLater(held, next *oci.Metadata) bool {
	heldAt, heldKnown := commitTime(held)
	nextAt, nextKnown := commitTime(next)
	return held.Annotations[pack.ContentAnnotation] != "" && held.Source == next.Source && heldKnown && nextKnown && heldAt.After(nextAt)
}

// CommitOf returns the commit that annotations name, or nil.
func CommitOf(annotations map[string]string) *report.Commit {
	m := oci.MetadataFromAnnotations(annotations)
	if _, known := commitTime(m); !known {
		return nil
	}
	return &report.Commit{Source: m.Source, Revision: m.Revision, Created: m.Created, Dirty: annotations[pack.DirtyAnnotation] != ""}
}

// WithCommit returns a copy of annotations that names c.
func WithCommit(annotations map[string]string, c report.Commit) map[string]string {
	commit := oci.Metadata{Source: c.Source, Revision: c.Revision, Created: c.Created}
	with := map[string]string{}
	maps.Copy(with, annotations)
	maps.Copy(with, commit.ToAnnotations())
	delete(with, pack.DirtyAnnotation)
	if c.Dirty {
		with[pack.DirtyAnnotation] = "true"
	}
	return with
}

// commitTime reports false for the epoch, which stands for an unknown time.
func commitTime(m *oci.Metadata) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, m.Created)
	return at, err == nil && at.Unix() > 0 && m.Revision != ""
}
