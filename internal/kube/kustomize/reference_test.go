package kustomize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestParseKustomizationFindsEveryReference(t *testing.T) {
	k := Parse(yamldoc.NewParser(limit.Limits{}), []byte(`kind: Component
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
`))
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
