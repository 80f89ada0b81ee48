package builder

import (
	"fmt"
	"path"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// inspectPlugin judges the config of a generator, a transformer or a validator.
func (b *build) inspectPlugin(at Position, config *yaml.Node) {
	o := object{Header: kube.HeaderOf(config)}
	switch {
	case o.APIVersion == "" || o.Kind == "":
		return // it is no object, which is reported as such
	case !kustomize.IsBuiltinPlugin(o.Header):
		b.fail(at, fmt.Sprintf("%s is not a built-in plugin, and Flux runs no other", o),
			"use a plugin with apiVersion: builtin, or run this one before packing")
	case o.Kind == "HelmChartInflationGenerator":
		b.fail(at, "Flux does not inflate Helm charts", helmRemedy)
	}
	for _, field := range []string{"patch", "patches", "jsonOp", "paths"} {
		value := yamldoc.FieldFold(config, field)
		for _, text := range append(yamldoc.Items(value), value) {
			b.admitInline(at, field, yamldoc.Scalar(text))
		}
	}
}

// inspectPluginDirs builds each directory below d that yields plugin configs, innermost first, and inspects what those
// configs read. A patch there can put any path into a config, even a remote one, so only a build shows them.
func (b *build) inspectPluginDirs(d *kustomize.Dir, seen map[*kustomize.Dir]bool) {
	if seen[d] {
		return
	}
	seen[d] = true
	for _, e := range d.Edges {
		if e.Dir == nil {
			continue
		}
		b.inspectPluginDirs(e.Dir, seen)
		if e.Kind == kustomize.RefPlugin && b.sound() {
			b.inspectBuiltConfigs(d, e)
		}
	}
}

func (b *build) inspectBuiltConfigs(d *kustomize.Dir, e kustomize.Edge) {
	// The annotation keeps the configs that are marked as local.
	const wrapper = ".fluxpack-plugins"
	text := fmt.Appendf(nil, "resources: [%q]\ncommonAnnotations: {%s: 'false'}\n", "../"+e.Target, konfig.IgnoredByKustomizeAnnotation)
	configs, err := b.run(wrapper, map[string][]byte{path.Join(wrapper, "kustomization.yaml"): text})
	if err != nil {
		b.explain(e.Target, err)
	}
	for _, config := range configs {
		b.inspectPlugin(positionOf(e), config.YNode())
		for _, ref := range kustomize.ConfigReferences(b.Parser, config.YNode()) {
			ref.Line, ref.Column = e.Line, e.Column
			b.graph.Follow(d, kustomize.Edge{Reference: ref, Holder: e.Holder, InPlugin: true, Base: d.Path})
			b.inspectEdge(d, d.Edges[len(d.Edges)-1], nil)
		}
	}
}
