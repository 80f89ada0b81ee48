// Package guard refuses to move a tag when that looks like an accident: back to
// an older commit, or to content from which much has vanished. It does no I/O.
package guard

import (
	"maps"
	"time"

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

// Older returns an error when tag holds a fluxpack artifact from a later commit
// of the same source. It is given the annotations of that and of its successor.
//
// It compares commit times, since a CI checkout rarely has the history.
func Older(tag ociref.Ref, held, next map[string]string, remedy string) error {
	if !isLater(held, next) {
		return nil
	}
	return report.Errorf(report.RuleOlder, report.Place{}, "%s holds %s, which is later than %s", tag.URL(), describe(held), describe(next)).Fix("%s", remedy)
}

// Reverted warns when a run that Older lets pass gives tag a kept manifest from
// before the one it holds: from then on, Older takes the tag for older than it is.
func Reverted(tag ociref.Ref, held, run, kept map[string]string) []report.Finding {
	if isLater(held, run) || !isLater(held, kept) {
		return nil
	}
	return []report.Finding{
		report.Warningf(report.RuleOlder, report.Place{}, "%s goes back to the content of %s and names that commit, so a late pipeline of %s would not be refused",
			tag.URL(), kept[oci.RevisionAnnotation], held[oci.RevisionAnnotation]).
			Fix("do not retry the pipelines in between; to promote this, use this run's report or --allow-older"),
	}
}

func isLater(held, next map[string]string) bool {
	heldAt, heldKnown := committed(held)
	nextAt, nextKnown := committed(next)
	return held[pack.ContentAnnotation] != "" && held[oci.SourceAnnotation] == next[oci.SourceAnnotation] &&
		heldKnown && nextKnown && heldAt.After(nextAt)
}

func describe(annotations map[string]string) string {
	return annotations[oci.RevisionAnnotation] + " of " + annotations[oci.CreatedAnnotation]
}

// CommitOf returns the commit that annotations name, or nil.
func CommitOf(annotations map[string]string) *report.Commit {
	if _, known := committed(annotations); !known {
		return nil
	}
	return &report.Commit{Source: annotations[oci.SourceAnnotation], Revision: annotations[oci.RevisionAnnotation], Created: annotations[oci.CreatedAnnotation]}
}

// WithCommit returns a copy of annotations that names c.
func WithCommit(annotations map[string]string, c report.Commit) map[string]string {
	with := map[string]string{}
	maps.Copy(with, annotations)
	with[oci.SourceAnnotation], with[oci.RevisionAnnotation], with[oci.CreatedAnnotation] = c.Source, c.Revision, c.Created
	return with
}

// committed reports false for the epoch, which stands for an unknown time.
func committed(annotations map[string]string) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, annotations[oci.CreatedAnnotation])
	return at, err == nil && at.Unix() > 0 && annotations[oci.RevisionAnnotation] != ""
}
