package builder

import (
	"cmp"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// placeInParts is Place for a file that was made of others. It finds the field at that line in the last part that has it.
// An archive has no field, and so gives no line.
func (s Source) placeInParts(f tree.File, line int) report.Place {
	parts := s.Parts[f.Path]
	placeOf := func(part tree.File, line int) report.Place {
		return report.Place{Source: part.Origin.Source, File: cmp.Or(part.Origin.Path, part.Path), Line: line}
	}
	if len(parts) == 1 {
		return placeOf(parts[0], 0)
	}
	field := s.fieldAt(f, line)
	for _, part := range slices.Backward(parts) {
		for _, root := range slices.Backward(s.Parser.Parse(part.Data).Roots()) {
			if last, steps := field.Follow(root); steps > 0 && steps == len(field) {
				return placeOf(part, cmp.Or(last.Key, last.Value).Line)
			}
		}
	}
	return placeOf(parts[0], min(line, 1))
}

// fieldAt returns the innermost field that starts at a line of f, or nil.
func (s Source) fieldAt(f tree.File, line int) yamldoc.Path {
	var found yamldoc.Path
	for _, root := range s.Parser.Parse(f.Data).Roots() {
		for field := range yamldoc.Walk(root) {
			if last, steps := field.Follow(root); steps > 0 && cmp.Or(last.Key, last.Value).Line == line {
				found = field
			}
		}
	}
	return found
}

// name is what messages call the source.
func (s Source) name() string { return cmp.Or(s.Generated, "the artifact") }

// bringer is what a remedy tells the user to add, where the source lacks a file.
func (s Source) bringer() string {
	if s.Generated != "" {
		return "a copy to its ArtifactGenerator"
	}
	return "an include"
}
