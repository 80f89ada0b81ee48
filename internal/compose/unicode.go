package compose

import (
	"errors"

	"golang.org/x/text/unicode/norm"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Unicode spells é as one character (NFC), as keyboards do, or as e and an accent
// (NFD), as macOS may in file names. Flux compares bytes, so names are never
// converted; but the two look alike, so messages have to point them out.

// decomposedNames warns of each file whose name differs from the one a person would type.
func decomposedNames(files *tree.Tree) []report.Finding {
	var warnings []report.Finding
	for f := range files.Files() {
		if !norm.NFC.IsNormalString(f.Origin.Path) {
			warnings = append(warnings, report.Warningf(report.RuleEncoding, placeOf(f.Origin),
				"this path is in decomposed Unicode (NFD), so a reference or an ignore rule that looks the same may not match it").
				Fix("rename it to %q, in NFC", norm.NFC.String(f.Origin.Path)))
		}
	}
	return warnings
}

// hintAtForms adds to the remedy of each missing path that Unicode can spell in two ways.
func hintAtForms(err error) error {
	var all []error
	hinted := false
	for _, f := range report.Findings(err) {
		if f.Rule == report.RuleMissingPath && norm.NFC.String(f.Message) != norm.NFD.String(f.Message) {
			f.Remedy += " (names that look alike differ if one is in decomposed Unicode, NFD, as macOS may save it)"
			hinted = true
		}
		all = append(all, &report.Error{Finding: f})
	}
	if !hinted {
		return err
	}
	return errors.Join(all...)
}
