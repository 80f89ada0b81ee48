package render

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestBootstrapFiles(t *testing.T) {
	const listed = "# mine\nresources:\n  - ./gotk-components.yaml\n  - gotk-sync.yaml\n"
	const sync = "kind: Kustomization\nmetadata: {name: a}\nspec: {prune: true}\n"
	b := Bootstrap{Dir: "d", Components: []byte("c"), Sync: []byte(sync), Patches: []*yaml.Node{PatchFile("new")}}
	for _, tt := range []struct {
		name, file, data string
		// kustomization is "" when none is to be returned.
		kustomization, finding string
	}{
		{"placeholder", SyncFile, "# filled in later\n---\n", "- path: new", ""},
		{"same sync", SyncFile, "# by flux\n" + sync, "- path: new", ""},
		{"old components", ComponentsFile, sync, "- path: new", ""},
		{"lost field", SyncFile, strings.Replace(sync, "prune: true", "decryption: {}",
			1), "- path: new", "drops spec.decryption of Kustomization a"},
		{"lost object", SyncFile, "kind: Secret\nmetadata: {name: s}\n", "- path: new", "drops Secret s"},
		{"no patches", "kustomization.yml", listed, listed + "patches:\n  - path: new\n", ""},
		{"null patches", KustomizationFile, listed + "patches:\n", listed + "patches:\n  - path: new\n", ""},
		{"own patches", KustomizationFile, listed + "patches:\n  - path: own # why\n", "  - path: own # why\n  - path: new\n", ""},
		{"comment above ---", KustomizationFile, "# top\n---\n" + listed, "# top\n", ""},
		{"anchors", KustomizationFile, listed +
			"x: &p [{path: own}]\npatches: *p\n", "x: &p [{path: own}]\npatches:\n  - {path: own}\n  - path: new\n", ""},
		{"patched already", KustomizationFile, listed + "patches: [{path: new}]\n", "", ""},
		{"unlisted", KustomizationFile, "resources: [gotk-components.yaml]\n", "", "does not list gotk-sync.yaml"},
		{"empty", KustomizationFile, "", "", "not one kustomization"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			old := tree.File{Path: "d/" + tt.file, Data: []byte(tt.data), Origin: tree.Origin{Source: "s", Path: "p"}}
			existing, err := tree.New([]tree.File{old})
			if err != nil {
				t.Fatal(err)
			}
			files, findings, err := b.Files(existing, yamldoc.NewParser(limit.Limits{}))
			findings = append(findings, report.Findings(err)...)
			if (len(findings) > 0) != (tt.finding != "") || !strings.Contains(fmt.Sprint(findings), tt.finding) {
				t.Errorf("findings = %v, want %q", findings, tt.finding)
			}
			if (len(files) == 3) != (tt.kustomization != "") {
				t.Fatalf("got %d files", len(files))
			}
			if len(files) < 3 {
				return
			}
			k := files[2]
			if !strings.Contains(string(k.Data), tt.kustomization) {
				t.Errorf("kustomization =\n%s\nwant in it\n%s", k.Data, tt.kustomization)
			}
			if strings.HasPrefix(tt.file, "kustomization") && (k.Path != old.Path || k.Origin != old.Origin) {
				t.Errorf("the kustomization became %s from %v", k.Path, k.Origin)
			}
		})
	}
}
