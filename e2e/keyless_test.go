package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
	"github.com/fluxpack/fluxpack/internal/oci/sign/sigstoretest"
)

// With a trusted root of its own, source-controller asks neither TUF nor Rekor.
const keylessRepository = `apiVersion: v1
kind: Secret
metadata: {name: sigstore}
stringData: {trusted_root.json: %q}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: %s}
spec:
  interval: 10m
  insecure: true
  url: %s
  ref: {tag: latest}
  verify:
    provider: cosign
    trustedRootSecretRef: {name: sigstore}
    matchOIDCIdentity: [{issuer: '^%s$', subject: '^%s$'}]
`

func TestCosignAndFluxVerifyKeylessSignatures(t *testing.T) {
	t.Parallel()
	job := sigstoretest.Identity{Issuer: "https://issuer.test", Subject: "https://ci.test/team/shop"}
	sigstore := sigstoretest.Start(t)
	trustedRoot, err := os.ReadFile(sigstore.TrustedRoot)
	if err != nil {
		t.Fatal(err)
	}
	w := env.NewWorkspace(t, rig.Files{"app/cm.yaml": configMap("shop", "signed")})
	for name, value := range sigstore.GitHubEnv(job) {
		w = w.WithEnv(name + "=" + value)
	}
	both := env.Registry.NewRepository(t)
	digest := w.Push(t, both+":latest", "--path=app",
		"--keyless", "--signing-config", sigstore.SigningConfig, "--trusted-root", sigstore.TrustedRoot).Only(t).Digest

	// A bundle hides the legacy signature, which is therefore tried in a copy without one.
	legacy := env.Registry.NewRepository(t)
	for _, tag := range []string{":latest", ":" + strings.Replace(digest, ":", "-", 1) + ".sig"} {
		w.Tool(t, "crane", "copy", bare(both)+tag, bare(legacy)+tag)
	}

	for _, c := range []struct{ name, url, claim string }{
		{"bundle", both, "https://sigstore.dev/cosign/sign/v1"},
		{"legacy", legacy, "cosign container image signature"},
	} {
		t.Run(c.name, func(t *testing.T) {
			out := w.Tool(t, "cosign", "verify", "--rekor-url=", fmt.Sprintf("--new-bundle-format=%t", c.name == "bundle"),
				"--trusted-root", sigstore.TrustedRoot,
				"--certificate-oidc-issuer", job.Issuer, "--certificate-identity", job.Subject, bare(c.url)+"@"+digest)
			if !strings.Contains(out, digest) || !strings.Contains(out, c.claim) {
				t.Errorf("cosign verified something else: %s", out)
			}

			ns := env.Cluster.NewNamespace(t)
			source := func(name, issuer, subject string) rig.Object {
				ns.Apply(t, fmt.Sprintf(keylessRepository, trustedRoot, name, c.url, regexp.QuoteMeta(issuer), regexp.QuoteMeta(subject)))
				return ns.Object("OCIRepository", name)
			}
			right := source("right", job.Issuer, job.Subject)
			right.WaitReady(t)
			equal(t, "SourceVerified", right.Field(t, `.status.conditions[?(@.type=="SourceVerified")].status`), "True")
			for _, wrong := range []rig.Object{
				source("other-subject", job.Issuer, "https://ci.test/team/bank"),
				source("other-issuer", "https://elsewhere.test", job.Subject),
			} {
				if message := wrong.WaitFailed(t); !strings.Contains(message, "identit") {
					t.Errorf("%s failed for another reason: %s", wrong, message)
				}
			}
		})
	}
}
