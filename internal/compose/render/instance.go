package render

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// InstanceKustomization returns the spec of the Kustomization that Flux Operator makes for an instance, with the
// instance's patches applied. It returns nil if one of those cannot be.
func InstanceKustomization(id flux.Ref, instance flux.Instance, parser *yamldoc.Parser) *yaml.Node {
	spec := Kustomization{Path: instance.Dir()}.spec(Source{Kind: KindOCI, Name: id.Name})
	return patchedSpec(object(flux.KustomizeGroup+"/v1", id.Kind, id.Namespace, id.Name, field{"spec", spec}), instance, parser)
}

// InstanceSource returns the spec of the source that Flux Operator makes for an instance whose sync has the kind of id.
// The instance's patches are applied if they can be.
func InstanceSource(id flux.Ref, instance flux.Instance, parser *yamldoc.Parser) *yaml.Node {
	setting := func(key string) string { return yamldoc.Scalar(instance.Sync, key) }
	ref := named(cmp.Or(setting("ref"), "refs/heads/main"))
	if id.Kind != flux.KindGitRepository {
		ref = mapping(field{"tag", text(setting("ref"))})
	}
	spec := mapping(
		field{"interval", text(cmp.Or(setting("interval"), "1m"))},
		field{"url", text(setting("url"))},
		field{"ref", ref},
		field{"provider", text(setting("provider"))},
		field{"secretRef", named(setting("pullSecret"))},
	)
	return cmp.Or(patchedSpec(object(flux.SourceGroup+"/v1", id.Kind, id.Namespace, id.Name, field{"spec", spec}), instance, parser), spec)
}

// patchedSpec returns the spec of an object after an instance's patches, or nil if one of those cannot be applied.
func patchedSpec(made *yaml.Node, instance flux.Instance, parser *yamldoc.Parser) *yaml.Node {
	data, err := document(made)
	patches, readErr := flux.ReadKustomization(mapping(field{"patches", instance.Patches}))
	if err != nil || readErr != nil {
		return nil
	}
	// One with no target must match, and most are for the controllers.
	patches.Patches = slices.DeleteFunc(patches.Patches, func(p flux.Patch) bool {
		return p.Target == nil && !isFor(p, kube.HeaderOf(made).Kind, parser)
	})
	files, _ := tree.New([]tree.File{{Path: "sync.yaml", Data: data}}) // that name is valid
	built := builder.Source{Files: files, Parser: parser}.Build(".", patches.BuildSpec)
	if len(built.Objects) != 1 {
		return nil
	}
	return yamldoc.Field(built.Objects[0].Node, "spec")
}

// isFor reports whether a strategic merge patch names an object of a kind.
func isFor(p flux.Patch, kind string, parser *yamldoc.Parser) bool {
	return slices.ContainsFunc(parser.Parse([]byte(p.Patch)).Roots(), func(n *yaml.Node) bool { return kube.HeaderOf(n).Kind == kind })
}

// NeedsSource reports whether an instance has a patch that fails unless the operator makes a source of that kind.
func NeedsSource(instance flux.Instance, kind string, parser *yamldoc.Parser) bool {
	spec, _ := flux.ReadKustomization(mapping(field{"patches", instance.Patches})) // the check reports fields of the wrong type
	return slices.ContainsFunc(spec.Patches, func(p flux.Patch) bool { return p.Target == nil && isFor(p, kind, parser) })
}

// GitSourceOf returns the GitRepository that Flux Operator makes for an instance. The operator deletes what it no
// longer makes, unless that has the annotation which this one has.
func GitSourceOf(instance flux.Instance, id flux.Ref, parser *yamldoc.Parser) *yaml.Node {
	source := object(flux.SourceGroup+"/v1", id.Kind, id.Namespace, id.Name, field{"spec", InstanceSource(id, instance, parser)})
	return yamldoc.With(source, yamldoc.Keys("metadata", "annotations"), mapping(field{flux.OperatorGroup + "/prune", text("disabled")}))
}
