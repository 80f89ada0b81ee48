package differential_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/utils"
	"sigs.k8s.io/yaml"
)

// TestEveryFieldThatKustomizeKnows puts sound and misshapen values into each field of kustomize's private tables.
// fluxpack has tables of its own for the builds that it does without a run of kustomize.
func TestEveryFieldThatKustomizeKnows(t *testing.T) {
	var tables struct {
		NameReference     []struct{ FieldSpecs []types.FieldSpec }
		Namespace, Images []types.FieldSpec
	}
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}",
		"sigs.k8s.io/kustomize/api/internal/konfig/builtinpluginconsts").Output()
	must(t, err)
	for _, name := range []string{"namereference.go", "namespace.go", "images.go"} {
		source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), name))
		must(t, err)
		must(t, yaml.Unmarshal([]byte(strings.Split(string(source), "`")[1]), &tables))
	}
	fields := slices.Concat(tables.Namespace, tables.Images)
	for _, target := range tables.NameReference {
		fields = append(fields, target.FieldSpecs...)
	}
	var failed int
	for _, field := range fields {
		for _, value := range []any{"x", object{"name": "x"}, object{"no": "name"}} {
			in := input{dir: ".", spec: "{targetNamespace: moved, images: [{name: x, newTag: v2}]}", files: map[string]string{
				"referrer.yaml": objectWith(t, field, value),
				"targets.yaml": fmt.Sprintf(strings.Repeat("---\napiVersion: v1\nkind: %s\nmetadata: {name: x}\n", 3),
					"ConfigMap", "Service", "ServiceAccount"),
			}}
			if _, err := compare(t, in); err != nil {
				failed++
			}
		}
	}
	if len(fields) < 150 || failed < len(fields)-len(tables.Images) || failed > 2*len(fields) {
		t.Errorf("of 3 builds for each of %d fields, %d fail", len(fields), failed)
	}
}

// objectWith returns an object that has value in that field.
func objectWith(t *testing.T, field types.FieldSpec, value any) string {
	for _, key := range slices.Backward(utils.PathSplitter(field.Path, "/")) {
		if list, isList := strings.CutSuffix(key, "[]"); isList {
			key, value = list, []any{value}
		}
		value = object{key: value}
	}
	o := value.(object)
	o["apiVersion"], o["kind"] = path.Join(field.Group, cmp.Or(field.Version, "v1")), cmp.Or(field.Kind, "Any")
	metadata, _ := o["metadata"].(object)
	o["metadata"] = object{"name": "referrer", "annotations": metadata["annotations"]}
	text, err := json.Marshal(o)
	must(t, err)
	return string(text)
}
