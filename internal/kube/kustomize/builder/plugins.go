package builder

import (
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	k8syaml "sigs.k8s.io/yaml"
)

// plugins inspects the entries of generators, transformers or validators.
func (p *plan) plugins(k *kustomization, field string, entries []string) {
	for i, entry := range entries {
		at := k.entry(field, i)
		for _, config := range p.pluginConfigs(k, entry, at) {
			p.plugin(k, config, at)
		}
	}
}

// pluginConfigs reads an entry, which is YAML text, a file or a directory.
func (p *plan) pluginConfigs(k *kustomization, entry string, at place) []*resource.Resource {
	if !p.admit(entry, at) {
		return nil
	}
	if configs, err := parseObjects([]byte(entry)); err == nil && !gitURL.MatchString(entry) {
		return configs
	}
	subject := "the plugin configuration " + entry
	if strings.ContainsAny(entry, ":\n") {
		subject = "this plugin configuration is not a valid object, and as a path it"
	}
	name, ok := p.target(k, entry, at, gitURL, subject)
	if !ok {
		return nil
	}
	if data, isFile := p.fs.read(name); isFile {
		if _, ok := p.parseFile(name); !ok {
			return nil
		}
		configs, err := parseObjects(data)
		if err != nil {
			p.faults = append(p.faults, p.invalidObjects(name, data, err))
		}
		return configs
	}

	// A directory can patch any path into its configurations, so only a build
	// shows them. The annotation keeps those that are marked as local.
	if p.enter(name, at, types.KustomizationKind); p.err() != nil {
		return nil
	}
	const wrapper = ".fluxpack-plugins"
	configs, err := p.run(wrapper, map[string][]byte{
		path.Join(wrapper, "kustomization.yaml"): fmt.Appendf(nil, "resources: [%q]\ncommonAnnotations: {%s: 'false'}\n",
			"../"+name, konfig.IgnoredByKustomizeAnnotation),
	})
	if err != nil {
		p.faults = append(p.faults, p.explain(name, err))
	}
	return configs
}

// plugin inspects one configuration. Its paths start at the kustomization that
// uses it, wherever it is declared.
func (p *plan) plugin(k *kustomization, config *resource.Resource, at place) {
	kind := config.GetKind()
	if strings.TrimPrefix(config.GetApiVersion(), "/") != konfig.BuiltinPluginApiVersion {
		p.fail(at, fmt.Sprintf("Flux runs only kustomize's built-in plugins, and %s is not one", kind),
			"run the plugin beforehand, and ship its output")
		return
	}
	// Each plugin decodes only its own fields, and minds no other's type.
	decode := func(into any) bool {
		data, err := config.AsYAML()
		if err == nil {
			err = k8syaml.Unmarshal(data, into)
		}
		if err != nil {
			p.fail(at, fmt.Sprintf("the configuration of %s is invalid: %s", kind, paraphrase(err.Error())), "correct the types of its fields")
		}
		return err == nil
	}
	file := func(ref string) {
		if ref != "" {
			p.yamlFile(k, ref, at, fmt.Sprintf("the file %s of %s", ref, kind))
		}
	}
	for _, field := range []string{"patch", "patches", "jsonOp"} {
		p.admit(text(config.YNode(), field), at)
	}
	switch kind {
	case "HelmChartInflationGenerator":
		p.fail(at, "Flux does not inflate Helm charts", helmRemedy)
	case "PatchTransformer", "PatchJson6902Transformer":
		p.mergesPatches = p.mergesPatches || kind == "PatchTransformer"
		if c := new(struct{ Path string }); decode(c) {
			file(c.Path)
		}
	case "PatchStrategicMergeTransformer":
		p.mergesPatches = true
		if c := new(struct{ Paths []string }); decode(c) {
			for _, entry := range c.Paths {
				p.inlineOrFile(k, entry, at)
			}
		}
	case "ReplacementTransformer":
		if c := new(struct{ Replacements []struct{ Path string } }); decode(c) {
			for _, r := range c.Replacements {
				file(r.Path)
			}
		}
	case "ValueAddTransformer":
		if c := new(struct{ TargetFilePath string }); decode(c) {
			file(c.TargetFilePath)
		}
	case "ConfigMapGenerator", "SecretGenerator":
		if c := new(types.KvPairSources); decode(c) {
			p.generatorInputs(k, *c, at)
			p.declarations = append(p.declarations, declaration{
				place: at, kind: strings.TrimSuffix(kind, "Generator"), name: config.GetName(), generated: true,
			})
		}
	}
}
