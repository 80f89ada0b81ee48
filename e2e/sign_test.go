package e2e_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const verifyingRepository = `apiVersion: v1
kind: Secret
metadata: {name: %[1]s}
stringData: {cosign.pub: %[3]q}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: %[1]s}
spec: {interval: 1h, insecure: true, url: %[2]q, ref: {tag: latest}, verify: {provider: cosign, secretRef: {name: %[1]s}}}
`

// cosignWorkspace has manifests in app, cosign's own key pairs ours and other,
// and the files that keep cosign offline.
func cosignWorkspace(t *testing.T) rig.Workspace {
	t.Helper()
	w := env.NewWorkspace(t, rig.Files{"app/cm.yaml": configMap("app", "1")}).WithEnv("COSIGN_PASSWORD=pw")
	w.Tool(t, "cosign", "generate-key-pair", "--output-key-prefix", "ours")
	w.Tool(t, "cosign", "generate-key-pair", "--output-key-prefix", "other")
	w.Tool(t, "cosign", "trusted-root", "create", "--out", "root.json")
	w.Tool(t, "cosign", "signing-config", "create", "--out", "signing.json")
	return w
}

// cosignSign has cosign write a signature in one format.
func cosignSign(t *testing.T, w rig.Workspace, format, key, reference string) {
	t.Helper()
	args := []string{"--signing-config", "signing.json", "--trusted-root", "root.json"}
	if format == "legacy" {
		args = []string{"--new-bundle-format=false", "--use-signing-config=false", "--tlog-upload=false", "--trusted-root", "root.json"}
	}
	w.Tool(t, "cosign", append([]string{"sign", "--yes", "--key", key, bare(reference)}, args...)...)
}

// cosignVerify has cosign verify one format, which the type in its output proves.
func cosignVerify(t *testing.T, w rig.Workspace, format, key, reference string) {
	t.Helper()
	out := w.Tool(t, "cosign", "verify", "--key", key, "--trusted-root", "root.json", "--insecure-ignore-tlog",
		fmt.Sprintf("--new-bundle-format=%t", format == "bundle"), bare(reference))
	want := map[string]string{"legacy": "cosign container image signature", "bundle": "https://sigstore.dev/cosign/sign/v1"}[format]
	if !strings.Contains(out, want) {
		t.Errorf("cosign verified no %s signature: %s", format, out)
	}
}

func verifiedByFlux(t *testing.T, ns rig.Namespace, w rig.Workspace, name, url, key string) rig.Object {
	t.Helper()
	ns.Apply(t, fmt.Sprintf(verifyingRepository, name, url, rig.ReadFiles(t, w.Dir)[key]))
	return ns.Object("OCIRepository", name)
}

func TestCosignAndFluxVerifyBothFormats(t *testing.T) {
	t.Parallel()
	w, ns := cosignWorkspace(t), env.Cluster.NewNamespace(t)
	key, err := rsa.GenerateKey(rand.Reader, 3072)
	if err != nil {
		t.Fatal(err)
	}
	w.Write(t, rig.Files{"rsa.pem": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))})
	w.Tool(t, "cosign", "import-key-pair", "--key", "rsa.pem", "--output-key-prefix", "rsa")

	for _, name := range []string{"ours", "rsa"} {
		url := env.Registry.NewRepository(t)
		digest := w.Push(t, url+":latest", "--path", "app", "--sign-key", name+".key").Only(t).Digest
		cosignVerify(t, w, "legacy", name+".pub", url+":latest")
		cosignVerify(t, w, "bundle", name+".pub", url+":latest")
		verifiedByFlux(t, ns, w, name, url, name+".pub").WaitReady(t)

		// Flux reads the legacy signature only where there is no bundle.
		legacy, tag := env.Registry.NewRepository(t), ":"+strings.Replace(digest, ":", "-", 1)+".sig"
		for _, tag := range []string{":latest", tag} {
			w.Tool(t, "crane", "copy", bare(url)+tag, bare(legacy)+tag)
		}
		verifiedByFlux(t, ns, w, name+"-legacy", legacy, name+".pub").WaitReady(t)
	}
}

func TestFluxRefusesWhatTheKeyDidNotSign(t *testing.T) {
	t.Parallel()
	w, ns := cosignWorkspace(t), env.Cluster.NewNamespace(t)
	for name, flags := range map[string][]string{"unsigned": nil, "other": {"--sign-key", "other.key"}} {
		url := env.Registry.NewRepository(t)
		w.Push(t, append([]string{url + ":latest", "--path", "app"}, flags...)...)
		source := verifiedByFlux(t, ns, w, name, url, "ours.pub")
		if message := source.WaitFailed(t); !strings.Contains(message, "failed to verify the signature") {
			t.Errorf("%s: Flux failed for another reason: %s", name, message)
		}
		equal(t, name+": exit code", w.TryFluxpack(t, "verify", url+":latest", "--key", "ours.pub").ExitCode, 2)

		w.Push(t, url+":latest", "--path", "app", "--sign-key", "ours.key")
		source.Reconcile(t)
		source.WaitReady(t)
	}
}

func TestWhatCosignSignedVerifiesAndIsKept(t *testing.T) {
	t.Parallel()
	w := cosignWorkspace(t)
	for _, format := range []string{"legacy", "bundle"} {
		url := env.Registry.NewRepository(t)
		reference := url + "@" + w.Push(t, url+":latest", "--path", "app").Only(t).Digest
		cosignSign(t, w, format, "other.key", reference)
		if out := w.Fluxpack(t, "verify", url+":latest", "--key", "other.pub"); !strings.Contains(out, "("+format+")") {
			t.Errorf("want the format %s alone: %s", format, out)
		}

		w.Push(t, url+":latest", "--path", "app", "--sign-key", "ours.key")
		cosignVerify(t, w, format, "other.pub", reference)
		cosignVerify(t, w, format, "ours.pub", reference)
	}
}
