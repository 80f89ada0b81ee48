package render

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/source/release/releasetest"
)

// editedRelease is a release with pairs of old and new text replaced.
func editedRelease(t *testing.T, edits ...string) *tree.Tree {
	t.Helper()
	var files []tree.File
	for name, f := range releasetest.Files("v2.8.8") {
		files = append(files, tree.File{Path: name, Data: []byte(strings.NewReplacer(edits...).Replace(string(f.Data)))})
	}
	release, err := tree.New(files)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func TestInstallRefuses(t *testing.T) {
	for want, c := range map[string]struct {
		options config.Bootstrap
		edits   []string
	}{
		`"123" is not a valid namespace`:        {options: config.Bootstrap{Namespace: "123"}},
		`"no" is not a valid namespace`:         {options: config.Bootstrap{Namespace: "no"}},
		`"2026-01-02" is not a valid namespace`: {options: config.Bootstrap{Namespace: "2026-01-02"}},
		`"a\n" is not a valid namespace`:        {options: config.Bootstrap{Namespace: "a\n"}},
		`"…@r.example" is not a valid registry`: {options: config.Bootstrap{Registry: "ci:pw@r.example"}},
		"valid name for the image pull secret":  {options: config.Bootstrap{ImagePullSecret: "null"}},
		"valid cluster domain":                  {options: config.Bootstrap{ClusterDomain: "a #b"}},
		"valid toleration key":                  {options: config.Bootstrap{TolerationKeys: []string{`a"`}}},
		`no component "rbac"`:                   {options: config.Bootstrap{Components: []string{"rbac"}}},
		"helm-controller is named twice":        {options: config.Bootstrap{ComponentsExtra: []string{"helm-controller"}}},
		"argument 3 is --log-json":              {edits: []string{"--log-level=info", "--log-json"}},
		"argument 7 is missing":                 {edits: []string{"- --storage-path=/data", ""}},
		"its image is mirror/source-controller": {edits: []string{"fluxcd/", "mirror/"}},
	} {
		if _, err := Install(editedRelease(t, c.edits...), "v2.8.8", c.options, yamldoc.NewParser(limit.Limits{})); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestInstallSpellsOutTheNamespaceForControllersThatLackIt(t *testing.T) {
	got, err := Install(editedRelease(t, "name: RUNTIME_NAMESPACE", "name: OTHER"), "v2.8.8", config.Bootstrap{Namespace: "gitops"},
		yamldoc.NewParser(limit.Limits{}))
	if want := "--events-addr=http://notification-controller.gitops.svc.cluster.local./"; !strings.Contains(string(got), want) {
		t.Errorf("no %s in %s (%v)", want, got, err)
	}
}
