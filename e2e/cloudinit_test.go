package e2e_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// OpenTofu makes the user data of the example, and a machine boots with it.
func TestCloudInitFromARegistry(t *testing.T) {
	t.Parallel()
	example := rig.ReadFiles(t, "../examples/cloud-init")
	w, url := newClusterWorkspace(t, example)
	w.Push(t)
	validUserData(t, w.Fluxpack(t, "render", "bootstrap", "-o", "cloud-init"))

	w.Write(t, rig.Files{"terraform.tfvars": `first_commands = ["echo 'Kubernetes: installed'"]`})
	appliesOnce(t, w)
	written, err := os.ReadFile(w.Path("user-data.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	userData := string(written)
	validUserData(t, userData)

	cluster, machine := env.NewCluster(t), env.NewWorkspace(t, nil)
	prints(t, machine.Boot(t, cluster, userData), 0, "Kubernetes: installed\nStarting Flux")
	applied := takesOver(t, cluster, machine, userData, "flux-system")
	equal(t, "revision", applied.Status.LastAppliedRevision, revisionOf(t, w, url))
	equal(t, "inventory", applied.Inventory(), objectsIn(t, w.Fluxpack(t, "render", "bootstrap")+"\n---\n"+example["apps/hello.yaml"]))

	t.Log("an app's change is none to Terraform")
	w.Write(t, rig.Files{"apps/hello.yaml": hello("second")})
	prints(t, w.Tofu(t, "plan", "-detailed-exitcode"), 0, "No changes")

	t.Log("Flux changes itself, and the old user data does not change it back")
	w.Write(t, rig.Files{
		"fluxpack.yaml": strings.Replace(example["fluxpack.yaml"], "version: v2.8.8", "version: v2.8.8\n          logLevel: debug", 1),
	})
	w.Push(t)
	flux := cluster.Namespace(t, "flux-system")
	flux.Object("OCIRepository", "flux-system").Reconcile(t)
	waitApplied(t, cluster, "flux-system", revisionOf(t, w, url))
	prints(t, machine.Boot(t, cluster, userData), 0, "Flux manages itself already")
	hasArgs(t, flux, "source-controller", "--log-level=debug")

	t.Log("Terraform shows why there is no user data")
	w.Write(t, rig.Files{"fluxpack.yaml": example["fluxpack.yaml"] + `          patches:
            - target: {kind: Deployment, name: source-controller}
              patch: '[{"op": "add", "path": "/metadata/annotations", "value": {"proxy": "http://me:hunter2@proxy.example.com"}}]'
`})
	prints(t, w.Tofu(t, "plan"), 1, "has a password")
}

func TestCloudInitFromGit(t *testing.T) {
	t.Parallel()
	const path = "clusters/it's $(new)"
	w := env.NewWorkspace(t, rig.Files{path + "/hello.yaml": hello("first"), "patch.yaml": `
- target: {kind: Deployment, name: kustomize-controller}
  patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--concurrent=7"}]'
`}).WithEnv("TOKEN=s3cret-token")
	w.Commit(t, "Add an app")
	url := env.Git.Host(t, w)
	bootstrap := []string{
		"render", "bootstrap", "--version=v2.8.8", "--base-url=" + env.Releases(t), "--url=" + url, "--target-path=" + path,
		"--namespace=gitops", "--registry=mirror.example.com/flux", "--components-extra=image-reflector-controller",
		"--secret-ref=auth", "--patch=patch.yaml",
	}
	userData := w.Fluxpack(t, append(slices.Clone(bootstrap), "--dir=.", "--output=cloud-init")...)
	commit := w.Commit(t, "Add Flux")
	w.Git(t, "push")
	validUserData(t, userData)

	cluster, machine := env.NewCluster(t), env.NewWorkspace(t, nil)
	prints(t, machine.Boot(t, cluster, userData), 0, "Flux waits for the Secret gitops/auth")
	flux := cluster.Namespace(t, "gitops")
	hasArgs(t, flux, "kustomize-controller", "--concurrent=7")
	image := flux.Object("Deployment", "source-controller").Field(t, ".spec.template.spec.containers[0].image")
	equal(t, "the registry of "+image, strings.HasPrefix(image, "mirror.example.com/flux/"), true)

	machine.Write(t, rig.Files{"run/flux-bootstrap/auth.yaml": w.Fluxpack(t,
		"render", "secret", "git", "auth", "--namespace=gitops", "--url="+url, "--username=flux", "--password-env=TOKEN")})
	applied := takesOver(t, cluster, machine, userData, "gitops")
	equal(t, "revision", applied.Status.LastAppliedRevision, "main@sha1:"+commit)
	equal(t, "inventory", applied.Inventory(), objectsIn(t, w.Fluxpack(t, bootstrap...)+"\n---\n"+hello("first")))
	equal(t, "Secrets", flux.List(t, "Secret"), []string{"Secret/auth"})
}

func TestTerraformExample(t *testing.T) {
	t.Parallel()
	const url, own = "ssh://git@git.example.com/team/fleet", "clusters/production/flux-system"
	releases := env.Releases(t)
	example := rig.ReadFiles(t, "../examples/terraform")
	w := env.NewWorkspace(t, example).WithEnv("TF_VAR_url="+url, "TF_VAR_releases="+releases)
	appliesOnce(t, w)
	w.Fluxpack(t, "render", "bootstrap", "--version=v2.8.8", "--base-url="+releases, "--url="+url,
		"--secret-ref=flux-system", "--target-path=clusters/production", "--dir=direct")
	equal(t, "files", rig.ReadFiles(t, w.Path(own)), rig.ReadFiles(t, w.Path("direct/"+own)))

	w.Write(t, rig.Files{"main.tf": strings.Replace(example["main.tf"], "secret_ref ", "secret_rev ", 1)})
	prints(t, w.Tofu(t, "plan"), 1, "did you mean secret_ref?")
}

// takesOver boots a machine for the second time, starts the two controllers that the user
// data has asked for, and returns the root Kustomization once Flux manages all of itself.
func takesOver(t *testing.T, cluster *rig.Cluster, machine rig.Workspace, userData, namespace string) rig.State {
	t.Helper()
	again := machine.Boot(t, cluster, userData)
	prints(t, again, 0, "Flux now installs the rest of itself")
	equal(t, "a Secret is missing", strings.Contains(again.Stdout, "waits for the Secret"), false)
	flux := cluster.Namespace(t, namespace)
	equal(t, "controllers at first", flux.List(t, "Deployment"), []string{"Deployment/kustomize-controller", "Deployment/source-controller"})
	description := func() string {
		return cluster.Kubectl(t, "get", "crd", "kustomizations.kustomize.toolkit.fluxcd.io",
			"--output=jsonpath={.spec.versions[0].schema.openAPIV3Schema.description}")
	}
	equal(t, "a CRD's description at first", description(), "")

	cluster.StartControllers(t)
	// The server ends the watches of a kind whose CRD changes. Unlike WaitReady, kubectl starts another.
	cluster.Kubectl(t, "wait", "kustomization/"+namespace, "--namespace="+namespace, "--timeout=2m", "--for=condition=Ready")
	applied := flux.Object("Kustomization", namespace).Get(t)
	equal(t, "Flux has restored a CRD's description", description() != "", true)
	equal(t, "Flux has installed helm-controller", slices.Contains(flux.List(t, "Deployment"), "Deployment/helm-controller"), true)
	for _, name := range []string{"source-controller", "kustomize-controller"} {
		// Another spec would restart the pod in the middle of the first sync.
		equal(t, "generation of "+name, flux.Object("Deployment", name).Field(t, ".metadata.generation"), "1")
	}
	managers := cluster.Kubectl(t, "get", "--all-namespaces",
		"namespaces,crds,clusterroles,clusterrolebindings,serviceaccounts,services,deployments,networkpolicies,resourcequotas,"+
			"gitrepositories,ocirepositories,kustomizations",
		`--output=jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.managedFields[*].manager}{"\n"}{end}`)
	for line := range strings.Lines(managers) {
		if strings.Contains(line, " kubectl") {
			t.Errorf("kubectl still owns fields of %s", line)
		}
	}
	return applied
}

func validUserData(t *testing.T, userData string) {
	t.Helper()
	t.Logf("the user data has %d bytes", len(userData))
	equal(t, "the user data is under 16,000 bytes", len(userData) < 16000, true)
	checked := env.CloudInitSchema(t, userData)
	if checked.ExitCode != 0 || strings.Contains(checked.Stdout, "deprecat") {
		t.Error(checked)
	}
	// This shows that the check is in force.
	prints(t, env.CloudInitSchema(t, strings.Replace(userData, "gz+b64", "zip", 1)), 1, "write_files.0.encoding")
}

// appliesOnce has OpenTofu apply a workspace, after which it must plan nothing.
func appliesOnce(t *testing.T, w rig.Workspace) {
	t.Helper()
	prints(t, w.Tofu(t, "init"), 0, "successfully initialized")
	prints(t, w.Tofu(t, "fmt", "-check", "main.tf"), 0, "")
	prints(t, w.Tofu(t, "apply", "-auto-approve"), 0, "Apply complete")
	prints(t, w.Tofu(t, "plan", "-detailed-exitcode"), 0, "No changes")
}

func prints(t *testing.T, r rig.Result, exitCode int, text string) {
	t.Helper()
	if r.ExitCode != exitCode || !strings.Contains(r.Stdout+r.Stderr, text) {
		t.Fatalf("want exit %d and %q\n%s", exitCode, text, r)
	}
}
