package reach

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// charts returns the files that releases read from a replaced source, or nil if there are none. A HelmRelease cannot
// read a chart's directory from an OCIRepository, so these stay where they are, and only the checks get them.
func (f *follower) charts(c *Cluster) *tree.Tree {
	files := map[string]tree.File{}
	var take func(name string)
	take = func(name string) {
		for file := range f.supplier.Supply(everythingIn(name)).Files.Files() {
			_, had := files[file.Path]
			files[file.Path] = file
			if had || path.Base(file.Path) != "Chart.yaml" {
				continue
			}
			for _, root := range f.parser.Parse(file.Data).Roots() {
				for _, dependency := range yamldoc.Items(root, "dependencies") {
					if local, ok := strings.CutPrefix(yamldoc.Scalar(dependency, "repository"), "file://"); ok {
						take(path.Join(path.Dir(file.Path), local))
					}
				}
			}
		}
	}
	found := false
	for _, d := range c.applied {
		spec := yamldoc.Field(d.node, "spec", "chart", "spec")
		if d.Is(flux.SourceGroup, flux.KindHelmChart) {
			spec = yamldoc.Field(d.node, "spec")
		}
		if !c.isOwn(flux.ReadRef(yamldoc.Field(spec, "sourceRef")).In(d.ref().Namespace)) {
			continue
		}
		found = true
		for _, name := range append(yamldoc.Items(spec, "valuesFiles"), yamldoc.Field(spec, "chart")) {
			take(flux.Kustomization{Path: yamldoc.Scalar(name)}.Dir())
		}
	}
	if !found {
		return nil
	}
	charts, _ := tree.New(slices.Collect(maps.Values(files))) // they are all from one source
	return charts
}
