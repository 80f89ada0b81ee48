package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// The three child Kustomizations would create sources on github.com and ghcr.io,
// so the root applies them suspended: Kyverno, its policies and the tenant are
// not reconciled.
const tenancyConfig = `version: 1
sources:
  repo: {path: %q}
artifacts:
  - name: cluster
    url: oci://${REGISTRY}/deploy/cluster
    include:
      - {source: repo, ignore: [/clusters/production]}
      - {bootstrap: {version: v2.8.8, baseURL: "${FLUX_RELEASES}"}, toPath: clusters/staging}
    flux:
      replaces: [GitRepository/flux-system]
      kustomization:
        patches:
          - target: {kind: Kustomization, name: "(kyverno|kyverno-policies|tenants)"}
            patch: '[{"op": "add", "path": "/spec/suspend", "value": true}]'
`

func TestMultiTenancy(t *testing.T) {
	t.Parallel()
	repo := env.Shared(t, "data/repos/flux2-multi-tenancy")
	w, url := newClusterWorkspace(t, rig.Files{"fluxpack.yaml": fmt.Sprintf(tenancyConfig, repo)})
	pushed := w.Push(t).Only(t)

	original, pulled := rig.ReadFiles(t, repo), pull(t, url+":latest")
	for name, want := range original {
		switch {
		case name == ".sourceignore", strings.HasPrefix(name, "clusters/production/"), strings.Contains(name, "/gotk-"):
			continue
		case name == "clusters/staging/tenants.yaml", name == "clusters/staging/infrastructure.yaml":
			want = strings.ReplaceAll(want, "kind: GitRepository", "kind: OCIRepository")
		}
		equal(t, name, pulled[name], want)
	}
	equal(t, "the tenant's Git source and its reference",
		strings.Count(pulled["tenants/base/dev-team/sync.yaml"], "kind: GitRepository"), 2)

	cluster := env.NewCluster(t)
	w.Shell(t, cluster, manual(t, "Bootstrap a cluster", "sh")[0])
	flux := cluster.Namespace(t, "flux-system")
	root := flux.Object("Kustomization", "flux-system")
	if !strings.Contains(root.Field(t, ".spec.patches[0].patch"), "/spec/suspend") ||
		!strings.Contains(pulled["clusters/staging/flux-system/gotk-sync.yaml"], "/spec/suspend") {
		t.Fatal("the root would not suspend its children, so the controllers must not start")
	}
	lockedDown := func() {
		hasArgs(t, flux, "kustomize-controller",
			"--no-cross-namespace-refs=true", "--no-remote-bases=true", "--default-service-account=default")
		hasArgs(t, flux, "helm-controller", "--no-cross-namespace-refs=true", "--default-service-account=default")
		hasArgs(t, flux, "notification-controller", "--no-cross-namespace-refs=true")
		equal(t, "the root's service account", root.Field(t, ".spec.serviceAccountName"), "kustomize-controller")
	}
	lockedDown()

	cluster.StartControllers(t)
	equal(t, "revision", root.WaitReady(t).Status.LastAppliedRevision, "latest@"+pushed.Digest)
	lockedDown()
	for _, name := range []string{"kyverno", "kyverno-policies", "tenants"} {
		child := flux.Object("Kustomization", name)
		equal(t, name+"'s source", child.Field(t, ".spec.sourceRef"), `{"kind":"OCIRepository","name":"flux-system"}`)
		equal(t, name+" is suspended", child.Field(t, ".spec.suspend"), "true")
		dir := strings.TrimPrefix(child.Field(t, ".spec.path"), "./")
		equal(t, name+"'s path is in the artifact", pulled[dir+"/kustomization.yaml"] != "", true)
	}
	equal(t, "sources", flux.List(t, "GitRepository", "OCIRepository"), []string{"OCIRepository/flux-system"})
}
