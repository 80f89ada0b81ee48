package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// schemaValidator returns what an editor does to a config's text.
func schemaValidator(t *testing.T) func(text string) error {
	t.Helper()
	data, err := Schema()
	noError(t, err)
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	noError(t, err)
	compiler := jsonschema.NewCompiler()
	noError(t, compiler.AddResource("schema.json", doc))
	schema, err := compiler.Compile("schema.json")
	noError(t, err)
	return func(text string) error {
		var value any
		noError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
}

func TestGeneratedSchema(t *testing.T) {
	const file = "../../schema/fluxpack.schema.json"
	want, err := Schema()
	noError(t, err)
	if *update {
		noError(t, os.WriteFile(file, want, 0o644))
	}
	got, err := os.ReadFile(file)
	noError(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s is stale: run make generate", file)
	}
}

func TestSchemaDescribesOwnKeys(t *testing.T) {
	data, err := Schema()
	noError(t, err)
	type object struct{ Properties map[string]struct{} }
	var root struct {
		object
		Definitions map[string]object
	}
	noError(t, json.Unmarshal(data, &root))
	root.Definitions["Config"] = root.object
	for name, def := range root.Definitions {
		// Of the exported types, Patch and Selector are kustomize's.
		own := name[:1] == strings.ToUpper(name[:1]) && name != "Patch" && name != "Selector"
		for key := range def.Properties {
			if own && descriptions[name][key] == "" {
				t.Errorf("%s.%s has no description", name, key)
			}
		}
	}
	for name, keys := range descriptions {
		for key := range keys {
			if _, ok := root.Definitions[name].Properties[key]; !ok {
				t.Errorf("%s.%s is described, but is no key", name, key)
			}
		}
	}
}

func TestSchemaAcceptsTheManualAndExamples(t *testing.T) {
	validate := schemaValidator(t)
	blockRE := regexp.MustCompile("(?s)```yaml\n((?:#[^\n]*\n)*(?:version: [0-9]+\n|sources:|registries:|artifacts:).*?)```")
	for _, glob := range []string{"README.md", "docs/**/*.md", "examples/**/fluxpack.yaml"} {
		files, err := doublestar.FilepathGlob("../../" + glob)
		noError(t, err)
		found := 0
		for _, file := range files {
			data, err := os.ReadFile(file)
			noError(t, err)
			configs := [][]string{{"", string(data)}}
			if filepath.Ext(file) == ".md" {
				configs = blockRE.FindAllStringSubmatch(string(data), -1)
			}
			for _, m := range configs {
				found++
				text := m[1]
				// The manual also shows parts of a config.
				for key, value := range map[string]string{"version": "1", "artifacts": "[]"} {
					if !strings.Contains("\n"+text, "\n"+key+":") {
						text += key + ": " + value + "\n"
					}
				}
				if err := validate(text); err != nil {
					t.Errorf("%s: %v", file, err)
				}
			}
		}
		if found == 0 {
			t.Errorf("no config in %s", glob)
		}
	}
}

func TestSchemaAgreesWithLoad(t *testing.T) {
	validate := schemaValidator(t)
	artifact := func(keys string) string { return "{version: 1, artifacts: [{name: a, " + keys + "}]}" }
	with := func(keys string) string { return artifact("include: [{fromPath: a}], " + keys) }
	file := filepath.Join(t.TempDir(), DefaultFile)
	for text, valid := range map[string]bool{
		with(`tags: [1.10, 2, v3], annotations: {a: "", b: true}`):            true,
		with(`each: "a/{b}/", paths: [a, {path: b, spec: {interval: 1h5m}}]`): true,
		with(`each: {match: "a/{b}/", exclude: [a/c]}, check: false`):         true,
		with(`check: {maxDelete: 3, skip: [empty, "build:a/*"]}`):             true,
		with(`check: {maxDelete: 0.5}, annotations: null`):                    true,
		with(`check: {maxDelete: 12.5%}`):                                     true,
		with(`flux: {replaces: [GitRepository/a, Bucket/a/b]}`):               true,
		artifact(`include: [{split: true}, {split: {from: a, to: b/a}}]`):     true,
		artifact(`include: [{sync: b}, {sync: [c, d], pin: tag}]`):            true,

		`{artifacts: [{name: a, include: [{fromPath: a}]}]}`:             false,
		`{version: 3, artifacts: [{name: a, include: [{fromPath: a}]}]}`: false,
		`{version: 1, artifacts: [{include: [{fromPath: a}]}]}`:          false,
		artifact(`tags: [a]`):                                        false,
		artifact(`include: [{from: a}]`):                             false,
		artifact(`include: [{onConflict: replace}]`):                 false,
		artifact(`include: [{split: always}]`):                       false,
		with(`tags: latest`):                                         false,
		with(`url: ""`):                                              false,
		with(`each: {exclude: [a]}`):                                 false,
		with(`paths: [{name: a}]`):                                   false,
		with(`check: {maxDelete: -1}`):                               false,
		with(`check: {maxDelete: 1.5}`):                              false,
		with(`check: {maxDelete: some}`):                             false,
		with(`check: {skip: [biuld]}`):                               false,
		with(`flux: {replaces: [flux-system]}`):                      false,
		with(`flux: {source: {interval: 5}}`):                        false,
		with(`flux: {kustomization: {path: a}}`):                     false,
		with(`flux: {kustomization: {dependsOn: [{namespace: a}]}}`): false,
	} {
		noError(t, os.WriteFile(file, []byte(text), 0o600))
		_, loadErr := Load(file, func(string) (string, bool) { return "", false }, limit.Limits{})
		if schemaErr := validate(text); (schemaErr == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s\nwant valid: %t\nschema: %v\nLoad: %v", text, valid, schemaErr, loadErr)
		}
	}
}
