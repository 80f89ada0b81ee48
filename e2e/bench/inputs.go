package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const monorepoConfig = `version: 1
artifacts:
  - each: "apps/{app}/production/"
    name: "{app}"
    url: "${DESTINATION}/{app}"
    include:
      - overlay: "apps/{app}/production"
`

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

// monorepo returns a Git checkout with a config and this many apps.
func (b *bench) monorepo(ctx context.Context, apps int) (string, error) {
	return b.input(fmt.Sprintf("monorepo-%d", apps), func(dir string) error {
		for i := range apps {
			for name, text := range appFiles {
				if err := writeFile(dir, filepath.Join("apps", appName(i), name), strings.ReplaceAll(text, "APP", appName(i))); err != nil {
					return err
				}
			}
		}
		if err := writeFile(dir, "fluxpack.yaml", monorepoConfig); err != nil {
			return err
		}
		_, _, err := b.exec(ctx, dir, nil, "sh", "-ec", `git init -q -b main
git remote add origin `+sourceURL+`
git add .
git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm apps`)
		return err
	})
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

// largeTree returns 10,000 files of 10 kB: Deployments with drawn names, checksums and variables.
func (b *bench) largeTree() (string, error) {
	const files, size = 10_000, 10_000
	words := strings.Fields("api auth cache cluster config edge gateway index ingest metrics primary queue replica search shard store worker")
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return words[random.IntN(len(words))] }
	return b.input("large", func(dir string) error {
		for i := range files {
			var text []byte
			for len(text) < size {
				text = fmt.Appendf(text, workloadManifest, word()+"-"+word(), word(), random.Uint64(), random.Uint64(), 1+random.IntN(9), random.IntN(1000))
				for range random.IntN(8) {
					text = fmt.Appendf(text, "            - name: %s_ID\n              value: %s-%x\n", strings.ToUpper(word()), word(), random.Uint32())
				}
			}
			if err := writeFile(dir, fmt.Sprintf("group-%02d/apps-%d.yaml", i/100, i), string(text)); err != nil {
				return err
			}
		}
		return nil
	})
}

// input writes each input once.
func (b *bench) input(name string, write func(dir string) error) (string, error) {
	if b.inputs[name] == "" {
		dir := filepath.Join(b.dir, name)
		if err := write(dir); err != nil {
			return "", err
		}
		b.inputs[name] = dir
	}
	return b.inputs[name], nil
}

func writeFile(dir, name, text string) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
