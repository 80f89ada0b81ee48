package generator

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func sample(t *testing.T) *tree.Tree {
	t.Helper()
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipper)
	if err := errors.Join(w.WriteHeader(&tar.Header{Name: "in/p.yaml", Mode: 0o644}), w.Close(), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	var files []tree.File
	for name, data := range map[string]string{
		"a/f.yaml": "m: {x: 1, z: [1]}\n---\nk: yes\n", "a/sub/f.yaml": "m: {z: [2]}", "a/sub/logo.png": "", "a/sub/deep/g.md": "text",
		"dist/v1/p.tgz": packed.String(),
	} {
		files = append(files, tree.File{Path: name, Data: []byte(data)})
	}
	source, err := tree.New(files)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func build(t *testing.T, b Builder, text string) *Result {
	t.Helper()
	var copies []flux.Copy
	text = strings.NewReplacer("from: ", `from: "@s/`, ", to: ", `", to: "@artifact/`, ";", `"`).Replace(text)
	if err := yaml.Unmarshal([]byte("["+text+"]"), &copies); err != nil {
		t.Fatal(err)
	}
	b.Sources, b.Parser = map[string]*tree.Tree{"s": sample(t)}, yamldoc.NewParser(limit.Limits{})
	return b.Build(copies)
}

func describe(r *Result) string {
	var parts []string
	for _, f := range r.Faults {
		parts = append(parts, fmt.Sprintf("%s %s", f.Field, f.Problem))
	}
	if r.Files != nil {
		for f := range r.Files.Files() {
			parts = append(parts, f.Path)
		}
	}
	return strings.Join(parts, " ")
}

// In the copies, a semicolon ends the target.
func TestCopies(t *testing.T) {
	for copies, want := range map[string]string{
		"{from: a/f.yaml, to: x/;}":                             "x/f.yaml",
		"{from: a/f.yaml, to: x;}":                              "x",
		"{from: a/sub/**, to: x;}, {from: a/f.yaml, to: x;}":    "x/deep/g.md x/f.yaml",
		"{from: a/sub/, to: x/;}":                               "x/sub/deep/g.md x/sub/f.yaml",
		"{from: a/*.yaml, to: x;}":                              "x/a/f.yaml",
		"{from: a/**/*.yaml, to: ;}":                            "a/sub/f.yaml",
		"{from: , to: ;, exclude: [sub]}":                       "a/f.yaml dist/v1/p.tgz",
		"{from: a/**, to: ;, exclude: [sub/deep/**, a/f.yaml]}": "sub/f.yaml",
		"{from: **/*.tgz, to: x;, strategy: Extract}":           "x/in/p.yaml",
		"{from: b, to: ;, optional: true}":                      "",
		"{from: b, to: ;}":                                      `copy[0].from is "@s/b", which does not exist`,
		"{from: ./a/**, to: ;}":                                 `copy[0].from is "@s/./a/**", which matches nothing`,
		"{from: a/*.yaml, to: ;, exclude: ['*']}":               `copy[0].exclude excludes all that "@s/a/*.yaml" matches`,
		"{from: a, to: ;, strategy: Extract}":                   `copy[0].from is "@s/a", which Extract cannot unpack`,
		"{from: a/f.yaml, to: x;}, {from: a/**, to: x;}":        "copy[1].to needs the directory x, where an earlier copy has put a file",

		"{from: a/f.yaml, to: x;}, {from: a/sub/deep/g.md, to: x;, strategy: Merge}": "copy[1].strategy is Merge, " +
			"and a/sub/deep/g.md is not a YAML map",
	} {
		if got := describe(build(t, Builder{}, copies)); got != want {
			t.Errorf("%s gives %q, want %q", copies, got, want)
		}
	}
}

func TestExcludesBeforeFlux29(t *testing.T) {
	const copies = "{from: a/**, to: ;, exclude: [deep/**, sub/f.yaml]}"
	for old, want := range map[bool]string{true: "f.yaml sub/f.yaml", false: "f.yaml sub/deep/g.md"} {
		if got := describe(build(t, Builder{OldExcludes: old}, copies)); got != want {
			t.Errorf("with OldExcludes %t: got %q, want %q", old, got, want)
		}
	}
}

func TestMergeMakesOneMap(t *testing.T) {
	result := build(t, Builder{}, "{from: a/f.yaml, to: ;}, {from: a/sub/**, to: ;, strategy: Merge}")
	const want = "k: true\nm:\n  x: 1\n  z:\n  - 2\n"
	if f, _ := result.Files.File("f.yaml"); string(f.Data) != want || len(result.From["f.yaml"]) != 2 {
		t.Errorf("got %q from %v, want %q from two files", f.Data, result.From["f.yaml"], want)
	}
}

func TestSpecFaults(t *testing.T) {
	const copies = `copy: [{from: "@s/a", to: "@artifact/"}]`
	for text, want := range map[string]string{
		"artifacts: [{name: x, " + copies + "}, {name: x, " + copies + "}]":     `artifacts[1].name repeats "x"`,
		`artifacts: [{name: x, copy: [{from: "@t/a", to: "@artifact/"}]}]`:      `artifacts[0].copy[0].from is "@t/a", which names no source`,
		`pathPattern: "@s/a/{d}", artifacts: [{name: "{e}", ` + copies + "}]":   `artifacts[0].name is "{e}", whose braces hold no capture`,
		`pathPattern: "@s/{d}/{e}", artifacts: [{name: x, ` + copies + "}]":     "pathPattern gives a/sub and dist/v1 the same artifact, x",
		`pathPattern: "@s/{d}/{e}", artifacts: [{name: "{e}", ` + copies + "}]": "",
	} {
		var spec flux.Generator
		if err := yaml.Unmarshal([]byte("{sources: [{alias: s}], "+text+"}"), &spec); err != nil {
			t.Fatal(err)
		}
		faults := Validate(spec)
		if len(faults) == 0 {
			if _, fault := Expand(spec, sample(t)); fault != nil {
				faults = append(faults, *fault)
			}
		}
		if got := describe(&Result{Faults: faults}); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}
