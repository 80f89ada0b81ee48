package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const airGapConfig = `version: 1
artifacts:
  - each: "apps/{app}/"
    name: "app-{app}"
    url: "oci://%[1]s/deploy/{app}"
    include: [{fromPath: "apps/{app}"}]
    flux:
      namespace: %[3]s
      url: "oci://%[2]s/deploy/{app}"
      source: {insecure: true, verify: {provider: cosign, secretRef: {name: signer}}}
      kustomization: {targetNamespace: %[3]s}
  - name: root
    url: oci://%[1]s/deploy/root
    include: [{sync: app-a}, {sync: app-b, pin: tag}]
    flux:
      namespace: %[3]s
      url: oci://%[2]s/deploy/root
      source: {insecure: true, verify: {provider: cosign, secretRef: {name: signer}}}
`

func TestAirGap(t *testing.T) {
	t.Parallel()
	ns, outside, inside := env.Cluster.NewNamespace(t), env.NewRegistry(t), env.NewRegistry(t)
	w := cosignWorkspace(t)
	w.Write(t, rig.Files{
		"fluxpack.yaml":  fmt.Sprintf(airGapConfig, outside.Host, inside.Host, ns.Name),
		"apps/a/cm.yaml": configMap("a", "1"), "apps/b/cm.yaml": configMap("b", "2"),
	})
	digests := map[string]string{}
	for _, a := range w.Push(t, "--sign-key", "ours.key").Artifacts {
		digests[a.Name] = a.Digest
	}
	sync := w.Fluxpack(t, "render", "sync", "root")
	w.Fluxpack(t, "copy", "oci://"+outside.Host+"/deploy/root", "layout:transfer")
	outside.Stop()
	root := "oci://" + inside.Host + "/deploy/root"
	w.Fluxpack(t, "copy", "layout:transfer", root)

	ns.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: signer}, stringData: {cosign.pub: %q}}",
		rig.ReadFiles(t, w.Dir)["ours.pub"]))
	ns.Apply(t, sync)
	for _, name := range []string{"root", "app-a", "app-b"} {
		source := ns.Object("OCIRepository", name)
		source.WaitReady(t)
		equal(t, name+" is verified", source.Field(t, `.status.conditions[?(@.type=="SourceVerified")].status`), "True")
		revision := ns.Object("Kustomization", name).Reconcile(t).Status.LastAppliedRevision
		equal(t, name+"'s revision", strings.TrimPrefix(revision, "latest@"), digests[name])
	}
	equal(t, "a's value", ns.Object("ConfigMap", "a").Get(t).Data["value"], "1")
	equal(t, "b's value", ns.Object("ConfigMap", "b").Get(t).Data["value"], "2")

	t.Log("cosign finds both formats, and crane reads the layout")
	cosignVerify(t, w, "legacy", "ours.pub", root+":latest")
	cosignVerify(t, w, "bundle", "ours.pub", root+":latest")
	w.Tool(t, "crane", "push", "--index", "transfer", inside.Host+"/whole:layout")
	equal(t, "the root, pushed by crane", strings.TrimSpace(w.Tool(t, "crane", "digest", inside.Host+"/whole@"+digests["root"])),
		digests["root"])

	t.Log("a second signer's signature is merged with the first")
	other := "oci://" + inside.Host + "/other/root"
	w.Tool(t, "crane", "copy", bare(root), bare(other))
	cosignSign(t, w, "legacy", "other.key", other+"@"+digests["root"])
	w.Fluxpack(t, "copy", "layout:transfer", other)
	cosignVerify(t, w, "legacy", "ours.pub", other+":latest")
	cosignVerify(t, w, "legacy", "other.pub", other+":latest")
}
