package compose

import (
	"bytes"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// convertUTF16 turns the UTF-16 manifests of all includes into UTF-8. Only the
// whole tree tells which files those are: a split may rename one, and the
// kustomization that reads it may come from another include.
func (l *layout) convertUTF16() ([]report.Finding, error) {
	wide := &part{}
	for _, f := range l.files {
		if textfile.IsUTF16(f.Data) {
			wide.files = append(wide.files, f)
		}
	}
	if len(wide.files) == 0 {
		return nil, nil
	}
	slices.SortFunc(wide.files, byPath)
	if err := wide.convertManifests(maps.Values(l.files), l.parser); err != nil {
		return nil, err
	}
	return wide.warnings, l.add(wide.files, config.ConflictOverwrite)
}

// convertUTF16 is for a remote base, which holds all that it refers to.
func (p *part) convertUTF16(parser *yamldoc.Parser) error {
	if !slices.ContainsFunc(p.files, func(f tree.File) bool { return textfile.IsUTF16(f.Data) }) {
		return nil
	}
	return p.convertManifests(slices.Values(p.files), parser)
}

// convertManifests converts those of p's files that are manifests to the kustomizations among all.
func (p *part) convertManifests(all iter.Seq[tree.File], parser *yamldoc.Parser) error {
	known := usageOf(all, parser)
	if err := known.pastLimit(); err != nil {
		return err
	}
	var errs []error
	for i, f := range p.files {
		if isManifest(f.Path, known.referred[f.Path]...) {
			errs = append(errs, p.convert(i))
		}
	}
	return errors.Join(errs...)
}

// isManifest reports whether a file with these uses is read as YAML. One that
// generators only take whole is an application's data, whatever its name.
func isManifest(name string, uses ...kustomize.RefKind) bool {
	data := 0
	for _, kind := range uses {
		switch kind {
		case kustomize.RefResource, kustomize.RefPlugin, kustomize.RefPatch, kustomize.RefConfig:
			return true
		case kustomize.RefData:
			data++
		default:
		}
	}
	return kustomize.IsManifest(name) && (data == 0 || data < len(uses))
}

// convert turns the file at i into UTF-8, if it is UTF-16.
func (p *part) convert(i int) error {
	f := &p.files[i]
	if !textfile.IsUTF16(f.Data) {
		return nil
	}
	data, err := textfile.ToUTF8(f.Data)
	if err != nil {
		return report.Locate(encodingError(f.Origin, err), placeOf(f.Origin))
	}
	f.Data = data
	p.warnings = append(p.warnings, report.Warningf(report.RuleEncoding, placeOf(f.Origin),
		"this file is UTF-16, of which Flux applies the first document at most; it ships as UTF-8").Fix("save it as UTF-8"))
	return nil
}

// sameContent reports whether two files at one path are equal, or are manifests that will be once converted.
func sameContent(a, b tree.File) bool {
	if equal := bytes.Equal(a.Data, b.Data); equal || !kustomize.IsManifest(a.Path) {
		return equal
	}
	textA, errA := textfile.ToUTF8(a.Data)
	textB, errB := textfile.ToUTF8(b.Data)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

func encodingError(file tree.Origin, cause error) error {
	return report.Errorf(report.RuleEncoding, report.Place{}, "cannot read %s: %w", file, cause).Fix("save it as UTF-8")
}
