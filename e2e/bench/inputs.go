package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const monorepoConfig = `version: 2
artifacts:
  - each: "apps/{app}/production/"
    name: "{app}"
    url: "${DESTINATION}/{app}"
    include:
      - overlay: "apps/{app}/production"
`

// rootArtifact pins every app, so that clusters watch one tag.
const rootArtifact = `  - name: root
    url: "${DESTINATION}/root"
    include:
      - {sync: "app-*", toPath: apps}
`

// objectsPerApp is the number of objects in appFiles.
const objectsPerApp = 4

// appFiles is a base of four objects and an overlay with a patch. APP stands for the name.
var appFiles = map[string]string{
	"base/kustomization.yaml": `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, configmap.yaml, serviceaccount.yaml]
`,
	"base/deployment.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: APP
spec:
  replicas: 1
  selector:
    matchLabels: {app: APP}
  template:
    metadata:
      labels: {app: APP}
    spec:
      serviceAccountName: APP
      containers:
        - name: app
          image: registry.example.com/APP:1.0.0
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - configMapRef: {name: APP}
`,
	"base/service.yaml": `apiVersion: v1
kind: Service
metadata:
  name: APP
spec:
  selector: {app: APP}
  ports:
    - {name: http, port: 80, targetPort: http}
`,
	"base/configmap.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: APP
data:
  LOG_LEVEL: info
  SERVICE_NAME: APP
`,
	"base/serviceaccount.yaml": `apiVersion: v1
kind: ServiceAccount
metadata:
  name: APP
`,
	"production/kustomization.yaml": `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: APP
resources: [../base]
patches:
  - path: resources.yaml
`,
	"production/resources.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: APP
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: app
          resources:
            limits: {memory: 256Mi}
`,
}

func appName(i int) string { return fmt.Sprintf("app-%04d", i) }

// monorepo has a config with one artifact for each app.
func monorepo(apps int) files {
	repo := files{"fluxpack.yaml": monorepoConfig}
	for i := range apps {
		for name, text := range appFiles {
			repo["apps/"+appName(i)+"/"+name] = strings.ReplaceAll(text, "APP", appName(i))
		}
	}
	return repo
}

func rootedMonorepo(apps int) files {
	repo := monorepo(apps)
	repo["fluxpack.yaml"] += rootArtifact
	return repo
}

const workloadManifest = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
  namespace: %[2]s
  annotations:
    checksum/config: %[3]x%[4]x
spec:
  replicas: %[5]d
  selector:
    matchLabels: {app.kubernetes.io/name: %[1]s}
  template:
    metadata:
      labels: {app.kubernetes.io/name: %[1]s}
    spec:
      containers:
        - name: %[1]s
          image: registry.example.com/%[2]s/%[1]s:1.%[6]d.%[5]d
          resources:
            limits: {memory: %[6]dMi}
          env:
`

// writeLargeTree writes files of 10 kB: Deployments with drawn names, checksums and variables.
// It keeps none in memory, since Linux counts a parent's peak as that of each process it starts.
func writeLargeTree(dir string, count int) error {
	const size = 10_000
	words := strings.Fields("api auth cache cluster config edge gateway index ingest metrics primary queue replica search shard store worker")
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return words[random.IntN(len(words))] }
	for i := range count {
		var text []byte
		for len(text) < size {
			text = fmt.Appendf(text, workloadManifest,
				word()+"-"+word(), word(), random.Uint64(), random.Uint64(), 1+random.IntN(9), random.IntN(1000))
			for range random.IntN(8) {
				text = fmt.Appendf(text, "            - name: %s_ID\n              value: %s-%x\n", strings.ToUpper(word()), word(), random.Uint32())
			}
		}
		if err := writeFile(dir, fmt.Sprintf("group-%02d/apps-%d.yaml", i/100, i), string(text)); err != nil {
			return err
		}
	}
	return nil
}
