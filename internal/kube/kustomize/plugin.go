package kustomize

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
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

// pluginInputs is the view of a file that PluginReferences keeps.
type pluginInputs []Reference

// PluginReferences returns the files that the builtin plugin configs in data name. Their paths start at the
// kustomization that lists the config under generators, transformers or validators, wherever the config itself lies.
// It passes over documents with a fault.
func PluginReferences(parser *yamldoc.Parser, data []byte) []Reference {
	file := parser.Parse(data)
	return yamldoc.View(file, func() pluginInputs {
		var refs []Reference
		for _, config := range file.Objects() {
			refs = append(refs, ConfigReferences(parser, config)...)
		}
		return refs
	})
}

// IsBuiltinPlugin reports whether an object configures one of kustomize's own plugins.
func IsBuiltinPlugin(h kube.Header) bool {
	return strings.TrimPrefix(h.APIVersion, "/") == konfig.BuiltinPluginApiVersion
}

// ConfigReferences is PluginReferences for one config.
func ConfigReferences(parser *yamldoc.Parser, config *yaml.Node) []Reference {
	h := kube.HeaderOf(config)
	if !IsBuiltinPlugin(h) {
		return nil
	}
	refs := references(parser, config, pluginFields[h.Kind])
	for i := range refs {
		refs[i].Field = h.Kind + "." + refs[i].Field
	}
	return refs
}

// inlineReferences returns those of a config that is written out in a kustomization, placed at its entry.
func inlineReferences(parser *yamldoc.Parser, entry *yaml.Node) []Reference {
	refs := slices.Clone(PluginReferences(parser, []byte(entry.Value)))
	for i := range refs {
		refs[i].Line, refs[i].Column = entry.Line, entry.Column
	}
	return refs
}
