package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

func TestToUTF8(t *testing.T) {
	for _, tt := range []struct{ name, in, want, err string }{
		{name: "little-endian with a mark", in: "\xff\xfea\x00:\x00", want: "a:"},
		{name: "big-endian with a mark", in: "\xfe\xff\x00a\x00:", want: "a:"},
		{name: "little-endian without", in: "a\x00\xe9\x00", want: "aé"},
		{name: "big-endian without", in: "\x00a\x00\xe9", want: "aé"},
		{name: "a surrogate pair", in: "a\x00\x3d\xd8\x00\xde", want: "a😀"},
		{name: "UTF-8 keeps its mark", in: "\ufeffa: 1", want: "\ufeffa: 1"},
		{name: "UTF-32 is left alone", in: "\xff\xfe\x00\x00a\x00\x00\x00", want: "\xff\xfe\x00\x00a\x00\x00\x00"},
		{name: "nothing"},
		{name: "an odd length", in: "\xff\xfea\x00b", err: "half a character"},
		{name: "half a pair", in: "a\x00\x3d\xd8", err: "unpaired surrogate"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := ToUTF8([]byte(tt.in))
			checkError(t, err, tt.err)
			if string(got) != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("error = %v, want %q", err, want)
	}
}

func TestParseKustomizationFindsEveryReference(t *testing.T) {
	k, err := ParseKustomization([]byte(`kind: Component
resources: [&a a.yaml, null]
Bases: [../base]
components: [../c]
crds: [crd.json]
configurations: [conf.yaml]
generators: [gen.yaml, "kind: Inline"]
transformers: [tr.yaml, "a:\n  b"]
validators: [val.yaml]
patches: [{path: p.yaml}, {patch: "- op: remove"}, {<<: {path: merged.yaml}}]
patchesStrategicMerge: [smp.yaml, '{"kind":"Inline"}', *a]
patchesJson6902: [{path: j.json}]
replacements: [{path: r.yaml}, {source: {kind: X}}]
openapi: {path: api.json}
configMapGenerator: [{files: [f.txt, key=g.txt], envs: [a.env], env: b.env, literals: [x=y]}]
secretGenerator: [{files: [s.txt], envs: [c.env], env: d.env}]
helmGlobals: {chartHome: charts, configHome: helm}
helmCharts: [{valuesFile: v.yaml, additionalValuesFiles: [w.yaml]}]
helmChartInflationGenerator: [{chartHome: old, helmHome: home, values: x.yaml}]
`), limit.Limits{})
	checkError(t, err, "")
	kinds := []string{"resource", "component", "plugin", "patch", "config", "data", "env", "values", "helm"}
	var got []string
	for _, r := range k.References {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%d %s %s %s %s", r.Line, r.Field, kinds[r.Kind], r.Path, r.Key)))
	}
	want := []string{
		"2 resources resource a.yaml", "2 patchesStrategicMerge patch a.yaml", "3 bases resource ../base",
		"4 components component ../c", "5 crds config crd.json", "6 configurations config conf.yaml",
		"7 generators plugin gen.yaml", "8 transformers plugin tr.yaml", "9 validators plugin val.yaml",
		"10 patches.path patch p.yaml", "10 patches.path patch merged.yaml", "11 patchesStrategicMerge patch smp.yaml",
		"12 patchesJson6902.path patch j.json", "13 replacements.path config r.yaml", "14 openapi.path config api.json",
		"15 configMapGenerator.files data f.txt", "15 configMapGenerator.files data g.txt key",
		"15 configMapGenerator.envs env a.env", "15 configMapGenerator.env env b.env",
		"16 secretGenerator.files data s.txt", "16 secretGenerator.envs env c.env", "16 secretGenerator.env env d.env",
		"17 helmGlobals.chartHome helm charts", "17 helmGlobals.configHome helm helm",
		"18 helmCharts.valuesFile values v.yaml", "18 helmCharts.additionalValuesFiles values w.yaml",
		"19 helmChartInflationGenerator.chartHome helm old", "19 helmChartInflationGenerator.helmHome helm home",
		"19 helmChartInflationGenerator.values values x.yaml",
	}
	if diff := cmp.Diff(want, got); diff != "" || !k.Component {
		t.Errorf("Component = %v; references (-want +got):\n%s", k.Component, diff)
	}
}

func TestReferenceTargets(t *testing.T) {
	const remote = ""
	for text, want := range map[string]string{
		"resources: [./a.yaml]":                               "app/a.yaml",
		"resources: [../../base/]":                            "../base",
		"resources: [me@home.yaml]":                           "app/me@home.yaml",
		"configMapGenerator: [{files: [icon@2x/a.png]}]":      "app/icon@2x/a.png",
		"resources: ['https://example.com/a.yaml']":           remote,
		"resources: ['github.com/org/repo/dir?ref=v1']":       remote,
		"components: ['git@example.com:org/repo//dir']":       remote,
		"bases: ['git::ssh://git@example.com/org/repo']":      remote,
		"patches: [{path: 'https://example.com/patch.yaml'}]": remote,
	} {
		k, err := ParseKustomization([]byte(text), limit.Limits{})
		checkError(t, err, "")
		if got, ok := k.References[0].Target("app"); got != want || ok == k.References[0].Remote {
			t.Errorf("%s: target = %q, %v; want %q", text, got, ok, want)
		}
	}
}

func TestMerge(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for _, tt := range []struct{ name, base, over, want, err string }{
		{name: "maps merge in order and lists replace", base: "z: {a: 1, b: 2}\nl: [1, 2]\n", over: "l: [3]\nz: {b: 3, c: 4}\nn: 5\n", want: "z: {a: 1, b: 3, c: 4}\nl: [3]\nn: 5\n"},
		{name: "comments stay", base: "# about a\na: 1 # one\n", over: "a: 2\n# about b\nb: 3 # three\n", want: "# about a\na: 2 # one\n# about b\nb: 3 # three\n"},
		{name: "scalars keep their spelling", base: "a: 0755\nb: 1.10\nc: on\nd: 'no'\ne: 2024-01-01\n", over: "f: 1e3\ng: |\n  x\n", want: "a: 0755\nb: 1.10\nc: on\nd: 'no'\ne: 2024-01-01\nf: 1e3\ng: |\n  x\n"},
		{name: "null stays, for Helm to remove a default", base: "a: {b: 1}\n", over: "a: null\n", want: "a: null\n"},
		{name: "an empty map takes a block", base: "a: {} # none\n", over: "a:\n  b:\n", want: "a: # none\n  b:\n"},
		{name: "an alias keeps the value it had", base: "a: &x {n: 1}\nb: *x\n", over: "a: {n: 2}\n", want: "a: {n: 2}\nb: {n: 1}\n"},
		{name: "a change to an alias leaves its anchor", base: "a: &x {n: 1}\nb: *x\n", over: "b: &x {n: 2}\nc: *x\n", want: "a: {n: 1}\nb: {n: 2}\nc: {n: 2}\n"},
		{name: "merge keys count as entries", base: "x: &x {m: {a: 1}, n: 1}\ny: {<<: *x, n: 2}\n", over: "y: {m: {b: 2}}\n", want: "x: {m: {a: 1}, n: 1}\ny: {m: {a: 1, b: 2}, n: 2}\n"},
		{name: "a folded scalar keeps its value", base: "a: >\n  x\n    y\n  z\n", over: "b: 1\n", want: "a: \"x\\n  y\\nz\\n\"\nb: 1\n"},
		{name: "empty documents do not count", base: "# nothing\n", over: "---\na: 1\n---\n", want: "a: 1\n"},
		{name: "several documents", over: "a: 1\n--- # next\nb: 2\n", err: "2 YAML documents"},
		{name: "a list", over: "- a\n", err: "not a YAML map"},
		{name: "ciphertext", over: "a: ENC[x]\nsops: {mac: 'ENC[y]'}\n", err: "SOPS"},
		{name: "a repeated key", over: "a: {b: 1, b: 2}\n", err: `"b" is repeated`},
		{name: "an alias inside its anchor", over: "a: &a {b: *a}\n", err: "refers to itself"},
		{name: "aliases that multiply", over: bomb, err: "aliases limit"},
		{name: "a value that looks like an alias is not quoted", over: "password: *hunter2\n", err: "starts with * but names no anchor"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			base, err := ParseValues([]byte(tt.base), limit.Limits{})
			checkError(t, err, "")
			over, err := ParseValues([]byte(tt.over), limit.Limits{})
			if checkError(t, err, tt.err); err != nil {
				return
			}
			got, err := Merge(base, over)
			checkError(t, err, "")
			if string(got) != tt.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, tt.want)
			}
		})
	}
}
