package render

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const smallFlux = `apiVersion: apps/v1
kind: Deployment
metadata: {name: source-controller, namespace: gitops}
spec: {template: {spec: {imagePullSecrets: [{name: images}], volumes: [{secret: {secretName: spare, optional: true}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kustomize-controller, namespace: gitops}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: helm-controller, namespace: gitops, labels: {app.kubernetes.io/component: helm-controller}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: helmreleases.helm.toolkit.fluxcd.io}
spec: {group: helm.toolkit.fluxcd.io}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buckets.source.toolkit.fluxcd.io}
spec:
  group: source.toolkit.fluxcd.io
  versions:
    - schema:
        openAPIV3Schema:
          description: prose
          properties:
            description: {description: prose, default: {description: kept}}
            list: {items: {description: prose, additionalProperties: {description: prose}}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: root, namespace: gitops}
spec: {interval: 1m, url: "https://git.example.com/fleet", secretRef: {name: auth}, proxySecretRef: {name: "x'; reboot #"}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: root, namespace: gitops}
spec:
  interval: 1m
  path: "./$(reboot)\nruncmd: [reboot]"
  prune: true
  sourceRef: {kind: GitRepository, name: root}
  postBuild: {substituteFrom: [{kind: Secret, name: vars}, {kind: ConfigMap, name: plain}]}
`

// userDataOf returns the user data of smallFlux and more objects, and the files that it writes, by name.
func userDataOf(t *testing.T, more string) (string, map[string]string, []report.Finding) {
	t.Helper()
	parser := yamldoc.NewParser(limit.Limits{})
	objects, err := Patched([]byte(smallFlux+more), nil, "v2.8.8", parser)
	if err != nil {
		t.Fatal(err)
	}
	userData, findings, err := objects.UserData()
	if err != nil {
		return "", nil, report.Findings(err)
	}
	files := map[string]string{}
	for _, f := range yamldoc.Items(parser.Parse([]byte(userData)).Roots()[0], "write_files") {
		unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(yamldoc.Scalar(f, "content"))))
		if err != nil {
			t.Fatal(err)
		}
		content, err := io.ReadAll(unpacked)
		if err != nil {
			t.Fatal(err)
		}
		files[path.Base(yamldoc.Scalar(f, "path"))] = string(content)
	}
	return userData, files, findings
}

func TestUserDataHoldsTheLeast(t *testing.T) {
	userData, files, findings := userDataOf(t, `---
{apiVersion: v1, kind: Secret, metadata: {name: auth, namespace: gitops}, stringData: {password: hunter2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: plain, namespace: gitops}}
---
{apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: flux, namespace: gitops}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: chat, namespace: gitops}}
`)
	if len(findings) != 1 || !strings.Contains(findings[0].Message, "Secret auth is left out") {
		t.Errorf("findings = %v", findings)
	}
	files["user data"] = userData
	for name, c := range map[string]struct{ has, lacks []string }{
		"user data":    {has: []string{"must not hold: gitops/auth, gitops/images, gitops/vars.\n"}, lacks: []string{"reboot"}},
		"bootstrap.sh": {has: []string{"namespace='gitops'", "crds='buckets.source.toolkit.fluxcd.io'", secretsDir}, lacks: []string{"reboot"}},
		"install.yaml": {
			has:   []string{"source-controller", "kustomize-controller", "ConfigMap", "description: kept"},
			lacks: []string{"prose", "helm", "hunter2", "PodMonitor", "Alert", "GitRepository"},
		},
		"sync.yaml": {has: []string{"GitRepository", "$(reboot)"}, lacks: []string{"hunter2", "Alert"}},
	} {
		for _, text := range c.has {
			if !strings.Contains(files[name], text) {
				t.Errorf("%s lacks %q:\n%s", name, text, files[name])
			}
		}
		for _, text := range c.lacks {
			if strings.Contains(files[name], text) {
				t.Errorf("%s has %q:\n%s", name, text, files[name])
			}
		}
	}
}

func TestUserDataRefuses(t *testing.T) {
	var noise strings.Builder
	for i := range 500 {
		fmt.Fprintf(&noise, "%x", sha256.Sum256(fmt.Append(nil, i)))
	}
	for want, value := range map[string]string{
		"must stay under 16000; the largest object that is no CRD is ConfigMap extra": noise.String(),
		"ConfigMap extra has a password or a private key in data.value":               "http://me:hunter2@proxy.example.com",
	} {
		userData, _, findings := userDataOf(t,
			fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {value: %q}}\n", value))
		if got := fmt.Sprint(findings); userData != "" || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("findings = %s, want %q", got, want)
		}
	}
}
