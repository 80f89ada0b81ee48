package compose

import (
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// Reached is what a cluster include brings.
type Reached struct {
	// Supplier has made the Supplies, which ship.
	Supplier *Supplier
	Supplies []*Supply
	// Spare has the files among them that no build in sight reads, and that ship for one that is out of sight.
	Spare map[string]bool
	// Charts, which may be nil, has those that HelmReleases go on reading from the source itself. They do not ship.
	Charts *tree.Tree
}

// part joins the supplies. A nil Reached has none.
func (r *Reached) part() (*part, error) {
	if r == nil {
		return &part{}, nil
	}
	p, files := &part{}, map[string]tree.File{}
	var errs []error
	for _, s := range r.Supplies {
		for _, f := range s.own.files {
			files[f.Path] = f
		}
		p.hidden, p.warnings, errs = append(p.hidden, s.own.hidden...), append(p.warnings, s.own.warnings...), append(errs, s.Err)
	}
	p.files = slices.SortedFunc(maps.Values(files), byPath)
	return p, joinErrors(append(errs, p.moveTo(".")))
}

func (r *Reached) absent() map[string]string {
	all := map[string]string{}
	for _, s := range r.Supplies {
		maps.Copy(all, s.absent)
	}
	return all
}
