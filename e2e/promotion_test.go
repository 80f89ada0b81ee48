package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

func TestPromoteAndRollBack(t *testing.T) {
	t.Parallel()
	url := env.Registry.NewRepository(t)
	w := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml": fmt.Sprintf("version: 1\nartifacts: [{name: shop, url: %q, include: [{fromPath: shop}]}]\n", url),
	})
	digests := map[string]string{} // by value
	release := func(value, day string) {
		w.Write(t, rig.Files{"shop/cm.yaml": configMap("shop", value)})
		w.WithEnv("GIT_COMMITTER_DATE="+day+"T12:00:00Z").Commit(t, "Release "+value)
		digests[value] = w.Push(t, "--tag", "staging").Only(t).Digest
	}
	stages := map[string]rig.Namespace{}
	follow := func(tag string) {
		ns := env.Cluster.NewNamespace(t)
		source := ns.OCIRepository(t, "shop", url, tag)
		ns.Kustomization(t, "shop", rig.KustomizationSpec{Source: source, Path: ".", TargetNamespace: ns.Name}).WaitReady(t)
		stages[tag] = ns
	}
	expect := func(step, staging, production string) {
		t.Helper()
		values := map[string]string{"staging": staging, "production": production}
		for tag, ns := range stages {
			ns.Object("OCIRepository", "shop").Reconcile(t)
			applied := ns.Object("Kustomization", "shop").Reconcile(t).Status.LastAppliedRevision
			equal(t, tag+"'s revision after "+step, applied, tag+"@"+digests[values[tag]])
			equal(t, tag+"'s value after "+step, ns.Object("ConfigMap", "shop").Get(t).Data["value"], values[tag])
		}
	}

	release("one", "2026-01-05")
	follow("staging")
	expect("the first push", "one", "")

	saved := env.NewWorkspace(t, rig.Files{
		"monday.json": w.Fluxpack(t, "promote", "--from", "staging", "--tag", "production", "-o", "json"),
	})
	follow("production")
	expect("the first promotion", "one", "one")

	release("two", "2026-01-06")
	expect("the second push", "two", "one")

	w.Fluxpack(t, "promote", "--from", "staging", "--tag", "production")
	expect("the second promotion", "two", "two")

	// The report is all that a rollback needs: there is no checkout and no config.
	rollBack := []string{"promote", "--from", "monday.json", "--tag", "production"}
	if got := saved.TryFluxpack(t, rollBack...); got.ExitCode != 2 || !strings.Contains(got.Stderr, "--allow-older") {
		t.Errorf("going back to an older commit should ask for --allow-older\n%s", got)
	}
	expect("the refused rollback", "two", "two")

	saved.Fluxpack(t, append(rollBack, "--allow-older")...)
	expect("the rollback", "two", "one")
}

const twelveAppsConfig = `version: 1
artifacts:
  - name: apps
    url: %[1]s/apps
    include: [{fromPath: apps, split: true}]
    flux: {namespace: %[2]s, kustomization: {targetNamespace: %[2]s}}
  - name: root
    url: %[1]s/root
    include: [{sync: apps}]
    flux: {namespace: %[2]s}
`

func TestOneOfTwelveAppsIsPrunedAlone(t *testing.T) {
	t.Parallel()
	ns := env.Cluster.NewNamespace(t)
	files := rig.Files{"fluxpack.yaml": fmt.Sprintf(twelveAppsConfig, env.Registry.NewRepository(t), ns.Name)}
	for app := range strings.SplitSeq("abcdefghijkl", "") {
		files["apps/"+app+".yaml"] = configMap(app, "1")
	}
	w := env.NewWorkspace(t, files)
	kubectl := func(args ...string) string {
		return env.Cluster.Kubectl(t, append(args, "--namespace", ns.Name)...)
	}
	// An object that was pruned and applied again has a new UID.
	identities := func() []string {
		return strings.Fields(kubectl("get", "ConfigMap", "-o", `jsonpath={range .items[*]}{.metadata.name}={.metadata.uid} {end}`))
	}
	awaitApps := func(report rig.Report) {
		kubectl("wait", "Kustomization", "--selector=kustomize.toolkit.fluxcd.io/name=root", "--timeout=2m",
			"--for=jsonpath={.status.lastAppliedRevision}="+report.Artifacts[0].Digest)
	}

	first := w.Push(t)
	ns.Apply(t, w.Fluxpack(t, "render", "sync", "root"))
	ns.Object("Kustomization", "root").WaitReady(t)
	awaitApps(first)
	before := identities()
	equal(t, "number of apps", len(before), 12)

	if err := os.Remove(w.Path("apps/e.yaml")); err != nil {
		t.Fatal(err)
	}
	second := w.Push(t)
	ns.Object("OCIRepository", "root").Reconcile(t)
	ns.Object("Kustomization", "root").Reconcile(t)
	kubectl("wait", "--for=delete", "--timeout=2m", "ConfigMap/e", "Kustomization/apps-e")
	awaitApps(second)
	equal(t, "apps", identities(), slices.DeleteFunc(before, func(id string) bool { return strings.HasPrefix(id, "e=") }))
}
