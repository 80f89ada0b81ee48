package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const initManifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}\n"

func TestInitWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	action, err := os.ReadFile("../action.yml")
	if err != nil {
		t.Fatal(err)
	}
	w := env.NewWorkspace(t, rig.Files{"deploy/shop/cm.yaml": initManifest})
	w.Commit(t, "Start")
	w.Fluxpack(t, "init", "--ci", "github")
	w.Fluxpack(t, "init", "deploy", "--ci", "github", "--url", "oci://registry.example.com/acme")
	// As a local action, it has its inputs checked too.
	files, names := rig.Files{"action.yml": string(action)}, []string(nil)
	for name, text := range rig.ReadFiles(t, w.Path(".github/workflows")) {
		name = ".github/workflows/" + name
		files[name], names = strings.ReplaceAll(text, "fluxpack/fluxpack@v1.0.0", "./"), append(names, name)
	}
	equal(t, "the number of workflows", len(names), 2)
	equal(t, "Git sees .fluxpack", strings.Contains(w.Git(t, "status", "--porcelain", "-uall"), ".fluxpack"), false)
	w.Write(t, files)
	if result := w.Actionlint(t, names...); result.ExitCode != 0 {
		t.Error(result)
	}
}

func TestInitPipelinePushesOnGitLab(t *testing.T) {
	t.Parallel()
	files := rig.Files{"deploy/settings/cm.yaml": initManifest}
	w := env.NewWorkspace(t, files)
	w.Commit(t, "Start")
	w.Fluxpack(t, "init", "deploy", "--ci", "gitlab")
	written := rig.ReadFiles(t, w.Path("."))
	for _, name := range []string{".gitlab-ci.yml", "deploy/fluxpack.yaml"} {
		files[name] = written[name]
	}
	p := newGitlabProject(t, files)
	log := p.run(t, true)
	gitlabLogHas(t, log, p.digest(t, "settings:latest"))
}
