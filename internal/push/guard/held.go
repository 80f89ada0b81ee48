package guard

import (
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Held returns the refusal to move a tag that a rollback holds. by is empty if its record cannot be read.
func Held(tag ociref.Ref, by history.Author, resume string) error {
	rollback := "a rollback"
	if !by.Time.IsZero() {
		rollback = "the rollback of " + by.Time.Format(time.RFC3339)
	}
	if by.Actor != "" {
		rollback += " by " + by.Actor
	}
	return report.Errorf(report.RuleHeld, report.Place{}, "%s is held by %s", tag.URL(), rollback).
		Fix("once the cause of the rollback is mended, run `%s`", resume)
}
