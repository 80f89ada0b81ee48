// Package releasetest makes tiny Flux releases, with the layout of real ones,
// and serves them.
package releasetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"
)

const rbac = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crd-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crd-controller}
subjects:
- {kind: ServiceAccount, name: source-controller, namespace: flux-system}
- {kind: ServiceAccount, name: helm-controller, namespace: flux-system}
`

const policies = `apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-egress
spec:
  podSelector: {}
  egress: [{}]
`

const component = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: %[1]s
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  selector:
    matchLabels:
      app: %[1]s
  template:
    metadata:
      labels:
        app: %[1]s
    spec:
      serviceAccountName: %[1]s
      containers:
      - name: manager
        image: fluxcd/%[1]s:v1.%[2]s
        args:
        - %[3]s
        env:
        - name: RUNTIME_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
`

// Files returns the manifests of a version such as v2.8.8: the four default
// components and image-reflector-controller, with no CRD.
func Files(version string) fstest.MapFS {
	const (
		common  = "--watch-all-namespaces --log-level=info --log-encoding=json --enable-leader-election"
		events  = "--events-addr= " + common
		storage = events + " --storage-path=/data --storage-adv-addr=source-controller"
	)
	files := fstest.MapFS{"rbac.yaml": {Data: []byte(rbac)}, "policies.yaml": {Data: []byte(policies)}}
	for name, args := range map[string]string{
		"source-controller": storage, "kustomize-controller": events, "helm-controller": events,
		"notification-controller": common, "image-reflector-controller": events,
	} {
		files[name+".yaml"] = &fstest.MapFile{
			Data: fmt.Appendf(nil, component, name, strings.TrimPrefix(version, "v2."), strings.ReplaceAll(args, " ", "\n        - ")),
		}
	}
	return files
}

// Site returns the files of a mirror that holds these versions.
func Site(t testing.TB, versions ...string) fstest.MapFS {
	t.Helper()
	site := fstest.MapFS{}
	for _, version := range versions {
		var tarball bytes.Buffer
		zw := gzip.NewWriter(&tarball)
		tw := tar.NewWriter(zw)
		for _, err := range []error{tw.AddFS(Files(version)), tw.Close(), zw.Close()} {
			if err != nil {
				t.Fatal(err)
			}
		}
		dir := "download/" + version
		site[dir+"/manifests.tar.gz"] = &fstest.MapFile{Data: tarball.Bytes()}
		site[dir+"/flux_"+version[1:]+"_checksums.txt"] = &fstest.MapFile{
			Data: fmt.Appendf(nil, "%064d  install.yaml\n%x  manifests.tar.gz\n", 0, sha256.Sum256(tarball.Bytes())),
		}
	}
	return site
}

// Handler serves site and, as GitHub does, redirects /latest to a version's page.
func Handler(site fstest.MapFS, latest string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(site))
	mux.Handle("/latest", http.RedirectHandler("/tag/"+latest, http.StatusFound))
	return mux
}
