package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const objectsPodinfoConfig = `version: 1
sources:
  repo: {path: %q}
artifacts:
  - name: podinfo
    url: oci://${REGISTRY}/deploy/cluster
    include: [{source: repo, fromPath: deploy}, {fromPath: login, toPath: login}]
    paths: [overlays/production, overlays/staging, login]
    check: {skip: [plain-secret, unreached]}
`

const loginKustomization = `namespace: flux-system
secretGenerator: [{name: login, literals: [word=` + loginWord + `]}]
configMapGenerator: [{name: copy, literals: [copy=` + loginWord + `]}]
`

const loginWord = "open-sesame-42"

func TestObjectsOfPodinfo(t *testing.T) {
	t.Parallel()
	config := fmt.Sprintf(objectsPodinfoConfig, env.Shared(t, "data/repos/podinfo"))
	w, _ := newClusterWorkspace(t, rig.Files{"fluxpack.yaml": config, "login/kustomization.yaml": loginKustomization})
	w.Push(t)
	cluster := env.NewCluster(t)
	cluster.InstallCRDs(t)
	cluster.StartControllers(t)
	cluster.Kubectl(t, "create", "namespace", "flux-system")
	cluster.Namespace(t, "flux-system").Apply(t, w.Fluxpack(t, "render", "sync"))

	equal(t, "masked fields", matchesCluster(t, w, cluster, 3), []string{"ConfigMap.data.copy", "Secret.data.word"})
	for _, format := range []string{"text", "json"} {
		printed := w.Fluxpack(t, "objects", "-o", format)
		if strings.Contains(printed, loginWord) || strings.Contains(printed, base64.StdEncoding.EncodeToString([]byte(loginWord))) {
			t.Errorf("the %s output has the Secret's value", format)
		}
	}
}

// The children apply their sources suspended, since those are on github.com and ghcr.io, and so do not wait for them.
// The repository's OCIRepository has a version that this Flux no longer serves.
const objectsTenancyConfig = `version: 1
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
            patch: |
              - {op: add, path: /spec/wait, value: false}
              - op: add
                path: /spec/patches
                value:
                  - target: {kind: (Git|OCI)Repository}
                    patch: |
                      - {op: add, path: /spec/suspend, value: true}
                      - {op: replace, path: /apiVersion, value: source.toolkit.fluxcd.io/v1}
`

// clusterPolicyCRD stands in for the one that Kyverno would install.
const clusterPolicyCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterpolicies.kyverno.io}
spec:
  group: kyverno.io
  scope: Cluster
  names: {kind: ClusterPolicy, plural: clusterpolicies}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func TestObjectsOfMultiTenancy(t *testing.T) {
	t.Parallel()
	config := fmt.Sprintf(objectsTenancyConfig, env.Shared(t, "data/repos/flux2-multi-tenancy"))
	w, url := newClusterWorkspace(t, rig.Files{"fluxpack.yaml": config})
	w.Push(t)
	cluster := env.NewCluster(t)
	w.Shell(t, cluster, manual(t, "Bootstrap a cluster", "sh")[0])
	flux := cluster.Namespace(t, "flux-system")
	flux.Apply(t, clusterPolicyCRD)
	if !strings.Contains(flux.Object("Kustomization", "flux-system").Field(t, ".spec.patches[0].patch"), "/spec/suspend") ||
		!strings.Contains(pull(t, url+":latest")["clusters/staging/flux-system/gotk-sync.yaml"], "/spec/suspend") {
		t.Fatal("the children would not suspend their sources, so the controllers must not start")
	}
	cluster.StartControllers(t)
	equal(t, "masked fields", matchesCluster(t, w, cluster, 4), nil)
}

// document is any Kubernetes object.
type document map[string]any

// inventoryID returns the name of an object in a Kustomization's inventory.
func (d document) inventoryID() string {
	metadata, _ := d["metadata"].(map[string]any)
	namespace, _ := metadata["namespace"].(string)
	group, _, named := strings.Cut(fmt.Sprint(d["apiVersion"]), "/")
	if !named {
		group = ""
	}
	return fmt.Sprintf("%s_%s_%s_%s", namespace, strings.ReplaceAll(fmt.Sprint(metadata["name"]), ":", "__"), group, d["kind"])
}

// matchesCluster compares what `objects` prints with what that many Kustomizations applied, and returns the masked fields.
func matchesCluster(t *testing.T, w rig.Workspace, cluster *rig.Cluster, owners int) (masked []string) {
	t.Helper()
	var listed struct {
		Objects []struct {
			Owner  string
			Object document
		}
	}
	decodeJSON(t, w.Fluxpack(t, "objects", "-o", "json"), &listed)
	printed := map[string][]string{}
	for _, o := range listed.Objects {
		printed[o.Owner] = append(printed[o.Owner], o.Object.inventoryID())
	}
	equal(t, "number of owners", len(printed), owners)
	for _, owner := range slices.Sorted(maps.Keys(printed)) {
		slices.Sort(printed[owner])
		id := strings.Split(owner, "/")
		cluster.Namespace(t, id[1]).Object(id[0], id[2]).WaitReady(t)
	}

	var kustomizations struct {
		Items []struct {
			Metadata struct{ Namespace, Name string }
			Status   rig.Status
		}
	}
	decodeJSON(t, cluster.Kubectl(t, "get", "kustomizations", "--all-namespaces", "--output=json"), &kustomizations)
	applied := map[string][]string{}
	for _, k := range kustomizations.Items {
		owner := "Kustomization/" + k.Metadata.Namespace + "/" + k.Metadata.Name
		for _, entry := range k.Status.Inventory.Entries {
			applied[owner] = append(applied[owner], entry.ID)
		}
		slices.Sort(applied[owner])
	}
	equal(t, "objects against the inventories", printed, applied)

	// kubectl finds the live objects by the YAML stream, which shows that it can read that.
	w.Write(t, rig.Files{"objects.out": w.Fluxpack(t, "objects")})
	var live struct{ Items []document }
	decodeJSON(t, cluster.Kubectl(t, "get", "--filename", w.Path("objects.out"), "--output=json"), &live)
	if len(live.Items) != len(listed.Objects) {
		t.Fatalf("the stream names %d objects, and the report %d", len(live.Items), len(listed.Objects))
	}
	for i, o := range listed.Objects {
		compareFields(fmt.Sprint(o.Object["kind"]), map[string]any(o.Object), map[string]any(live.Items[i]), func(field string, want, got any) {
			if want == "(masked)" || want == base64.StdEncoding.EncodeToString([]byte("(masked)")) {
				masked = append(masked, field)
			} else {
				t.Errorf("%s: %s is printed as %v, but is %v", o.Object.inventoryID(), field, want, got)
			}
		})
	}
	t.Logf("%d objects of %d Kustomizations compared", len(live.Items), len(applied))
	slices.Sort(masked)
	return masked
}

// canonical has the API server's spelling of the quantities that these repositories spell otherwise.
var canonical = map[string]string{"1000": "1k", "1000m": "1", "2000m": "2"}

// compareFields calls differs for each printed field that the live object does not have. The API server adds defaults,
// and leaves out what is empty.
func compareFields(field string, printed, live any, differs func(field string, printed, live any)) {
	switch printed := printed.(type) {
	case nil:
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range printed {
			compareFields(field+"."+key, value, fields[key], differs)
		}
	case []any:
		items, _ := live.([]any)
		if len(items) != len(printed) {
			differs(field, printed, live)
			return
		}
		for i, item := range printed {
			compareFields(fmt.Sprintf("%s[%d]", field, i), item, items[i], differs)
		}
	default:
		isOmitted := live == nil && (printed == "" || printed == false || printed == 0.0)
		spelling, isQuantity := canonical[fmt.Sprint(printed)]
		if printed != live && !isOmitted && (!isQuantity || spelling != live) {
			differs(field, printed, live)
		}
	}
}

func decodeJSON(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
}
