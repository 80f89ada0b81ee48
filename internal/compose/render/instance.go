package render

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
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

// MoveInstance points each instance in files that syncs dir at an OCIRepository, and changes no other byte.
func MoveInstance(files *tree.Tree, dir string, to Source, parser *yamldoc.Parser) (*tree.Tree, []report.Finding, error) {
	spec := to.spec()
	settings := [][2]string{
		{"kind", KindOCI},
		{"url", to.URL},
		{"ref", cmp.Or(yamldoc.Scalar(spec, "ref", "tag"), "latest")},
		{"pullSecret", yamldoc.Scalar(spec, "secretRef", "name")},
		{"provider", yamldoc.Scalar(spec, "provider")},
	}
	var changed []tree.File
	var errs []error
	for f := range files.Files() {
		if !kustomize.IsManifest(f.Path) || !bytes.Contains(f.Data, []byte("sync")) {
			continue
		}
		var edits []edit
		at := placeOf(f)
		for _, document := range parser.Parse(f.Data).Objects() {
			// A base has no path, or one with a variable, and a patch or the cluster gives it this one.
			instance, ok := flux.InstanceIn(document)
			if own := instance.Dir(); ok && (own == dir || own == "" || strings.Contains(own, "${")) {
				edits, at.Line = append(edits, syncEdits(instance, settings)...), instance.Sync.Line
			}
		}
		if len(edits) == 0 {
			continue
		}
		data, ok := applyEdits(f.Data, edits)
		if !ok || parser.Parse(data).Err() != nil || sops.IsEncrypted(parser, f.Data) {
			errs = append(errs, report.Errorf(report.RuleRender, at, "cannot point this sync of Flux Operator at the artifact").
				Fix("set its kind to %s and its url to %s yourself", KindOCI, to.URL))
		}
		f.Data = data
		changed = append(changed, f)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, nil, err
	}
	moved, err := files.With(changed...)
	return moved, beyondSync(to), err
}

// syncEdits gives the keys of a sync their values. One whose value is "" is emptied if it is there, and not added.
func syncEdits(instance flux.Instance, settings [][2]string) []edit {
	var edits []edit
	var missing [][2]string
	for _, setting := range settings {
		key, value := setting[0], setting[1]
		switch written := cmp.Or(writtenValue(instance.Sync, key), yamldoc.Field(instance.Sync, key)); {
		case written == nil && value != "":
			missing = append(missing, setting)
		case written == nil:
		case key == "provider":
			edits = append(edits, setValue(written, cmp.Or(value, "generic")))
		default:
			edits = append(edits, setValue(written, value))
		}
	}
	if len(missing) > 0 {
		edits = append(edits, addEntries(instance.Sync, missing...))
	}
	return edits
}

// beyondSync warns of the settings of a source for which a sync has no field.
func beyondSync(source Source) []report.Finding {
	var keys []string
	for _, e := range yamldoc.Entries(source.Spec.Node()) {
		isTag := e.Key.Value == "ref" && len(yamldoc.Entries(e.Value)) == 1 && yamldoc.Field(e.Value, "tag") != nil
		if !isTag && e.Key.Value != "secretRef" && e.Key.Value != "provider" {
			keys = append(keys, e.Key.Value)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return []report.Finding{report.Warningf(report.RuleRender, source.Spec.Of(keys[0]),
		"Flux Operator makes the cluster's OCIRepository, and gets no %s from flux.source", strings.Join(keys, " or ")).
		Fix("set that in the FluxInstance, with a patch under kustomize.patches if its sync has no such field")}
}
