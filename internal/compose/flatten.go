package compose

import (
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Flatten returns everything in files, empty directories included, with nothing
// ignored. Links are replaced by their targets, as in Compose.
func Flatten(files tree.Reader, limits limit.Limits) (*tree.Tree, error) {
	w := walker{src: NewSource(files, SourceOptions{Limits: limits})}
	w.src.unfiltered = true
	if err := w.walk(rootNode()); err != nil {
		return nil, err
	}
	all, err := w.load(".")
	if err != nil {
		return nil, err
	}
	var size int64
	for _, f := range all {
		size += int64(len(f.Data))
	}
	if err := limits.Check(limit.UnpackedSize, size, "the artifact, with its links followed,"); err != nil {
		return nil, err
	}
	flat, err := tree.New(all, w.dirs...)
	if err != nil {
		return nil, report.Errorf(report.RuleFileName, report.Place{}, "%w", err).
			Fix("rename it where the artifact is built, and publish that again")
	}
	return flat, nil
}
