package sops

import (
	"slices"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestFeedsSecret(t *testing.T) {
	for kustomization, want := range map[string]bool{
		"secretGenerator: [{files: [key=a]}]":                                     true,
		`generators: ["{apiVersion: builtin, kind: SecretGenerator, envs: [a]}"]`: true,
		"patches: [{path: a, target: {kind: Secret}}]":                            true,
		"patches: [{path: a, target: {kind: 'ConfigMap|Sec.*'}}]":                 true,
		"patches: [{path: a, target: {kind: '('}}]":                               true,
		"patchesJson6902: [{path: a, target: {name: db}}]":                        true,
		"patches: [{path: a, target: {kind: SecretStore}}]":                       false,
		"patches: [{path: a}]":                                                    false,
		"configMapGenerator: [{files: [a]}]":                                      false,
	} {
		files := must(tree.New([]tree.File{{Path: "kustomization.yaml", Data: []byte(kustomization)}, {Path: "a"}}))
		edges := slices.Collect(kustomize.GraphOfTree(files, yamldoc.NewParser(limit.Limits{})).Edges())
		if len(edges) != 1 || FeedsSecret(edges[0]) != want {
			t.Errorf("%s: want one edge, for which FeedsSecret is %t; got %+v", kustomization, want, edges)
		}
	}
}

func TestGuardParsesOnlyWhatCanMatter(t *testing.T) {
	const kustomization = "resources: [map.yaml]\nconfigMapGenerator: [{files: [data.json]}]"
	var parsed []string
	parser := yamldoc.NewParser(limit.Limits{})
	parser.Observe = func(data []byte) { parsed = append(parsed, string(data)) }
	NewGuard(must(tree.New([]tree.File{
		{Path: "kustomization.yaml", Data: []byte(kustomization)},
		{Path: "map.yaml", Data: []byte("kind: ConfigMap")},
		{Path: "data.json", Data: []byte("[1]")},
		{Path: "secret.yaml", Data: []byte(secret)},
	})), parser, Options{}).Findings()
	if want := []string{kustomization, secret}; !slices.Equal(parsed, want) {
		t.Errorf("parsed %q, want %q", parsed, want)
	}
}
