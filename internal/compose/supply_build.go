package compose

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// takeBuild takes what Flux reads to build a directory.
func (s *Supplier) takeBuild(m *mount, n Need) (*kustomize.Graph, error) {
	starts, startErr := s.startsOf(m, n.Dir)
	var refs []kustomize.Reference
	for _, name := range starts {
		refs = append(refs, kustomize.Reference{Kind: kustomize.RefResource, Field: "resources", Path: "./" + tree.Rel(n.Dir, name)})
	}
	g, err := m.takeClosure(n.Dir, append(refs, componentRefs(n.Components)...), report.Place{})
	return g, joinErrors([]error{startErr, withoutBuildFaults(err)})
}

// absentFrom returns the paths that the build of dir asks the source for in vain, each with the one that may be meant.
func (s *Supplier) absentFrom(g *kustomize.Graph, dir string) map[string]string {
	asked := []string{dir}
	for e := range g.Edges() {
		if e.Leads == kustomize.ToNothing {
			asked = append(asked, e.Target)
		}
	}
	absent := map[string]string{}
	for _, name := range asked {
		_, err := s.src.lookup(name)
		if missing, ok := errors.AsType[*absentError](err); ok {
			absent[name] = s.src.nearest(missing)
		}
	}
	return absent
}

// startsOf takes the kustomization of dir. If there is none, it returns what Flux's scan of the directory finds.
func (s *Supplier) startsOf(m *mount, dir string) ([]string, error) {
	if n, err := s.src.lookup(dir); err == nil && n.isDir() {
		if err := m.takeKustomizations(n, nil); err == nil || isFatal(err) {
			return nil, err
		}
	}
	if len(kustomize.KustomizationsIn(s.others, dir)) > 0 {
		return nil, nil
	}
	glob, err := pattern.Parse(pattern.Escape(dir))
	if err != nil {
		return nil, nil //nolint:nilerr // no directory has such a name, and the build says that it is missing
	}
	nodes, err := s.below(m, glob)
	names := map[string]tree.File{}
	for _, n := range nodes {
		names[n.path] = tree.File{Path: n.path}
	}
	for f := range s.others.Below(dir) {
		names[f.Path] = f
	}
	listed, treeErr := tree.New(slices.Collect(maps.Values(names)))
	if treeErr != nil {
		return nil, report.Errorf(report.RuleFileName, report.Place{}, "%w", treeErr)
	}
	found := kustomize.Scan(listed, dir)
	// A directory with no manifest is there only as long as some file is in it.
	if len(found) == 0 && len(nodes) > 0 {
		err = cmp.Or(err, m.take(nodes[0]))
	}
	return found, err
}

// withoutBuildFaults drops the errors on which Flux's build would fail too. The check reports those, as it does for
// any other include, and knows when they do not count.
func withoutBuildFaults(err error) error {
	if err == nil || isFatal(err) {
		return err
	}
	var errs []error
	for _, f := range report.Findings(err) {
		if f.Rule != report.RuleMissingPath && f.Rule != report.RuleReference {
			errs = append(errs, &report.Error{Finding: f})
		}
	}
	return errors.Join(errs...)
}
