package builder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

// Each case is a base "b" under an overlay. No error may show the sentinel.
func TestFailures(t *testing.T) {
	const (
		sentinel = "hunter"
		secret   = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: hunter}\n"
		head     = "resources: [s.yaml]\n"
		here     = "b/kustomization.yaml:"
		ops      = head + "patches:\n- {target: {name: s}, patch: '- {op: add, path: /ok, value: x}'}\n- target: {name: s}\n  patch: '- "
		replace  = head + "replacements:\n- source: {kind: Secret, "
		into     = "}\n  targets: [{select: {name: s}, fieldPaths: [a.b]}]"
	)
	for _, tt := range []struct {
		k    string
		more files
		spec string
		want string
	}{
		{k: "resources: [s.yaml, t.yaml]", more: files{"b/t.yaml": secret}, want: `b/t.yaml:1: Secret "s" is defined twice: here and at b/s.yaml:1`},
		{k: "resources:\n- s.yaml\n- ./s.yaml", want: `b/s.yaml:1: Secret "s" is read twice`},
		{k: "namespace: x\nresources: [s.yaml, t.yaml]", more: files{"b/t.yaml": strings.Replace(secret, "s}", "s, namespace: o}", 1)}, want: "b/t.yaml:1: Secret s is declared twice"},
		{k: head + "patches:\n- path: p", more: files{"b/p": strings.Replace(secret, "s}", "z.z}", 1)}, want: here + "3: the patch for Secret z.z matches no object"},
		{k: head + "patches:\n- patch: 'k: hunter'", want: here + "3: this patch is neither"},
		{k: head + "patches:\n- {target: {kind: Secret}, patch: '[{op: add, path: /a, value: hunter}]'}", want: here + "3: this patch is neither"},
		{k: head + "patches:\n- patch: '- {op: add, path: /a, value: hunter}'", want: here + "3: this JSON patch has no target"},
		{k: head + "patchesStrategicMerge:\n- 'k: hunter'", want: here + "3: this patch is not a valid object"},
		{k: ops + "{op: add, path: /a/b, value: hunter}'", want: here + "4: the JSON patch cannot add /a/b"},
		{k: ops + "{op: remove, path: /a}'", want: here + "4: the JSON patch cannot remove /a"},
		{k: ops + "{op: test, path: /stringData/k, value: hunter2}'", want: here + "4: the JSON patch's test of /stringData/k"},
		{k: ops + "{op: hunter, path: /a}'", want: here + "4: the JSON patch has an unknown op"},
		{k: head, spec: "patches: [{patch: 'k: hunter'}]", want: ": spec.patches[0]: this patch is neither"},
		{k: head, spec: "components: [/c]", want: `: "/c" in spec.components is not a local`},
		{k: head, spec: "components: [c]", want: `: "c" in spec.components is not in`},
		{k: head + "resourcez: [hunter]", want: here + `2: the kustomization has an unknown field "resourcez"`},
		{k: "secretGenerator:\n- name: g\n  literals: [{k: hunter}]", want: here + "3: secretGenerator.literals in the kustomization cannot be of type object"},
		{k: "secretGenerator:\n- {name: g, literals: [hunter]}", want: here + "2: a literal of this generator"},
		{k: "secretGenerator:\n- {name: g, files: [k=hunter]}", want: here + `2: the file for key "k" in secretGenerator.files is not in`},
		{k: "secretGenerator:\n- {name: g, behavior: merge, literals: [k=hunter]}", want: here + "2: the generator g has no base"},
		{k: head + "secretGenerator:\n- {name: s, literals: [k=hunter]}", want: here + "3: the generator s makes an object"},
		{k: "secretGenerator: [{name: g, envs: [e]}]", more: files{"b/e": "a=b\nk=hunter\xff"}, want: "b/e:2: this line of a dotenv file is not UTF-8"},
		{k: "secretGenerator: [{name: g, envs: [e]}]", more: files{"b/e": "hunter\nhunter"}, want: "b/e:2: this line repeats the key at b/e:1"},
		{k: replace + "name: z" + into, want: here + "3: the replacement's source Secret"},
		{k: replace + "fieldPath: x.z" + into, want: here + "3: the replacement's source has no field x.z"},
		{k: replace + "fieldPath: stringData.k" + into, want: here + "3: the replacement's target has no field a.b"},
		{k: replace + "fieldPath: stringData.k, options: {delimiter: /, index: 3}" + into, want: here + "3: the replacement's options.index"},
		{k: "resources: [../app]", want: here + `1: "../app" in resources makes a cycle`},
		{k: "resources: [c]", more: files{"b/c/K": component + "namePrefix: x"}, want: here + `1: "c" in resources is a Component`},
		{k: "components: [c]", more: files{"b/c/K": "namePrefix: x"}, want: here + `1: "c" in components is not a Component`},
		{k: head + "components: [c]", more: files{"b/c/K": component + "patches:\n- path: p", "b/c/p": cm("z")}, want: "b/c/kustomization.yaml:4: the patch for ConfigMap z"},
		{k: "resources: [c]", more: files{"b/c/a.yaml": secret}, want: here + `1: "c" in resources is a directory with no kustomization`},
		{k: head, more: files{"b/Kustomization": head}, want: "b/Kustomization:1: ./b has more than one kustomization file"},
		{k: head + "helmCharts: [{name: x, valuesInline: {k: hunter}}]", want: here + "2: Flux does not inflate"},
		{k: "generators: ['{apiVersion: x/v1, kind: ksops, metadata: {name: x}, k: hunter}']", want: here + `1: ksops "x" is not a built-in plugin`},
		{k: "resources: [../../b/s.yaml]", want: here + `1: "../../b/s.yaml" in resources leaves the artifact`},
		{k: "resources: [" + mount + "/b/s.yaml]", want: here + `1: "` + mount + `/b/s.yaml" in resources is an absolute path`},
		{k: head, more: files{"b/s.yaml": secret + "---\nk: hunter"}, want: "b/s.yaml:6: this YAML document is not a Kubernetes object"},
		{k: head, more: files{"b/s.yaml": secret + "k: *hunter"}, want: "b/s.yaml:5: invalid YAML: a value starts with * but names no anchor"},
		{k: head, more: files{"b/s.yaml": secret + "l: [a, null]\n--- hunter\n"}, want: "b/s.yaml:"},
		{k: head, more: files{"b/s.yaml": secret + "data: {k: hunter, k: hunter}"}, want: `b/s.yaml:5: the key "k" is repeated`},
		{k: head, more: files{"b/s.yaml": "kind: Secret\nmetadata: {name: s}"}, want: `b/s.yaml:1: Secret "s" has no apiVersion`},
		{k: head + "patchesJson6902:\n- patch: hunter", want: "app/kustomization.yaml:1: kustomize crashes"},
		{k: head + "labels:\n- {pairs: {a: b}, fields: [{path: stringData/k/x, create: true}]}", want: here + "3: kustomize fails on this entry of labels: considering field"},
	} {
		in := files{"app/K": "resources: [../b]", "b/K": tt.k, "b/s.yaml": secret}
		maps.Copy(in, tt.more)
		found := buildApp(t, in, tt.spec).Findings
		isWanted := func(f report.Finding) bool {
			return strings.HasPrefix(f.Place.String()+": "+f.Message, tt.want) && f.Remedy != ""
		}
		if !slices.ContainsFunc(found, isWanted) || strings.Contains(fmt.Sprint(found), sentinel) {
			t.Errorf("%s\n got: %v\nwant: %s", tt.k, found, tt.want)
		}
	}
}
