package render

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
)

// consumed loads the artifact web, with more keys, and gives it paths of which only "secret" is encrypted.
func consumed(t *testing.T, keys string, paths ...config.ResolvedPath) Consumed {
	t.Helper()
	file := filepath.Join(t.TempDir(), config.DefaultFile)
	text := "version: 1\nartifacts: [{name: web, url: 'oci://r.example.com/web', include: [{fromPath: a}], " + keys + "}]"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(file, os.LookupEnv, limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	a, err := cfg.Artifacts[0].Expand(nil)
	if err != nil {
		t.Fatal(err)
	}
	return Consumed{Artifact: a, Paths: paths, Encrypted: func(p config.ResolvedPath) bool { return p.Dir == "secret" }}
}

func TestKustomizationNamesStayPut(t *testing.T) {
	a, b, first := config.ResolvedPath{Dir: "apps/a"}, config.ResolvedPath{Dir: "apps/B_1"}, config.ResolvedPath{Dir: "infra", Literal: true}
	for _, tt := range []struct {
		paths []config.ResolvedPath
		want  []string
	}{
		{[]config.ResolvedPath{b}, []string{"web-apps-b-1"}},
		{[]config.ResolvedPath{a, b}, []string{"web-apps-a", "web-apps-b-1"}},
		{[]config.ResolvedPath{a, first, {Dir: ".", Literal: true}}, []string{"web-apps-a", "web", "web-root"}},
	} {
		if got, err := KustomizationNames(consumed(t, "").Artifact, tt.paths); err != nil || !slices.Equal(got, tt.want) {
			t.Errorf("got %v, %v; want %v", got, err, tt.want)
		}
	}
	if _, err := consumed(t, "", a, config.ResolvedPath{Dir: "apps-a"}).Sync(""); !strings.Contains(fmt.Sprint(err),
		"both be named web-apps-a") {
		t.Errorf("equal names give %v", err)
	}
}

func TestDerivedNameIsCut(t *testing.T) {
	fits := strings.Repeat("a", 59)
	if got := derivedName("web", fits); got != "web-"+fits {
		t.Errorf("a name of 63 characters became %s", got)
	}
	// A change here renames Kustomizations in live clusters.
	if got, want := derivedName("web", fits+"x"), "web-"+fits[:50]+"-7dd79aea"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	seen := map[string]bool{}
	for _, dir := range []string{fits + "x", fits + "y", "a_", "a-", fits[:49] + "/" + fits} {
		name := derivedName("web", dir)
		if !config.IsObjectName(name) || seen[name] {
			t.Errorf("%s gives %s, which is invalid or taken", dir, name)
		}
		seen[name] = true
	}
}

func TestConsumedObjects(t *testing.T) {
	for _, tt := range []struct{ keys, dir, digest, version, want string }{
		{"tags: ['1.10', b]", ".", "", "", `ref: tag: "1.10" ---`},
		{"flux: {source: {ref: {semver: 1.x}}}", ".", "", "", "ref: semver: 1.x ---"},
		{"flux: {source: {ref: {semver: 1.x}}}", ".", "sha256:1", "", "ref: digest: sha256:1 ---"},
		{"flux: {url: 'oci://mirror.example.com/web'}", ".", "", "", "url: oci://mirror.example.com/web"},
		{"flux: {kustomization: {prune: false}}", ".", "", "", "path: ./ prune: false"},
		{"", "secret", "", "", "decryption: provider: sops secretRef: name: sops-age $"},
		{"flux: {kustomization: {decryption: {secretRef: {name: k}}}}", "secret", "", "", "decryption: provider: sops secretRef: name: k $"},
		{"flux: {kustomization: {decryption: {serviceAccountName: kms}}}", "secret", "", "",
			"decryption: provider: sops serviceAccountName: kms $"},
		{"flux: {kustomization: {deletionPolicy: Orphan}}", ".", "", "v2.5.0", "deletionPolicy: Orphan"},
		{"flux: {kustomization: {deletionPolicy: Orphan}}", ".", "", "v2.4.0", "has no field deletionPolicy"},
		{"flux: {source: {ref: {semver: 1.x, semverFilter: rc}}}", ".", "", "v2.2.3", "has no field ref.semverFilter"},
	} {
		c := consumed(t, tt.keys, config.ResolvedPath{Dir: tt.dir, Literal: true})
		c.Digest = tt.digest
		sync, err := c.Sync(tt.version)
		if err != nil {
			t.Fatal(err)
		}
		out, err := sync.YAML()
		got := strings.Join(strings.Fields(string(out)), " ") + " $"
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tt.want) {
			t.Errorf("%s gives %q, want %q", tt.keys, got, tt.want)
		}
	}
}
