package compose

import (
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/limit"
	"github.com/fluxpack/fluxpack/internal/manifest"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// convertUTF16 turns UTF-16 manifests into UTF-8. A file that a generator takes
// whole is an application's data, and keeps its bytes.
func (p *part) convertUTF16(limits limit.Limits) error {
	isUTF16 := func(f tree.File) bool { return manifest.IsUTF16(f.Data) && manifest.IsManifest(f.Path) }
	if !slices.ContainsFunc(p.files, isUTF16) {
		return nil
	}
	known := readKustomizations(slices.Values(p.files), limits)
	if err := known.refused(); err != nil {
		return err
	}
	var errs []error
	for i, f := range p.files {
		if !isUTF16(f) || known.isOnlyData(f.Path) {
			continue
		}
		data, err := manifest.ToUTF8(f.Data)
		if err != nil {
			errs = append(errs, encodingError(f.Origin, err))
			continue
		}
		p.files[i].Data = data
		p.warnings = append(p.warnings, diag.Warningf(ruleEncoding, placeOf(f.Origin),
			"this file is UTF-16, of which Flux applies the first document at most; it ships as UTF-8").Fix("save it as UTF-8"))
	}
	return errors.Join(errs...)
}

func encodingError(file tree.Origin, cause error) error {
	return diag.Errorf(ruleEncoding, diag.Place{}, "cannot read %s: %w", file, cause).Fix("save it as UTF-8")
}
