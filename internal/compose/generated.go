package compose

import (
	"errors"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Generator renders a sync or bootstrap include, with paths in the artifact.
// For a bootstrap, laid holds the files of all the other includes.
type Generator func(inc config.Include, laid *tree.Tree) ([]tree.File, []report.Finding, error)

// includeSync is an include like any other, whose files may conflict.
func includeSync(inc config.Include, generate Generator) (*part, error) {
	files, warnings, err := generate(inc, nil)
	return &part{files: files, warnings: warnings}, report.Locate(err, inc.Of("sync"))
}

// layBootstrap comes after the other includes, wherever it is listed: it takes
// the place of the files that `flux bootstrap` once committed.
func (r *Result) layBootstrap(inc config.Include, laid *layout, generate Generator) error {
	others, err := tree.New(slices.Collect(maps.Values(laid.files)))
	if err != nil {
		return report.Errorf(report.RuleFileName, inc.At, "%w", err)
	}
	files, warnings, err := generate(inc, others)
	r.Warnings = append(r.Warnings, warnings...)
	errs := []error{err}
	for _, f := range files {
		policy := config.ConflictError
		if _, isFile := laid.files[f.Path]; isFile {
			policy = config.ConflictOverwrite
		}
		errs = append(errs, laid.add([]tree.File{f}, policy))
	}
	return report.Locate(errors.Join(errs...), inc.Of("bootstrap"))
}
