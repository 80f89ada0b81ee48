package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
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
func PluginReferences(data []byte) ([]Reference, error) {
	docs, err := documents(data)
	var refs []Reference
	for _, doc := range docs {
		refs = append(refs, pluginReferences(doc.Content[0])...)
	}
	return refs, err
}

func pluginReferences(config *yaml.Node) []Reference {
	var refs []Reference
	for _, item := range find(config, "items", "[]") {
		refs = append(refs, pluginReferences(item)...)
	}
	if !slices.ContainsFunc(find(config, "apiVersion"), func(n *yaml.Node) bool { return n.Value == "builtin" }) {
		return refs
	}
	for _, kind := range find(config, "kind") {
		for _, ref := range references(config, pluginFields[kind.Value]) {
			ref.Field = kind.Value + "." + ref.Field
			refs = append(refs, ref)
		}
	}
	return refs
}

// inlineReferences returns those of a config that is written out in a
// kustomization, placed at its entry. Broken YAML is for the build to report.
func inlineReferences(entry *yaml.Node) []Reference {
	refs, _ := PluginReferences([]byte(entry.Value))
	for i := range refs {
		refs[i].Line, refs[i].Column = entry.Line, entry.Column
	}
	return refs
}

// HoldsObjects reports whether kustomize could take data for a file of
// resources, as it cannot a repository's web page.
func HoldsObjects(data []byte) bool {
	docs, err := documents(data)
	return err == nil && !slices.ContainsFunc(docs, func(doc *yaml.Node) bool {
		return len(find(doc.Content[0], "kind"))+len(find(doc.Content[0], "[]", "kind")) == 0
	})
}

// IsBlank reports whether data is YAML with nothing but comments and separators.
func IsBlank(data []byte) bool {
	lines, err := Lines(data)
	return err == nil && !slices.ContainsFunc(lines, func(line string) bool {
		line, _, _ = strings.Cut(line, "#")
		return strings.TrimSpace(strings.TrimPrefix(line, "---")) != ""
	})
}
