package differential_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// An input is an artifact, and the path and the YAML spec of a Flux Kustomization.
type input struct {
	files     map[string]string
	dir, spec string
}

// GoString is how rapid prints a failing input.
func (in input) GoString() string {
	var text strings.Builder
	fmt.Fprintf(&text, "path: %s\nspec: %s\n", in.dir, in.spec)
	for _, name := range slices.Sorted(maps.Keys(in.files)) {
		fmt.Fprintf(&text, "-- %s --\n%s\n", name, strings.TrimSuffix(in.files[name], "\n"))
	}
	return text.String()
}

// compare fails unless both builds fail, or give the same objects in the same
// order. It returns Flux's result.
func compare(t failer, in input) ([]object, error) {
	t.Helper()
	var files []tree.File
	for name, data := range in.files {
		files = append(files, tree.File{Path: name, Data: []byte(data), Origin: tree.Origin{Path: name}})
	}
	artifact, err := tree.New(files)
	must(t, err)
	var spec flux.BuildSpec
	must(t, yaml.Unmarshal([]byte(in.spec), &spec))

	want, fluxErr := fluxBuild(t, in)
	got, err := fluxpackBuild(t, artifact, in, spec)
	if (err == nil) != (fluxErr == nil) {
		t.Fatalf("only one build failed\nFlux: %v\nfluxpack: %v", fluxErr, err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("objects (-Flux +fluxpack):\n%s", diff)
	}
	return want, fluxErr
}

func fluxpackBuild(t failer, artifact *tree.Tree, in input, spec flux.BuildSpec) ([]object, error) {
	built := builder.Source{Files: artifact, Parser: yamldoc.NewParser(limit.Limits{})}.Build(in.dir, spec)
	if err := built.Err(); err != nil {
		return nil, err
	}
	var objects []object
	for _, o := range built.Objects {
		decoded, err := decode(kyaml.NewRNode(o.Node))
		must(t, err)
		objects = append(objects, decoded)
	}
	return objects, nil
}
