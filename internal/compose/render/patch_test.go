package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestStages(t *testing.T) {
	objects, err := Patched([]byte(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c},
  spec: {group: example.com, names: {kind: Widget}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: ns}}
`), nil, "", yamldoc.NewParser(limit.Limits{}))
	if err != nil {
		t.Fatal(err)
	}
	install, sync, err := objects.Stages()
	var got []string
	for _, o := range slices.Concat(install, sync) {
		got = append(got, o.Name)
	}
	if want := []string{"ns", "c", "d", "w"}; err != nil || len(sync) != 1 || !slices.Equal(got, want) {
		t.Errorf("got %v with %d in the sync stage, and %v; want %v with 1", got, len(sync), err, want)
	}
}

func TestBadPatchFiles(t *testing.T) {
	for data, want := range map[string]string{
		"# nothing":                         "holds no patch",
		"[{op: remove, path: /spec}]":       "operations go in TEXT",
		"[{patch: x, target: {knid: Job}}]": "write kind",
		"[{patch: x, traget: {}}]":          "write target",
		"spec:\n\twait: true":               "indent with spaces",
		"spec: {wait: true}":                "which object",
	} {
		_, err := ParsePatches("p.yaml", []byte(data), yamldoc.NewParser(limit.Limits{}))
		if got := fmt.Sprint(report.Findings(err)); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %q", data, got, want)
		}
	}
}

func TestPatchFileAsItWasSaved(t *testing.T) {
	const text = "# café\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n"
	for form, saved := range texttest.Saved(text) {
		if patches, err := ParsePatches("p.yaml", []byte(saved), yamldoc.NewParser(limit.Limits{})); err != nil ||
			len(patches) != 1 || patches[0].entry.Patch != text {
			t.Errorf("%s: got %+v, %v", form, patches, err)
		}
	}
}

func TestOnlyFluxsOwnKindsAreHeldToItsFields(t *testing.T) {
	for group, valid := range map[string]bool{"s3.example.com": true, "source.toolkit.fluxcd.io": false} {
		bucket := "{apiVersion: " + group + "/v1, kind: Bucket, metadata: {name: b}, spec: {forProvider: {}}}"
		if _, err := Patched([]byte(bucket), nil, "", yamldoc.NewParser(limit.Limits{})); (err == nil) != valid {
			t.Errorf("%s: got %v", group, err)
		}
	}
}
