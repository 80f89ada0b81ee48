package e2e_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// The cluster has only the CRDs of the bootstrapped release, v2.8.8. The rig's
// controllers are newer, but watch the same kinds at the same API versions. They
// stand in for the pods of Flux's Deployments, which no kubelet starts.
func TestBootstrap(t *testing.T) {
	t.Parallel()
	commands := manual(t, "Bootstrap a cluster", "sh")
	config := manual(t, "Bootstrap a cluster", "yaml")[0]
	w, url := newClusterWorkspace(t, rig.Files{"fluxpack.yaml": config, "apps/hello.yaml": hello("first")})
	cluster := env.NewCluster(t)
	equal(t, "CRDs of a new cluster", cluster.Kubectl(t, "get", "crd", "--output=name"), "")

	w.Shell(t, cluster, commands[0])
	cluster.StartControllers(t)
	flux := cluster.Namespace(t, "flux-system")
	root := flux.Object("Kustomization", "flux-system")
	applied := root.WaitReady(t)
	w.Shell(t, cluster, commands[1])

	equal(t, "revision", applied.Status.LastAppliedRevision, revisionOf(t, w, url))
	equal(t, "inventory", applied.Inventory(),
		objectsIn(t, w.Fluxpack(t, "render", "bootstrap", "cluster")+"\n---\n"+hello("first")))
	for _, own := range []string{
		"Deployment/kustomize-controller", "CustomResourceDefinition/ocirepositories.source.toolkit.fluxcd.io",
		"OCIRepository/flux-system", "Kustomization/flux-system",
	} {
		equal(t, "Flux manages "+own, slices.Contains(applied.Inventory(), own), true)
	}
	equal(t, "sources and Secrets", flux.List(t, "GitRepository", "OCIRepository", "Bucket", "Secret"),
		[]string{"OCIRepository/flux-system"})

	// From here on a push is all it takes, for Flux itself too.
	w.Write(t, rig.Files{
		"apps/hello.yaml": hello("second"),
		"fluxpack.yaml":   strings.Replace(config, "version: v2.8.8", "version: v2.8.8\n          logLevel: debug", 1),
	})
	w.Push(t)
	flux.Object("OCIRepository", "flux-system").Reconcile(t)
	waitApplied(t, cluster, "flux-system", revisionOf(t, w, url))
	equal(t, "app", cluster.Namespace(t, "default").Object("ConfigMap", "hello").Get(t).Data["value"], "second")
	hasArgs(t, flux, "source-controller", "--log-level=debug")
}

// waitApplied waits until a Kustomization of flux-system has applied a revision.
// Reconcile does not serve one that manages itself: applying itself removes what
// kubectl wrote, the request included.
func waitApplied(t *testing.T, cluster *rig.Cluster, name, revision string) {
	t.Helper()
	cluster.Kubectl(t, "wait", "kustomization/"+name, "--namespace=flux-system", "--timeout=2m",
		"--for=jsonpath={.status.lastAppliedRevision}="+revision)
}

func hello(value string) string {
	return strings.Replace(configMap("hello", value), "metadata:\n", "metadata:\n  namespace: default\n", 1)
}

// newClusterWorkspace sets the variables that the manual and the examples read,
// and returns the URL that they give the cluster's artifact.
func newClusterWorkspace(t *testing.T, files rig.Files) (rig.Workspace, string) {
	t.Helper()
	prefix := env.Registry.NewRepository(t)
	w := env.NewWorkspace(t, files).WithEnv("REGISTRY="+bare(prefix), "FLUX_RELEASES="+env.Releases(t))
	return w, prefix + "/deploy/cluster"
}

// revisionOf returns what Flux calls the present "latest" tag of a repository.
func revisionOf(t *testing.T, w rig.Workspace, url string) string {
	t.Helper()
	return "latest@" + strings.TrimSpace(w.Tool(t, "crane", "digest", bare(url)+":latest"))
}

// manual returns the code blocks in one language of a section of docs/bootstrap.md.
func manual(t *testing.T, heading, language string) []string {
	t.Helper()
	return codeBlocks(t, "bootstrap.md", heading, language)
}

// codeBlocks returns those in one language of a section of a page below docs.
func codeBlocks(t *testing.T, name, heading, language string) []string {
	t.Helper()
	page, err := os.ReadFile("../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var blocks []string
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, m[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no %s block under %q", language, heading)
	}
	return blocks
}

func hasArgs(t *testing.T, flux rig.Namespace, controller string, want ...string) {
	t.Helper()
	args := strings.Fields(flux.Object("Deployment", controller).Field(t, ".spec.template.spec.containers[0].args[*]"))
	for _, arg := range want {
		if !slices.Contains(args, arg) {
			t.Errorf("%s lacks %s: it has %q", controller, arg, args)
		}
	}
}
