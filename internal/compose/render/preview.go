package render

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// PreviewLabel is on each source and Kustomization of a preview, with the preview's namespace as its value.
// So a preview can be closed without its config, which may have changed or gone by then.
const PreviewLabel = "io.fluxpack.preview"

// longestSuffix leaves room for the start of a name and its hash.
const longestSuffix = 48

// Preview is a copy of some sync objects under other names, which applies everything to one namespace.
type Preview struct {
	// Suffix ends each name. It gets a dash unless it starts with one.
	Suffix    string
	Namespace string
}

// Validate returns a usage error unless both fields are sound. With only one, a preview would replace production's
// Kustomizations, or apply production's objects.
func (p Preview) Validate() error {
	switch suffix := p.suffix(); {
	case p.Suffix == "":
		return report.Usagef("a preview needs --name-suffix, or its Kustomizations would replace those of production").
			Fix("add one, as in --name-suffix pr-7")
	case p.Namespace == "":
		return report.Usagef("a preview needs --target-namespace, or it would take over the objects of production and prune them on closing").
			Fix("add one, as in --target-namespace shop-pr-7")
	case len(suffix) > longestSuffix || !config.IsObjectName("a"+suffix):
		return report.Usagef("--name-suffix %q cannot end a name", p.Suffix).
			Fix("use at most %d lower-case letters, digits and '-', and end with a letter or a digit", longestSuffix-1)
	case !config.IsNamespace(p.Namespace):
		return report.Usagef("--target-namespace %q cannot name a namespace", p.Namespace).Fix(config.NamespaceRemedy)
	}
	return nil
}

func (p Preview) suffix() string { return "-" + strings.TrimPrefix(p.Suffix, "-") }

// Name returns what an object of production is called in the preview. One that gets too long keeps the suffix.
func (p Preview) Name(name string) string {
	if room := longestName - len(p.suffix()); len(name) > room {
		name = shortened(name, name, room)
	}
	return name + p.suffix()
}

// Production is what a preview must know of the objects that it copies.
type Production struct {
	// Synced has the sources and Kustomizations that the preview copies.
	Synced Names
	// Applied has the objects that those apply, and so the ones that the preview has in its own namespace.
	Applied map[flux.Ref]bool
	// Patches has, for each Kustomization, those that keep its copy away from production.
	Patches map[flux.Ref][]flux.Patch
}

// YAML returns the preview's copy of s.
func (p Preview) YAML(s Sync, of Production) ([]byte, error) {
	// Closing a preview must delete its objects, whatever production does to keep its own.
	s.Source.Spec, s.Kustomizations = s.Source.Spec.Without("suspend"), slices.Clone(s.Kustomizations)
	for i, k := range s.Kustomizations {
		s.Kustomizations[i].Spec = k.Spec.Without("suspend").Without("prune").Without("deletionPolicy")
	}
	docs, err := s.Objects()
	if err != nil {
		return nil, err
	}
	for i, doc := range docs {
		id := flux.RefTo(kube.HeaderOf(doc))
		if id.Kind == flux.KindKustomization {
			doc = yamldoc.With(doc, yamldoc.Keys("spec"), p.kustomization(id, yamldoc.Field(doc, "spec"), of))
		}
		doc = yamldoc.With(doc, yamldoc.Keys("metadata", "name"), text(p.Name(id.Name)))
		docs[i] = yamldoc.With(doc, yamldoc.Keys("metadata", "labels", PreviewLabel), text(p.Namespace))
	}
	return stream(docs...)
}

// kustomization returns the spec of a Kustomization's copy. What it names of the preview gets the preview's name or
// namespace. Anything else, such as a dependency on the cluster's infrastructure, stays production's.
func (p Preview) kustomization(id flux.Ref, spec *yaml.Node, of Production) *yaml.Node {
	k, _ := flux.ReadKustomization(spec) // the config's types were validated
	set := func(at yamldoc.Path, value string) { spec = yamldoc.With(spec, at, text(value)) }
	set(yamldoc.Keys("sourceRef", "name"), p.Name(k.SourceRef.Name))
	set(yamldoc.Keys("targetNamespace"), p.Namespace)
	for i, d := range k.DependsOn {
		if of.Synced[flux.Ref{Kind: flux.KindKustomization, Namespace: cmp.Or(d.Namespace, id.Namespace), Name: d.Name}] != "" {
			set(yamldoc.Keys("dependsOn").Item(i).Key("name"), p.Name(d.Name))
		}
	}
	for i, h := range k.HealthChecks {
		switch at := yamldoc.Keys("healthChecks").Item(i); {
		case of.Synced[h.Ref] != "":
			set(at.Key("name"), p.Name(h.Name))
		case of.Applied[h.Ref] && h.Namespace != "":
			set(at.Key("namespace"), p.Namespace)
		}
	}
	patches := slices.Clone(yamldoc.Items(spec, "patches"))
	for _, patch := range of.Patches[id] {
		patches = append(patches, entryNode(patch))
	}
	return yamldoc.With(spec, yamldoc.Keys("patches"), sequence(patches...))
}
