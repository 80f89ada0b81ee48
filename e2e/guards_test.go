package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// pushRefused checks that a push exits 2, names what lifts its guard, and leaves latest alone.
func pushRefused(t *testing.T, w rig.Workspace, url, flag string) {
	t.Helper()
	before := w.Tool(t, "crane", "digest", bare(url))
	if got := w.TryFluxpack(t, "push"); got.ExitCode != 2 || !strings.Contains(got.Stderr, flag) {
		t.Errorf("the push should ask for %s\n%s", flag, got)
	}
	equal(t, "latest after the refusal", w.Tool(t, "crane", "digest", bare(url)), before)
}

func splitApps(t *testing.T, url, names string) rig.Workspace {
	t.Helper()
	files := rig.Files{
		"fluxpack.yaml": fmt.Sprintf("version: 1\nartifacts: [{name: apps, url: %q, include: [{fromPath: apps, split: true}]}]\n", url),
	}
	for app := range strings.SplitSeq(names, "") {
		files["apps/"+app+".yaml"] = configMap(app, "1")
	}
	return env.NewWorkspace(t, files)
}

func TestDeletingSixOfTwelveAppsNeedsLeave(t *testing.T) {
	t.Parallel()
	url := env.Registry.NewRepository(t)
	w := splitApps(t, url, "abcdefghijkl")
	w.Push(t)
	for app := range strings.SplitSeq("abcdef", "") {
		if err := os.Remove(w.Path("apps/" + app + ".yaml")); err != nil {
			t.Fatal(err)
		}
	}
	pushRefused(t, w, url, "--allow-delete")
	w.Push(t, "--allow-delete")
	equal(t, "apps left", len(pull(t, url+":latest")), 6)
}

func TestAProtectedObjectGoesOnlyWithLeaveInTheCommit(t *testing.T) {
	t.Parallel()
	const config = `version: 2
artifacts:
  - name: app
    url: %s
    include: [{fromPath: app}]
    flux: {kustomization: {targetNamespace: %s}}
    check: {allowDelete: [%s]}
`
	const database = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "postgres:17"}]}
`
	ns, url := env.Cluster.NewNamespace(t), env.Registry.NewRepository(t)
	w := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml": fmt.Sprintf(config, url, ns.Name, "StatefulSet/"+ns.Name+"/other"), "app/cm.yaml": configMap("a", "1"),
		"app/db.yaml": database,
	})
	w.Push(t)
	ns.Deploy(t, url, ".").WaitReady(t)
	if err := os.Remove(w.Path("app/db.yaml")); err != nil {
		t.Fatal(err)
	}
	leave := "StatefulSet/" + ns.Name + "/db"
	pushRefused(t, w, url, "allowDelete: ["+leave+"]")

	w.Write(t, rig.Files{"fluxpack.yaml": fmt.Sprintf(config, url, ns.Name, leave)})
	w.Push(t)
	ns.Object("OCIRepository", "app").Reconcile(t)
	ns.Object("Kustomization", "app").Reconcile(t)
	equal(t, "what is left", ns.List(t, "ConfigMap", "StatefulSet"), []string{"ConfigMap/a"})
}

func TestOlderPipelineCannotMoveLatestBack(t *testing.T) {
	t.Parallel()
	url := env.Registry.NewRepository(t)
	w := splitApps(t, url, "a")
	older := w.WithEnv("GIT_COMMITTER_DATE=2026-01-05T12:00:00Z").Commit(t, "One")
	env.Git.Host(t, w)
	w.Write(t, rig.Files{"apps/a.yaml": configMap("a", "2")})
	w.WithEnv("GIT_COMMITTER_DATE=2026-01-06T12:00:00Z").Commit(t, "Two")
	w.Push(t)
	w.Git(t, "checkout", older)
	pushRefused(t, w, url, "--allow-older")
}

func TestRightAnnotationsOnAnotherLayerAreNeitherKeptNorSigned(t *testing.T) {
	t.Parallel()
	url := env.Registry.NewRepository(t)
	w := splitApps(t, url, "a").WithEnv("COSIGN_PASSWORD=secret")
	genuine := w.Push(t).Only(t).Digest
	var manifest v1.Manifest
	if err := json.Unmarshal([]byte(w.Tool(t, "crane", "manifest", bare(url))), &manifest); err != nil {
		t.Fatal(err)
	}
	pushWithFlux(t, url+":latest", rig.Files{"a/a.yaml": configMap("a", "other")})
	mutate := []string{"mutate", bare(url)}
	for key, value := range manifest.Annotations {
		mutate = append(mutate, "--annotation", key+"="+value)
	}
	w.Tool(t, "crane", mutate...)
	impostor := strings.TrimSpace(w.Tool(t, "crane", "digest", bare(url)))
	if !strings.Contains(w.Tool(t, "crane", "manifest", bare(url)), manifest.Annotations["io.fluxpack.content-digest"]) {
		t.Fatal("the impostor does not claim the content")
	}

	w.Tool(t, "cosign", "generate-key-pair")
	equal(t, "digest", w.Push(t, "--sign-key", "cosign.key").Only(t).Digest, genuine)
	w.Fluxpack(t, "verify", url+":latest", "--key", "cosign.pub")
	equal(t, "exit code of verifying the impostor", w.TryFluxpack(t, "verify", url+"@"+impostor, "--key", "cosign.pub").ExitCode, 2)
}
