package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// accountKubeconfig returns the path of a kubeconfig for a new service account. Its token comes from an exec plugin.
func accountKubeconfig(t *testing.T, ns rig.Namespace, name string) string {
	t.Helper()
	env.Cluster.Kubectl(t, "create", "serviceaccount", name, "-n", ns.Name)
	token := strings.TrimSpace(env.Cluster.Kubectl(t, "create", "token", name, "-n", ns.Name))
	credential := fmt.Sprintf(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": %q}}`, token)
	server := env.Cluster.Kubectl(t, "config", "view", "--output=jsonpath={.clusters[0].cluster.server}")
	authority := filepath.Join(filepath.Dir(env.Cluster.Kubeconfig()), "certs", "apiserver.crt")
	return env.NewWorkspace(t, rig.Files{"kubeconfig": fmt.Sprintf(`
contexts: [{name: ci, context: {cluster: rig, user: ci}}]
clusters: [{name: rig, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: ci, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: /bin/echo, args: [%q]}}}]
`, server, authority, credential)}).Path("kubeconfig")
}

func TestWaitUnderTheManualsRoles(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/wait.md")
	if err != nil {
		t.Fatal(err)
	}
	roles := regexp.MustCompile("```yaml\n(apiVersion: rbac[^`]*)```").FindAllStringSubmatch(string(page), -1)
	equal(t, "number of roles in the manual", len(roles), 2)
	for _, role := range roles {
		env.Cluster.Namespace(t, "default").Apply(t, role[1])
	}
	env.Cluster.Namespace(t, "default").Apply(t, strings.NewReplacer("-read", "-list", ", watch", "").Replace(roles[0][1]))

	for name, c := range map[string]struct {
		binding string
		roles   []string
		wakes   bool
	}{
		"cluster":   {"clusterrolebinding", []string{"fluxpack-read", "fluxpack-wake"}, true},
		"namespace": {"rolebinding", []string{"fluxpack-read", "fluxpack-wake"}, true},
		"read":      {"clusterrolebinding", []string{"fluxpack-read"}, false},
		"list":      {"clusterrolebinding", []string{"fluxpack-list"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, ns, _ := waitingWorkspace(t, shopConfig, rig.Files{"shop/cm.yaml": configMap("shop", "one")})
			wait := "wait --context ci --kubeconfig " + accountKubeconfig(t, ns, "deploy")
			w.Push(t)
			ns.Apply(t, w.Fluxpack(t, "render", "sync", "shop"))
			exits(t, w, 3, wait, "denies listing OCIRepository objects")
			for _, role := range c.roles {
				env.Cluster.Kubectl(t, "create", c.binding, ns.Name+"-"+role, "-n", ns.Name,
					"--clusterrole", role, "--serviceaccount", ns.Name+":deploy")
			}
			exits(t, w, 0, wait)

			w.Write(t, rig.Files{"shop/cm.yaml": configMap("shop", "two")})
			w.Push(t)
			if !c.wakes {
				got := exits(t, w, 3, wait+" --timeout 10s", "is pending: it holds latest@")
				equal(t, "notes about waking", strings.Count(got.Stderr, "Cannot wake Flux"), 1)
				env.Cluster.Kubectl(t, "patch", "ocirepository", "shop", "-n", ns.Name, "--type=merge", "--patch", `{"spec": {"interval": "5s"}}`)
			}
			if got := exits(t, w, 0, wait); c.wakes && strings.Contains(got.Stderr, "Cannot wake Flux") {
				t.Error("the roles should let it wake Flux")
			}
			valueIs(t, ns, "shop", "two")

			w.Write(t, rig.Files{"shop/widget.yaml": unservedKind})
			w.Push(t)
			exits(t, w, 2, wait, `no matches for kind "Widget"`)
		})
	}
}

func TestWaitSaysWhatItMayNotRead(t *testing.T) {
	t.Parallel()
	w, ns, url := waitingWorkspace(t, shopConfig, nil)
	other := env.Cluster.NewNamespace(t)
	w.Write(t, rig.Files{"shop/source.yaml": fluxSource("OCIRepository", other.Name, "far", fmt.Sprintf("insecure: true, url: %q", url))})
	w.Push(t, "--no-check")
	ns.Kustomization(t, "shop", rig.KustomizationSpec{Source: ns.OCIRepository(t, "shop", url, "latest"), Path: "."})
	wait := "wait --context ci --kubeconfig " + accountKubeconfig(t, ns, "deploy")
	grant := func(in rig.Namespace) {
		env.Cluster.Kubectl(t, "create", "role", "read", "-n", in.Name, "--verb=list,watch", "--resource=ocirepositories,kustomizations")
		env.Cluster.Kubectl(t, "create", "rolebinding", "read", "-n", in.Name, "--role=read", "--serviceaccount", ns.Name+":deploy")
	}
	grant(ns)
	exits(t, w, 3, wait, "denies reading OCIRepository/"+other.Name+"/far")
	exits(t, w, 0, wait+" --namespace "+ns.Name, "outside --namespace")
	grant(other)
	exits(t, w, 0, wait, "OCIRepository/"+other.Name+"/far is ready")
}
