package compose

import (
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// Flatten returns everything in files, empty directories included, with nothing
// ignored. Links are replaced by their targets, as in Compose.
func Flatten(files tree.Reader) (*tree.Tree, error) {
	w := walker{src: &Source{files: files, unfiltered: true}}
	if err := w.walk(rootNode()); err != nil {
		return nil, err
	}
	all, err := w.load(".")
	if err != nil {
		return nil, err
	}
	flat, err := tree.New(all, w.dirs...)
	if err != nil {
		return nil, diag.Errorf(ruleFileName, diag.Place{}, "%w", err).Fix("rename it where the artifact is built, and publish that again")
	}
	return flat, nil
}
