package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

var generatorFields = []referenceField{{steps: "files []", kind: RefData}, {steps: "envs []", kind: RefEnv}}

// pluginFields lists, by kind, the fields of builtin plugins that can hold a path.
var pluginFields = map[string][]referenceField{
	"ConfigMapGenerator":             generatorFields,
	"SecretGenerator":                generatorFields,
	"PatchTransformer":               {{steps: "path", kind: RefPatch}},
	"PatchJson6902Transformer":       {{steps: "path", kind: RefPatch}},
	"PatchStrategicMergeTransformer": {{steps: "paths []", kind: RefPatch, orInline: true}},
	"ReplacementTransformer":         {{steps: "replacements [] path", kind: RefConfig}},
	"ValueAddTransformer":            {{steps: "targetFilePath", kind: RefConfig}},
}

// PluginReferences returns the files that the builtin plugin configs in data
// name. Their paths start at the kustomization that lists the config under
// generators, transformers or validators, wherever the config itself lies.
func PluginReferences(data []byte, limits limit.Limits) ([]Reference, error) {
	docs, err := documents(data, limits)
	var refs []Reference
	for _, doc := range docs {
		refs = append(refs, pluginReferences(doc.Content[0], limits)...)
	}
	return refs, err
}

func pluginReferences(config *yaml.Node, limits limit.Limits) []Reference {
	var refs []Reference
	for _, item := range find(config, "items", "[]") {
		refs = append(refs, pluginReferences(item, limits)...)
	}
	if !slices.ContainsFunc(find(config, "apiVersion"), func(n *yaml.Node) bool { return n.Value == "builtin" }) {
		return refs
	}
	for _, kind := range find(config, "kind") {
		for _, ref := range references(config, pluginFields[kind.Value], limits) {
			ref.Field = kind.Value + "." + ref.Field
			refs = append(refs, ref)
		}
	}
	return refs
}

// inlineReferences returns those of a config that is written out in a
// kustomization, placed at its entry. Broken YAML is for the build to report.
func inlineReferences(entry *yaml.Node, limits limit.Limits) []Reference {
	refs, _ := PluginReferences([]byte(entry.Value), limits)
	for i := range refs {
		refs[i].Line, refs[i].Column = entry.Line, entry.Column
	}
	return refs
}

// HoldsObjects reports whether kustomize could take data for a file of
// resources, as it cannot a repository's web page. The error is that of a limit.
func HoldsObjects(data []byte, limits limit.Limits) (bool, error) {
	docs, err := documents(data, limits)
	if report.IsLimit(err) {
		return false, err
	}
	return err == nil && !slices.ContainsFunc(docs, func(doc *yaml.Node) bool {
		return len(find(doc.Content[0], "kind"))+len(find(doc.Content[0], "[]", "kind")) == 0
	}), nil
}

// IsBlank reports whether data is YAML with nothing but comments and separators.
func IsBlank(data []byte) bool {
	lines, err := Lines(data)
	return err == nil && !slices.ContainsFunc(lines, func(line string) bool {
		line, _, _ = strings.Cut(line, "#")
		return strings.TrimSpace(strings.TrimPrefix(line, "---")) != ""
	})
}
