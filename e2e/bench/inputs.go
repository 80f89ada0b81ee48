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

// largeTree returns 10,000 ConfigMaps of 10 kB, whose values compress about as well as real manifests do.
func (b *bench) largeTree() (string, error) {
	const files, size = 10_000, 10_000
	words := strings.Fields("api auth cache cluster config edge gateway index ingest metrics primary queue replica search shard store worker")
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return words[random.IntN(len(words))] }
	return b.input("large", func(dir string) error {
		for i := range files {
			text := fmt.Appendf(nil, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: map-%d\n  namespace: default\ndata:\n", i)
			for line := 0; len(text) < size; line++ {
				text = fmt.Appendf(text, "  %s-%s-%d: https://%s.%s.svc.cluster.local:%d/%s\n", word(), word(), line, word(), word(), random.IntN(10_000), word())
			}
			if err := writeFile(dir, fmt.Sprintf("group-%02d/map-%d.yaml", i/100, i), string(text)); err != nil {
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
