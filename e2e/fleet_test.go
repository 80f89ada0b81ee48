package e2e_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const fleetConfig = `version: 1
artifacts:
  - each: "apps/{app}/"
    name: "app-{app}"
    url: "%[1]s/{app}"
    include: [{fromPath: "apps/{app}"}]
    flux: {namespace: %[2]s, kustomization: {targetNamespace: %[2]s}}
  - name: root
    url: %[1]s/root
    include: [{sync: "app-*", toPath: apps}]
    flux: {namespace: %[2]s}
  - name: by-tag
    url: %[1]s/by-tag
    include: [{sync: "app-*", pin: tag}]
`

func TestFleet(t *testing.T) {
	t.Parallel()
	ns, prefix := env.Cluster.NewNamespace(t), env.Registry.NewRepository(t)
	w := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml":  fmt.Sprintf(fleetConfig, prefix, ns.Name),
		"apps/a/cm.yaml": configMap("a", "1"), "apps/b/cm.yaml": configMap("b", "1"), "apps/c/cm.yaml": configMap("c", "1"),
	})
	push := func(args ...string) map[string]string {
		digests := map[string]string{}
		for _, a := range w.Push(t, args...).Artifacts {
			digests[a.Name] = a.Digest
		}
		return digests
	}
	reconcileRoot := func() {
		ns.Object("OCIRepository", "root").Reconcile(t)
		ns.Object("Kustomization", "root").Reconcile(t)
	}
	// A new commit for each push shows that it does not leak into unchanged apps.
	w.Commit(t, "Add three apps")
	first := push()
	ns.Apply(t, w.Fluxpack(t, "render", "sync", "root"))
	ns.Object("Kustomization", "root").WaitReady(t)
	for _, app := range []string{"app-a", "app-b", "app-c"} {
		equal(t, app+"'s pin", ns.Object("OCIRepository", app).Field(t, ".spec.ref.digest"), first[app])
		equal(t, app+"'s revision", ns.Object("Kustomization", app).WaitReady(t).Status.LastAppliedRevision, first[app])
	}
	survivors := []rig.Object{ns.Object("ConfigMap", "a"), ns.Object("ConfigMap", "b")}
	before := uids(t, survivors)

	t.Log("one app changes")
	w.Write(t, rig.Files{"apps/b/cm.yaml": configMap("b", "2")})
	w.Commit(t, "Change b")
	second := push()
	equal(t, "changed digests", changedKeys(first, second), []string{"app-b", "root"})
	reconcileRoot()
	ns.Object("OCIRepository", "app-b").WaitReady(t)
	equal(t, "b's revision", ns.Object("Kustomization", "app-b").Reconcile(t).Status.LastAppliedRevision, second["app-b"])
	equal(t, "b's value", ns.Object("ConfigMap", "b").Get(t).Data["value"], "2")
	equal(t, "generation of a's source", ns.Object("OCIRepository", "app-a").Get(t).Metadata.Generation, 1)

	t.Log("a preview is pushed")
	equal(t, "digests of the preview", push("--tag", "pr-7"), second)
	for _, name := range []string{"root", "by-tag"} {
		equal(t, "files of "+name, pull(t, prefix+"/"+name+":pr-7"), pull(t, prefix+"/"+name+":latest"))
	}

	t.Log("one app is removed")
	if err := os.RemoveAll(w.Path("apps/c")); err != nil {
		t.Fatal(err)
	}
	w.Commit(t, "Remove c")
	equal(t, "changed digests", changedKeys(second, push()), []string{"app-c", "by-tag", "root"})
	reconcileRoot()
	env.Cluster.Kubectl(t, "wait", "--for=delete", "--namespace", ns.Name, "--timeout=1m",
		"ConfigMap/c", "Kustomization/app-c", "OCIRepository/app-c")
	equal(t, "what is left", ns.List(t, "ConfigMap", "Kustomization", "OCIRepository"), []string{
		"ConfigMap/a", "ConfigMap/b", "Kustomization/app-a", "Kustomization/app-b", "Kustomization/root",
		"OCIRepository/app-a", "OCIRepository/app-b", "OCIRepository/root",
	})
	equal(t, "UIDs", uids(t, survivors), before)
}

// changedKeys returns the sorted keys of before whose value differs or is gone in after.
func changedKeys(before, after map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(key string) bool { return before[key] == after[key] })
}

// uids identifies objects: one that was pruned and applied again has a new UID.
func uids(t *testing.T, objects []rig.Object) map[string]string {
	t.Helper()
	found := map[string]string{}
	for _, o := range objects {
		found[o.String()] = o.Field(t, ".metadata.uid")
	}
	return found
}
