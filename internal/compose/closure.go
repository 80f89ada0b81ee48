package compose

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// takeClosure takes the kustomization in dir, a directory of the source, and every local file that it needs and the
// artifact lacks. added are the references that Flux adds to it, at that place in the config. It returns the graph of it all.
//
// It works in rounds: each makes the graph of what is at hand, and takes what its loose ends name. Taking every file
// that the graph asks about would be wrong, because a kustomization from an earlier include gets nothing from this source.
func (m *mount) takeClosure(dir string, added []kustomize.Reference, at report.Place) (*kustomize.Graph, error) {
	var errs []error
	failed := map[kustomize.Edge]bool{}
	for {
		g := kustomize.NewGraph(m, m.laid.parser)
		top := g.Add(dir)
		if top == nil {
			top = &kustomize.Dir{Path: dir}
			g.Dirs = append(g.Dirs, top)
		}
		for _, ref := range added {
			g.Follow(top, kustomize.Edge{Reference: ref, Base: dir})
		}
		had := len(m.taken.files)
		for e := range g.Edges() {
			id := kustomize.Edge{Reference: e.Reference, Holder: e.Holder, Base: e.Base}
			if !m.owns(e.Base) || failed[id] {
				continue
			}
			if err := m.supply(e); err != nil {
				failed[id] = true
				err = fmt.Errorf("%s refers to %q: %w", e.Field, e.Path, err)
				errs = append(errs, report.Locate(err, cmp.Or(placeOfEdge(m, e), at)))
			}
		}
		if len(m.taken.files) == had {
			return g, joinErrors(append(errs, unreadable(g, m, m.laid.parser, m.owns)...))
		}
	}
}

// componentRefs returns the references that the components of a Flux spec are.
func componentRefs(names []string) []kustomize.Reference {
	refs := make([]kustomize.Reference, len(names))
	for i, name := range names {
		refs[i] = kustomize.Reference{Kind: kustomize.RefComponent, Field: "components", Path: name}
	}
	return refs
}

// supply takes what e names if that is not at hand yet, and refuses a reference that kustomize would refuse.
func (m *mount) supply(e kustomize.Edge) error {
	var nowhere report.Place
	switch {
	case e.Kind == kustomize.RefHelmDir: // Flux runs no Helm, and so reads no chart
		return nil
	case e.Leads == kustomize.ToFile && e.Kind == kustomize.RefComponent:
		return report.Errorf(report.RuleReference, nowhere, "it is a file, where kustomize needs a directory").
			Fix("name the directory of the component")
	case e.Leads == kustomize.ToFile, e.Leads == kustomize.ToKustomization:
		return nil
	case e.Leads == kustomize.ToCycle:
		return cycleError(e.Open)
	case e.Leads == kustomize.ToTooDeep:
		return kustomize.ErrTooDeep(m.laid.parser.Limits())
	case path.IsAbs(e.Path):
		e.Target = e.Path
	}
	n, err := m.lookup(e.Target)
	switch {
	case e.Leads == kustomize.ToRemote && (err != nil || !e.PrefersLocal(n.isDir())):
		return nil // it is vendored once the artifact is complete
	case err != nil:
		return err
	case !n.isDir():
		return m.take(n)
	case !e.Kind.MayBeKustomization():
		return report.Errorf(report.RuleReference, nowhere, "it is a directory, where kustomize needs a file").Fix("name each file")
	case slices.Contains(m.chains[e.Base], n.real): // a cycle through a link, whose paths never repeat
		return cycleError(n.path)
	}
	return m.takeKustomizations(n, m.chains[e.Base])
}

func cycleError(dir string) error {
	return report.Errorf(report.RuleReference, report.Place{}, "it leads back to %s, which makes a cycle", dir).
		Fix("remove one reference of the cycle")
}

// placeOfEdge returns where a reference is written, or the zero Place if that is not in one of files.
func placeOfEdge(files kustomize.Files, e kustomize.Edge) report.Place {
	holder, _ := files.File(e.Holder)
	at := placeOf(holder.Origin)
	at.Line, at.Column = e.Line, e.Column
	return at
}

// unreadable returns an error for each kustomization and plugin config of g that does not parse, if the directory at
// which its paths start is wanted. One that is past a limit always counts.
func unreadable(g *kustomize.Graph, files kustomize.Files, parser *yamldoc.Parser, wanted func(dir string) bool) []error {
	var errs []error
	refuse := func(f tree.File, base string, cause error) {
		if cause != nil && (wanted(base) || report.IsLimit(cause)) {
			errs = append(errs, report.Errorf(report.RuleReference, placeOf(f.Origin), "cannot tell which files this one refers to: %w", cause).
				Fix("%s", yamldoc.RemedyFor(cause, "mend the file")))
		}
	}
	for _, d := range g.Dirs {
		if d.Kustomization != nil && d.Kustomization.Fault != nil {
			f, _ := files.File(d.Names[0])
			refuse(f, d.Path, d.Kustomization.Fault)
		}
		for _, e := range d.Edges {
			isConfig := e.Kind == kustomize.RefPlugin || e.Kind == kustomize.RefResource && d.ConfigsFor != ""
			if f, isFile := files.File(e.Target); isConfig && isFile {
				refuse(f, cmp.Or(d.ConfigsFor, d.Path), parser.Parse(f.Data).Err())
			}
		}
	}
	return errs
}
