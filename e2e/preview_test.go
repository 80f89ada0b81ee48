package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// Production is pinned by a root. Its artifact has all that a careless copy would take over: the Namespace, a ClusterRole,
// and a release with a targetNamespace. The chart is a library.
const previewConfig = `version: 2
artifacts:
  - name: shop
    url: "%[1]s/shop"
    include: [{fromPath: shop}]
    paths:
      - {path: base, name: shop-base}
      - {path: web, name: shop-web, spec: {dependsOn: [{name: shop-base}]}}
    flux: {namespace: %[2]s, source: {interval: 1h}, kustomization: {interval: 1h, retryInterval: 2s}}
  - {name: chart, url: "%[1]s/chart", include: [{fromPath: chart, toPath: web}], paths: [], flux: {namespace: %[2]s}}
  - {name: root, url: "%[1]s/root", include: [{sync: [shop, chart]}], flux: {namespace: %[2]s}}
`

func previewFiles(flux, production, value string) rig.Files {
	return rig.Files{
		"shop/base/all.yaml": fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}}
`, production),
		"shop/web/cm.yaml": fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: shop, namespace: %s}, data: {value: %s}}\n",
			production, value),
		"shop/web/release.yaml": helmRelease(flux, "web", fmt.Sprintf(
			"targetNamespace: %s, releaseName: web, chartRef: {kind: OCIRepository, name: chart}, values: {value: %s}", production, value)),
		"chart/Chart.yaml":        "{apiVersion: v2, name: web, version: 1.0.0}\n",
		"chart/templates/cm.yaml": configMap("{{ .Release.Name }}", "{{ .Values.value }}"),
	}
}

func TestPreviewsStandBesideProduction(t *testing.T) {
	t.Parallel()
	w, flux, url := waitingWorkspace(t, previewConfig, nil)
	production := env.Cluster.Namespace(t, flux.Name+"-p")
	w.Write(t, previewFiles(flux.Name, production.Name, "main"))
	w.Push(t)
	flux.Apply(t, w.Fluxpack(t, "render", "sync", "root"))
	exits(t, w, 0, "wait root")

	// identity changes if an object is created anew, is being deleted, or gets another owner.
	identity := func(ns rig.Namespace, objects ...string) (all []string) {
		for _, object := range objects {
			kind, name, _ := strings.Cut(object, "/")
			m := ns.Object(kind, name).Get(t).Metadata
			all = append(all, fmt.Sprint(object, m.UID, m.DeletionTimestamp, m.Labels))
		}
		return all
	}
	ofProduction := func() []string {
		return slices.Concat(identity(flux, "HelmRelease/web", "Kustomization/shop-web", "OCIRepository/shop"),
			identity(production, "ConfigMap/shop", "ConfigMap/web", "ClusterRole/"+production.Name, "Namespace/"+production.Name))
	}
	before := ofProduction()

	open := func(pr, value string) rig.Namespace {
		ns := env.Cluster.Namespace(t, flux.Name+"-"+pr)
		w.Write(t, previewFiles(flux.Name, production.Name, value))
		objects := exits(t, w, 0, "render sync shop --tag pr-"+pr+" --name-suffix pr-"+pr+" --target-namespace "+ns.Name,
			"leaves out ClusterRole")
		w.Push(t, "shop", "--tag", "pr-"+pr)
		flux.Apply(t, objects.Stdout)
		exits(t, w, 0, "wait shop --tag pr-"+pr)
		valueIs(t, ns, "shop", value)
		valueIs(t, ns, "web", value)
		return ns
	}
	seven, eight := open("7", "seven"), open("8", "eight")
	open("7", "amended")
	valueIs(t, eight, "shop", "eight")
	equal(t, "the dependency", flux.Object("Kustomization", "shop-web-pr-7").Field(t, ".spec.dependsOn[0].name"), "shop-base-pr-7")
	equal(t, "production beside two previews", ofProduction(), before)
	ofEight := identity(eight, "ConfigMap/shop", "ConfigMap/web", "HelmRelease/web", "Namespace/"+eight.Name)
	tags := func() []string { return strings.Fields(w.Tool(t, "crane", "ls", bare(url)+"/shop")) }
	tagsBefore := tags()

	// The cluster has no namespace controller, so what goes here is what Flux deletes.
	env.Cluster.Kubectl(t, "delete", "kustomizations,ocirepositories", "--all-namespaces", "--selector", "io.fluxpack.preview="+seven.Name)
	env.Cluster.Kubectl(t, "wait", "--for=delete", "helmrelease/web", "--namespace", seven.Name)
	exits(t, w, 0, "clean shop --tag pr-7")
	equal(t, "what is left of the closed preview", len(seven.List(t, "configmaps", "secrets", "helmreleases")), 0)
	equal(t, "its Namespace is being deleted", seven.Object("Namespace", seven.Name).Get(t).Metadata.DeletionTimestamp != "", true)
	equal(t, "Flux's objects", flux.List(t, "kustomizations", "ocirepositories"), []string{
		"Kustomization/root", "Kustomization/shop-base", "Kustomization/shop-base-pr-8",
		"Kustomization/shop-web", "Kustomization/shop-web-pr-8",
		"OCIRepository/chart", "OCIRepository/root", "OCIRepository/shop", "OCIRepository/shop-pr-8",
	})
	equal(t, "production after closing", ofProduction(), before)
	equal(t, "the other preview", identity(eight, "ConfigMap/shop", "ConfigMap/web", "HelmRelease/web", "Namespace/"+eight.Name), ofEight)
	valueIs(t, production, "shop", "main")
	valueIs(t, production, "web", "main")

	// This registry removes a tag only with its manifest, so the preview's content tags go too.
	left := tags()
	for _, tag := range tagsBefore {
		if stays := slices.Contains(left, tag); stays == strings.Contains(tag, "pr-7") && (stays || !strings.HasPrefix(tag, "content-")) {
			t.Errorf("tag %s is there: %t; before: %v; after: %v", tag, stays, tagsBefore, left)
		}
	}
	flux.Object("OCIRepository", "shop").Reconcile(t)
	exits(t, w, 0, "wait root")
	exits(t, w, 0, "wait shop --tag pr-8")
}

// A preview follows its tag, so Flux may meet content that was not there when the preview was rendered.
func TestPreviewLeavesOutWhatALaterPushAdds(t *testing.T) {
	t.Parallel()
	w, ns, _ := waitingWorkspace(t, shopConfig, rig.Files{"shop/cm.yaml": configMap("shop", "one")})
	preview := env.Cluster.NewNamespace(t)
	w.Push(t, "--tag", "pr-7")
	ns.Apply(t, w.Fluxpack(t, "render", "sync", "--tag", "pr-7", "--name-suffix", "pr-7", "--target-namespace", preview.Name))
	w.Write(t, rig.Files{"shop/more.yaml": openCRD(ns.Name+".example.com", "Gadget") +
		"---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: " + ns.Name + "}, value: 1}\n"})
	w.Push(t, "--tag", "pr-7")
	exits(t, w, 0, "wait --tag pr-7")
	equal(t, "what the preview applies", ns.Object("Kustomization", "shop-pr-7").Get(t).Inventory(), []string{"ConfigMap/shop"})
}

// previewShopFiles returns a checkout for the example pipelines, whose sync objects go to a namespace of their own.
func previewShopFiles(t *testing.T) (files rig.Files, flux rig.Namespace, url string) {
	t.Helper()
	flux, url = env.Cluster.NewNamespace(t), env.Registry.NewRepository(t)
	const config = "version: 2\nartifacts: [{name: shop, url: %q, include: [{fromPath: deploy}], flux: {namespace: %s}}]\n"
	return rig.Files{
		"fluxpack.yaml":  fmt.Sprintf(config, url, flux.Name),
		"deploy/cm.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop, namespace: default}, data: {value: zero}}\n",
	}, flux, url
}

// previewIsClosed asserts that nothing is left of the only preview in a repository.
func previewIsClosed(t *testing.T, s exampleShop, flux, preview rig.Namespace, tag string) {
	t.Helper()
	equal(t, "Flux's objects", len(flux.List(t, "kustomizations", "ocirepositories")), 0)
	equal(t, "the preview's objects", len(preview.List(t, "configmaps")), 0)
	equal(t, "the namespace is being deleted", preview.Object("Namespace", preview.Name).Get(t).Metadata.DeletionTimestamp != "", true)
	equal(t, "the tag is there", strings.Contains(s.Tool(t, "crane", "ls", bare(s.url)), tag), false)
}

func TestActionExamplePreviews(t *testing.T) {
	t.Parallel()
	files, flux, url := previewShopFiles(t)
	s := exampleShop{env.NewWorkspace(t, files), url}
	s.Push(t)
	s.Write(t, rig.Files{"deploy/cm.yaml": strings.Replace(files["deploy/cm.yaml"], "zero", "seven", 1)})
	s.Commit(t, "Seven")
	bin := t.TempDir()
	s.WithEnv("BIN="+bin).Shell(t, env.Cluster, `cp -P "$(command -v kubectl)" "$BIN"`)
	kubeconfig := env.Cluster.Kubectl(t, "config", "view", "--flatten")
	event := func(action string) {
		const text = `{"action": %q, "number": 7, "pull_request": {"user": {"login": "dev"}, "head": {"repo": {"full_name": "acme/shop"}}}}`
		file := filepath.Join(t.TempDir(), "event.json")
		if err := os.WriteFile(file, fmt.Appendf(nil, text, action), 0o600); err != nil {
			t.Fatal(err)
		}
		s.workflow(t, "preview.yml", true, "pull_request", "--eventpath", file, "--secret", "KUBECONFIG="+kubeconfig,
			"--env", "GITHUB_REPOSITORY=acme/shop", "--env", "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	preview := env.Cluster.Namespace(t, "shop-pr-7")
	event("opened")
	valueIs(t, preview, "shop", "seven")
	event("closed")
	previewIsClosed(t, s, flux, preview, "pr-7")
}

func TestGitLabExamplePreviews(t *testing.T) {
	t.Parallel()
	files, flux, url := previewShopFiles(t)
	p := newGitlabProject(t, files.With(rig.Files{".gitlab-ci.yml": rig.ReadFiles(t, "../examples/gitlab")["preview.gitlab-ci.yml"]}))
	s := exampleShop{p.Workspace, url}
	s.Push(t)
	s.Write(t, rig.Files{"deploy/cm.yaml": strings.Replace(files["deploy/cm.yaml"], "zero", "seven", 1)})
	s.Commit(t, "Seven")
	preview := env.Cluster.Namespace(t, "shop-mr-7")
	p.run(t, true, "CI_MERGE_REQUEST_IID=7")
	valueIs(t, preview, "shop", "seven")
	p.jobs = "close-preview"
	p.run(t, true, "CI_MERGE_REQUEST_IID=7")
	previewIsClosed(t, s, flux, preview, "mr-7")
}
