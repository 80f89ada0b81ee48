package render

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const patchRemedy = "give objects with apiVersion, kind and metadata.name, or a list of {patch, target} entries"

// Patch is one entry of a kustomization's patches, and where it was written.
type Patch struct {
	At report.Place
	// Node is the entry, for a kustomization.
	Node  *yaml.Node
	entry flux.Patch
}

// ParsePatches reads a file whose documents are strategic merge patches, or
// lists of a kustomization's {patch, target} entries.
func ParsePatches(file string, data []byte, parser *yamldoc.Parser) ([]Patch, error) {
	parsed := parser.Parse(data)
	if fault, ok := errors.AsType[*yamldoc.Fault](parsed.Err()); ok {
		return nil, report.Errorf(report.RulePatch, report.Place{File: file, Line: fault.Line}, "cannot read the patch: %w", fault).
			Fix("%s", yamldoc.RemedyFor(fault, "correct its YAML"))
	}
	var patches []Patch
	var errs []error
	for _, root := range parsed.Roots() {
		items, parse := []*yaml.Node{root}, mergePatch
		if root.Kind == yaml.SequenceNode {
			items, parse = root.Content, listedPatch
		}
		for _, item := range items {
			at := report.Place{File: file, Line: item.Line}
			entry, err := parse(item, at)
			patches, errs = append(patches, Patch{At: at, Node: entryNode(entry), entry: entry}), append(errs, err)
		}
	}
	if len(patches) == 0 {
		errs = append(errs, report.Errorf(report.RulePatch, report.Place{File: file}, "the file holds no patch").Fix(patchRemedy))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return patches, nil
}

func mergePatch(n *yaml.Node, at report.Place) (flux.Patch, error) {
	if h := kube.HeaderOf(n); h.APIVersion == "" || h.Kind == "" || h.Name == "" {
		return flux.Patch{}, report.Errorf(report.RulePatch, at, "this does not say which object it patches").Fix(patchRemedy)
	}
	data, err := document(n)
	return flux.Patch{Patch: string(data)}, err
}

func listedPatch(n *yaml.Node, at report.Place) (flux.Patch, error) {
	var p flux.Patch
	if n.Decode(&p) != nil || strings.TrimSpace(p.Patch) == "" {
		return p, report.Errorf(report.RulePatch, at, "this entry is not a patch as text with a target as a map").
			Fix("write it as in {target: {kind: Deployment}, patch: TEXT}; JSON patch operations go in TEXT")
	}
	return p, errors.Join(
		onlyKeys(n, "the entry", at, "patch", "target"),
		onlyKeys(yamldoc.Field(n, "target"), "the target", at, "group", "version", "kind", "name", "namespace",
			"labelSelector", "annotationSelector"),
	)
}

func onlyKeys(n *yaml.Node, what string, at report.Place, known ...string) error {
	var errs []error
	for _, entry := range yamldoc.Entries(n) {
		if key := entry.Key.Value; !slices.Contains(known, key) {
			err := report.Errorf(report.RulePatch, at, "%s has no field %q", what, key).Fix("use one of %s", strings.Join(known, ", "))
			if near := report.Nearest(key, known); near != "" {
				err = err.Fix("write %s", near)
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func entryNode(p flux.Patch) *yaml.Node {
	var target *yaml.Node
	if t := p.Target; t != nil {
		target = mapping(
			field{"group", text(t.Group)}, field{"version", text(t.Version)}, field{"kind", text(t.Kind)},
			field{"name", text(t.Name)}, field{"namespace", text(t.Namespace)},
			field{"labelSelector", text(t.LabelSelector)}, field{"annotationSelector", text(t.AnnotationSelector)},
		)
		if target == nil {
			// An empty target selects everything, unlike none.
			target = &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
		}
	}
	return mapping(field{"patch", text(p.Patch)}, field{"target", target})
}

// PatchFile returns the entry that lists a file of patches.
func PatchFile(name string) *yaml.Node { return mapping(field{"path", text(name)}) }

// Patched returns the objects of content with patches applied in order. A patch
// that matches nothing is an error, as is a field directly under spec that a
// source or Kustomization lacks in that version of Flux.
func Patched(content []byte, patches []Patch, version string, parser *yamldoc.Parser) (Objects, error) {
	files, err := tree.New([]tree.File{{Path: "rendered.yaml", Data: content}})
	if err != nil {
		return nil, err
	}
	var entries []flux.Patch
	for _, p := range patches {
		entries = append(entries, p.entry)
	}
	build := func(entries []flux.Patch) (Objects, error) {
		result := builder.Source{Files: files, Parser: parser}.Build(".", flux.BuildSpec{Patches: entries})
		return result.Objects, result.Err()
	}
	objects, err := build(entries)
	if err != nil {
		for i, p := range patches {
			if _, err := build(entries[:i+1]); err != nil {
				return nil, buildError(err, func(report.Place) report.Place { return p.At })
			}
		}
		return nil, buildError(err, func(report.Place) report.Place { return report.Place{} })
	}

	var errs []error
	for i, p := range patches {
		if p.entry.Target == nil {
			continue
		}
		// kustomize passes over a target that selects nothing. An operation that
		// fails on every object shows whether this one does.
		probe := flux.Patch{Target: p.entry.Target, Patch: `[{"op": "test", "path": "/kind", "value": ""}]`}
		if _, err := build(append(entries[:i:i], probe)); err == nil {
			errs = append(errs, report.Errorf(report.RulePatch, p.At, "the target of this patch matches no object").
				Fix("compare it with what the command prints without --patch"))
		}
	}
	if err := errors.Join(append(errs, objects.checkSpecs(version))...); err != nil {
		return nil, err
	}
	return objects, nil
}

// buildError gives the errors of a build this package's rule, and the places that at makes of theirs.
func buildError(err error, at func(report.Place) report.Place) error {
	var errs []error
	for _, f := range report.Findings(err) {
		if f.Rule != report.RuleLimit {
			f.Rule = report.RuleRender
		}
		f.Place = at(f.Place)
		errs = append(errs, &report.Error{Finding: f})
	}
	return errors.Join(errs...)
}
