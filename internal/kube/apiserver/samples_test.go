package apiserver

import (
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// The end-to-end tests hold this package against a real server by the samples, so a kind without one goes untried.
func TestEveryStrategyHasASample(t *testing.T) {
	names, err := filepath.Glob("testdata/samples/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	samples := map[string][]*yaml.Node{}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, root := range yamldoc.NewParser(limit.Limits{}).Parse(text).Roots() {
			kind := yamldoc.Scalar(root, "kind")
			samples[kind] = append(samples[kind], root)
		}
	}
	for kind := range strategies() {
		if len(samples[kind]) == 0 {
			t.Errorf("testdata/samples has no %s", kind)
		}
		for _, sample := range samples[kind] {
			expect(t, kind, Server{}.Create(Object{Node: sample}), "")
			misnamed := yamldoc.With(sample, yamldoc.Keys("metadata", "name"), yamldoc.String("a/b"))
			if faults := (Server{}).Create(Object{Node: misnamed}); len(faults) == 0 || faults[0].Cause != Invalid {
				t.Errorf("%s: a name with a slash gives %q", kind, show(faults))
			}
		}
	}
}
