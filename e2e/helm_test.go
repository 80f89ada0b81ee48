package e2e_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// helmRelease returns a HelmRelease that waits for no pod. The rest of its spec is the inside of a YAML flow map.
func helmRelease(namespace, name, spec string) string {
	const noWait = "install: {disableWait: true"
	if !strings.Contains(spec, "install: {") {
		spec += ", " + noWait + "}"
	} else {
		spec = strings.Replace(spec, "install: {", noWait+", ", 1)
	}
	return fmt.Sprintf(
		"---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: %s, namespace: %s}\nspec: {interval: 1h, %s}\n",
		name, namespace, spec)
}

// fluxSource returns one of Flux's sources. Its spec is the inside of a YAML flow map.
func fluxSource(kind, namespace, name, spec string) string {
	return fmt.Sprintf(
		"---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: %s\nmetadata: {name: %s, namespace: %s}\nspec: {interval: 1h, %s}\n",
		kind, name, namespace, spec)
}

// chartIn returns the part of a HelmRelease's spec that names a chart in a source, which is given as KIND/NAME.
func chartIn(source, spec string) string {
	kind, name, _ := strings.Cut(source, "/")
	return fmt.Sprintf("chart: {spec: {sourceRef: {kind: %s, name: %s}, chart: %s}}", kind, name, spec)
}

// openCRD returns a CRD that accepts any fields.
func openCRD(group, kind string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]ss.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[2]s, plural: %[3]ss}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, group, kind, strings.ToLower(kind))
}

const releasesConfig = `version: 2
artifacts:
  - {name: releases, include: [{fromPath: releases}], check: {kubernetes: "1.34", skip: [plain-secret]}}
`

// A trial has what Flux and fluxpack each made of the same HelmReleases. Each is in the file releases/NAME.yaml.
type trial struct {
	namespace rig.Namespace
	releases  map[string]rig.Release
	// crds are all that the cluster has.
	crds []document
	// report is that of `objects`.
	report struct {
		Findings []rig.Finding
		Objects  []struct {
			Owner  string
			Object document
		}
	}
}

// tryReleases applies the workspace's directory of releases, and lists its objects. failures has part of the message of
// each release that is expected to fail. Its tests are not parallel, since others would starve in the controller's queue.
func tryReleases(t *testing.T, w rig.Workspace, ns rig.Namespace, failures map[string]string) *trial {
	t.Helper()
	env.Cluster.Kubectl(t, "apply", "--server-side", "--filename", w.Path("releases"))
	tr := &trial{namespace: ns}
	online := w.TryFluxpack(t, "objects", "-o", "json")
	decodeJSON(t, online.Stdout, &tr.report)
	tr.releases = ns.Releases(t, failures)
	var crds struct{ Items []document }
	decodeJSON(t, env.Cluster.Kubectl(t, "get", "crd", "--selector=helm.toolkit.fluxcd.io/namespace="+ns.Name, "--output=json"), &crds)
	tr.crds = crds.Items

	var offline trial
	decodeJSON(t, w.TryFluxpack(t, "objects", "-o", "json", "--offline").Stdout, &offline.report)
	equal(t, "objects under --offline", offline.report.Objects, tr.report.Objects)
	for _, f := range tr.report.Findings {
		if _, isCase := tr.releases[strings.TrimSuffix(strings.TrimPrefix(f.File, "releases/"), ".yaml")]; !isCase && f.Severity == "error" {
			t.Errorf("an error about no release: %+v", f)
		}
	}
	return tr
}

// findings returns those about a release that have a severity.
func (tr *trial) findings(name, severity string) []rig.Finding {
	return slices.DeleteFunc(slices.Clone(tr.report.Findings), func(f rig.Finding) bool {
		return f.File != "releases/"+name+".yaml" || f.Severity != severity
	})
}

// sameVerdict checks that fluxpack has an error exactly if Flux failed, and reports whether both succeeded.
func (tr *trial) sameVerdict(t *testing.T, name string) bool {
	t.Helper()
	failure, errs := tr.releases[name].Failure, tr.findings(name, "error")
	switch {
	case failure == "" && len(errs) > 0:
		t.Errorf("Flux installs it, but fluxpack reports %+v", errs)
	case failure != "" && len(errs) == 0:
		t.Errorf("fluxpack has no error, but Flux fails: %s\nwarnings: %+v", failure, tr.findings(name, "warning"))
	case failure != "":
		t.Logf("Flux: %s\nfluxpack: %s", failure, errs[0].Message)
	}
	return failure == "" && len(errs) == 0
}

// sameObjects compares what `objects` prints of a release with its manifest, the hooks that ran, and the CRDs that it made.
func (tr *trial) sameObjects(t *testing.T, name string, withHooks bool) {
	t.Helper()
	release := tr.releases[name]
	installed, printed := map[string]document{}, map[string]document{}
	for _, object := range documentsIn(t, release.Manifest) {
		// Helm adds these as it applies the manifest.
		object.metadata("labels")["app.kubernetes.io/managed-by"] = "Helm"
		object.metadata("annotations")["meta.helm.sh/release-name"] = release.Name
		object.metadata("annotations")["meta.helm.sh/release-namespace"] = release.Namespace
		installed[object.inventoryID()] = object
	}
	for _, hook := range release.Hooks {
		if withHooks && !slices.Equal(hook.Events, []string{"test"}) {
			object := documentsIn(t, hook.Manifest)[0]
			installed[object.inventoryID()] = object
		}
	}
	for _, o := range tr.report.Objects {
		if o.Owner == "HelmRelease/"+tr.namespace.Name+"/"+name {
			printed[o.Object.inventoryID()] = o.Object
		}
	}
	// The manifest lacks the files of crds/, so these are compared with what the API server made of them.
	for _, crd := range tr.crds {
		id := crd.inventoryID()
		if installed[id] != nil || crd.metadata("labels")["helm.toolkit.fluxcd.io/name"] != name {
			continue
		}
		if printed[id] == nil {
			t.Errorf("%s is installed, but not printed", id)
		}
		compareFields(id, map[string]any(printed[id]), map[string]any(crd), func(field string, want, got any) {
			t.Errorf("%s is printed as %v, but is %v", field, want, got)
		})
		delete(printed, id)
	}
	if diff := cmp.Diff(installed, printed, cmp.FilterValues(eitherIsMasked, cmp.Ignore())); diff != "" {
		t.Errorf("objects (-Flux +fluxpack):\n%s", diff)
	}
	t.Logf("%d objects compared", len(installed))
}

func eitherIsMasked(a, b string) bool {
	masks := []string{"(masked)", base64.StdEncoding.EncodeToString([]byte("(masked)"))}
	return slices.Contains(masks, a) || slices.Contains(masks, b)
}

// metadata returns the labels or the annotations, which it adds if there are none.
func (d document) metadata(field string) map[string]any {
	metadata, _ := d["metadata"].(map[string]any)
	entries, _ := metadata[field].(map[string]any)
	if entries == nil {
		entries = map[string]any{}
		metadata[field] = entries
	}
	return entries
}

// documentsIn reads a YAML stream as Kubernetes' clients do.
func documentsIn(t *testing.T, text string) (documents []document) {
	t.Helper()
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var d document
		switch err := decoder.Decode(&d); {
		case errors.Is(err, io.EOF):
			return documents
		case err != nil:
			t.Fatal(err)
		case d != nil:
			documents = append(documents, d)
		}
	}
}
