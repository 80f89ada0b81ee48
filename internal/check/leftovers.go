package check

import (
	"cmp"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// leftovers warns about Flux objects that still are, or name, a source that the
// artifact replaces: a HelmRelease's chart, a Receiver, or a patched Kustomization.
func (c *checker) leftovers(units []*unit) []report.Finding {
	flux := c.artifact.Flux
	var findings []report.Finding
	for _, u := range units {
		for _, o := range u.objects {
			if len(flux.Replaces) == 0 || !strings.HasSuffix(group(o), ".toolkit.fluxcd.io") {
				continue
			}
			namespace := cmp.Or(o.Namespace, flux.Namespace)
			isReplaced := func(ref config.SourceRef) bool { return ref != flux.Self() && slices.Contains(flux.Replaces, ref) }
			if self := (config.SourceRef{Kind: o.Kind, Namespace: namespace, Name: o.Name}); isReplaced(self) {
				findings = append(findings, report.Warningf(report.RuleReplacedSource, c.static.Place(o.File, o.Line), "the artifact replaces %s, but still applies it", self).
					Fix("remove it once nothing in the cluster reads it"))
			}
			for _, ref := range references(o.Node.YNode(), namespace) {
				if isReplaced(ref) {
					findings = append(findings, report.Warningf(report.RuleReplacedSource, c.locate(o, u.static.Read, containing(ref.Kind)), "%s still refers to %s, which the artifact replaces", describe(o), ref).
						Fix("point it at %s if it can read one, or keep the old source in the cluster", flux.Self()))
				}
			}
		}
	}
	return findings
}

// references returns every mapping below n that has a kind and a name.
func references(n *kyaml.Node, namespace string) []config.SourceRef {
	var refs []config.SourceRef
	if n.Kind == kyaml.MappingNode {
		ref := config.SourceRef{Namespace: namespace}
		fields := map[string]*string{"kind": &ref.Kind, "namespace": &ref.Namespace, "name": &ref.Name}
		for pair := range slices.Chunk(n.Content, 2) {
			if field := fields[pair[0].Value]; field != nil {
				*field = pair[1].Value
			}
		}
		if ref.Kind != "" && ref.Name != "" {
			refs = append(refs, ref)
		}
	}
	for _, child := range n.Content {
		refs = append(refs, references(child, namespace)...)
	}
	return refs
}
