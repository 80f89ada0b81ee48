package e2e_test

import (
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

func TestGitToOCI(t *testing.T) {
	t.Parallel()
	const own = "clusters/production/flux-system"
	w, url := newClusterWorkspace(t, rig.ReadFiles(t, "../examples/git-to-oci"))
	w.Commit(t, "Add the shop")
	w.Fluxpack(t, "render", "bootstrap", "--version=v2.8.8", "--base-url="+env.Releases(t),
		"--url="+env.Git.Host(t, w), "--branch=main", "--target-path=clusters/production", "--dir=.")
	commit := w.Commit(t, "Add Flux")
	w.Git(t, "push")

	cluster := env.NewCluster(t)
	cluster.Kubectl(t, "apply", "--server-side", "--filename", w.Path(own+"/gotk-components.yaml"))
	cluster.StartControllers(t)
	cluster.Kubectl(t, "apply", "--server-side", "--kustomize", w.Path(own))
	flux, shop := cluster.Namespace(t, "flux-system"), cluster.Namespace(t, "shop")
	root, apps := flux.Object("Kustomization", "flux-system"), flux.Object("Kustomization", "apps")
	follows := func(kind, revision string) {
		t.Helper()
		waitApplied(t, cluster, "flux-system", revision)
		waitApplied(t, cluster, "apps", revision)
		equal(t, "sources", flux.List(t, "GitRepository", "OCIRepository"), []string{kind + "/flux-system"})
	}
	root.WaitReady(t)
	follows("GitRepository", "main@sha1:"+commit)
	live := []rig.Object{
		shop.Object("Deployment", "shop"), shop.Object("Service", "shop"),
		root, apps, flux.Object("Deployment", "kustomize-controller"),
	}
	before := uids(t, live)
	nothingPruned := func() {
		t.Helper()
		equal(t, "UIDs", uids(t, live), before)
		equal(t, "the shop's namespace", shop.Object("Namespace", "shop").Field(t, ".status.phase"), "Active")
	}
	commands := manual(t, "Move a cluster from Git to OCI", "sh")

	t.Log("to the artifact")
	w.Shell(t, cluster, commands[0])
	// In place of the source's interval. The source may be pruned before it reports back.
	cluster.Kubectl(t, "annotate", "gitrepository/flux-system", "--namespace=flux-system", "reconcile.fluxcd.io/requestedAt=now")
	follows("OCIRepository", revisionOf(t, w, url))
	nothingPruned()

	t.Log("back to Git")
	w.Shell(t, cluster, commands[1])
	follows("GitRepository", "main@sha1:"+w.Git(t, "rev-parse", "HEAD"))
	nothingPruned()
}
