package e2e_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// TestMonorepo follows docs/guides/monorepo.md on a cluster that was bootstrapped from Git.
func TestMonorepo(t *testing.T) {
	t.Parallel()
	const own = "clusters/production/flux-system"
	guide := func(heading, language string) []string { return codeBlocks(t, "guides/monorepo.md", heading, language) }
	w, url := env.NewWorkspace(t, rig.ReadFiles(t, "testdata/monorepo")), env.Registry.NewRepository(t)
	w.Commit(t, "Add the clusters")
	w.Fluxpack(t, "render", "bootstrap", "--version=v2.8.8", "--base-url="+env.Releases(t),
		"--url="+env.Git.Host(t, w), "--branch=main", "--target-path=clusters/production", "--dir=.")
	inGit := func() string { return "main@sha1:" + w.Git(t, "rev-parse", "HEAD") }
	w.Commit(t, "Add Flux")
	w.Git(t, "push")

	cluster := env.NewCluster(t)
	cluster.Kubectl(t, "apply", "--server-side", "--filename", w.Path(own+"/gotk-components.yaml"))
	cluster.StartControllers(t)
	cluster.StartHelmController(t)
	cluster.Kubectl(t, "apply", "--server-side", "--kustomize", w.Path(own))
	flux, shop := cluster.Namespace(t, "flux-system"), cluster.Namespace(t, "shop")
	holds := func(name, value string) {
		t.Helper()
		cluster.Kubectl(t, "wait", "configmap/"+name, "--namespace=shop", "--timeout=2m", "--for=jsonpath={.data.value}="+value)
	}
	follows := func(revision string) {
		t.Helper()
		for _, name := range []string{"flux-system", "apps", "shop"} {
			flux.Object("Kustomization", name).WaitReady(t)
			waitApplied(t, cluster, name, revision)
		}
	}
	follows(inGit())
	shop.Object("HelmRelease", "cache").WaitReady(t)
	holds("cache", "first")
	before := allUIDs(t, cluster)
	for _, name := range []string{
		"Deployment/flux-system/kustomize-controller", "GitRepository/flux-system/flux-system", "Service/shop/shop",
	} {
		equal(t, "the cluster has "+name, before[name] != "", true)
	}

	t.Log("to the artifact")
	w.Write(t, rig.Files{"fluxpack.yaml": strings.Replace(guide("Publish", "yaml")[0], "oci://registry.example.com/fleet", url, 1)})
	w.Shell(t, cluster, guide("Publish", "sh")[0])
	published := revisionOf(t, w, url+"/production")
	w.Shell(t, cluster, guide("Move", "sh")[0])
	follows(published)
	moved := allUIDs(t, cluster)
	delete(moved, "OCIRepository/flux-system/flux-system")
	equal(t, "UIDs after the move", moved, before)
	equal(t, "files", slices.Sorted(maps.Keys(pull(t, url+"/production:latest"))), []string{
		"apps/production/shop.yaml", "apps/shop/kustomization.yaml", "apps/shop/shop.yaml", "clusters/production/apps.yaml",
		own + "/gotk-components.yaml", own + "/gotk-sync.yaml", own + "/kustomization.yaml",
	})
	w.Fluxpack(t, "push")
	equal(t, "the artifact of the commit that moved", revisionOf(t, w, url+"/production"), published)

	t.Log("a chart comes from Git, and all else from a push")
	edit := func(name string) {
		w.Write(t, rig.Files{name: strings.Replace(rig.ReadFiles(t, "testdata/monorepo")[name], "first", "second", 1)})
	}
	edit("charts/cache/templates/settings.yaml")
	edit("apps/shop/shop.yaml")
	w.Commit(t, "Change the chart and the shop")
	w.Git(t, "push")
	holds("cache", "second")
	equal(t, "the shop before the push", shop.Object("ConfigMap", "shop").Field(t, ".data.value"), "first")
	w.Shell(t, cluster, "fluxpack push\nfluxpack wait production")
	follows(revisionOf(t, w, url+"/production"))
	holds("shop", "second")

	t.Log("back to Git")
	w.Shell(t, cluster, guide("The way back", "sh")[0])
	follows(inGit())
	cluster.Kubectl(t, "wait", "ocirepository/flux-system", "--namespace=flux-system", "--timeout=2m", "--for=delete")
	equal(t, "UIDs after the way back", allUIDs(t, cluster), before)
	holds("shop", "second")
}

// allUIDs returns the UID of each object of a cluster by KIND/NAMESPACE/NAME, but for events and Helm's records of its
// revisions. It fails the test for an object that is being deleted, since a Namespace would stay in that state here.
func allUIDs(t *testing.T, cluster *rig.Cluster) map[string]string {
	t.Helper()
	kinds := strings.Fields(cluster.Kubectl(t, "api-resources", "--verbs=list,delete", "--output=name"))
	kinds = slices.DeleteFunc(kinds, func(kind string) bool { return strings.HasPrefix(kind, "events") })
	found := map[string]string{}
	for line := range strings.Lines(cluster.Kubectl(t, "get", strings.Join(kinds, ","), "--all-namespaces", "--output=jsonpath="+
		`{range .items[*]}{.kind}/{.metadata.namespace}/{.metadata.name} {.metadata.uid} {.metadata.deletionTimestamp}{"\n"}{end}`)) {
		fields := strings.Fields(line)
		if len(fields) != 2 {
			t.Fatalf("being deleted: %s", line)
		}
		if !strings.Contains(fields[0], "/sh.helm.release.") {
			found[fields[0]] = fields[1]
		}
	}
	return found
}
