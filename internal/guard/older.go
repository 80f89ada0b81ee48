// Package guard refuses to move a tag when that looks like an accident: back to
// an older commit, or to content from which much has vanished. It does no I/O.
package guard

import (
	"time"

	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/ociref"
	"github.com/fluxpack/fluxpack/internal/pack"
)

// The rules of the guards.
const (
	RuleOlder  = "older"
	RuleDelete = "delete"
)

// Older returns an error when tag holds a fluxpack artifact from a later commit
// of the same source. It is given the annotations of that and of its successor.
//
// It compares commit times, since a CI checkout rarely has the history.
func Older(tag ociref.Ref, held, next map[string]string) error {
	heldAt, heldKnown := committed(held)
	nextAt, nextKnown := committed(next)
	if held[pack.ContentAnnotation] == "" || held[oci.SourceAnnotation] != next[oci.SourceAnnotation] ||
		!heldKnown || !nextKnown || !heldAt.After(nextAt) {
		return nil
	}
	return diag.Errorf(RuleOlder, diag.Place{}, "%s holds %s of %s, which is later than %s of %s", tag.URL(),
		held[oci.RevisionAnnotation], heldAt.Format(time.RFC3339), next[oci.RevisionAnnotation], nextAt.Format(time.RFC3339)).
		Fix("if a newer pipeline has finished first, all is well; to roll back, add --allow-older")
}

// committed reports false for the epoch, which stands for an unknown time.
func committed(annotations map[string]string) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, annotations[oci.CreatedAnnotation])
	return at, err == nil && at.Unix() > 0 && annotations[oci.RevisionAnnotation] != ""
}
