package compose

import (
	"iter"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// usage is what the kustomizations among some files say about the rest.
type usage struct {
	// dirs has every directory that holds a kustomization, even one that cannot be read.
	dirs map[string]*kustomize.Dir
	// referred has the local targets of all references, and how each is used.
	referred map[string][]kustomize.RefKind
	// unreadable has an error for each kustomization that does not parse.
	unreadable []error
}

// usageOf takes files that need not make a valid tree yet.
func usageOf(files iter.Seq[tree.File], parser *yamldoc.Parser) usage {
	laid := newLayout(parser)
	for f := range files {
		laid.put(f)
	}
	g := laid.graph(laid.kustomized())
	u := usage{dirs: map[string]*kustomize.Dir{}, referred: map[string][]kustomize.RefKind{}}
	for _, d := range g.Dirs {
		if fault := d.Kustomization.Fault; fault != nil && u.dirs[d.Path] == nil {
			origin := laid.files[d.Names[0]].Origin
			u.unreadable = append(u.unreadable,
				report.Errorf(report.RuleSplit, report.Place{}, "cannot tell which files %s refers to: %w", origin, fault).
					Fix("%s", yamldoc.RemedyFor(fault, "mend the kustomization")))
		}
		u.dirs[d.Path] = d
	}
	for e := range g.Edges() {
		if e.Leads != kustomize.ToRemote && e.Leads != kustomize.ToOutside {
			u.referred[e.Target] = append(u.referred[e.Target], e.Kind)
		}
	}
	return u
}

// pastLimit returns the error of the first kustomization that is past a limit, or nil.
func (u usage) pastLimit() error {
	if i := slices.IndexFunc(u.unreadable, report.IsLimit); i >= 0 {
		return u.unreadable[i]
	}
	return nil
}

// holds reports whether name belongs to a kustomization: it lies in or below the
// directory of one, or one refers to it or to a directory above it.
func (u usage) holds(name string) bool {
	_, inside := nearestIn(u.dirs, name)
	_, referred := nearestIn(u.referred, name)
	return inside || referred
}
