package e2e_test

import (
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const selectConfig = `version: 1
artifacts:
  - name: edge
    url: ${URL}
    include:
      - {fromPath: infrastructure/ingress.yaml, toPath: edge}
      - {fromPath: "services/web-*.yaml", toPath: edge}
    paths: [edge]
`

func TestChosenFilesApplyWithoutKustomization(t *testing.T) {
	t.Parallel()
	files := rig.Files{
		"fluxpack.yaml":                     selectConfig,
		"infrastructure/kustomization.yaml": "resources: [ingress.yaml, storage.yaml]\n",
		"infrastructure/ingress.yaml":       configMap("ingress", "from infrastructure"),
		"infrastructure/storage.yaml":       configMap("storage", "not chosen"),
		"services/web-api.yaml":             configMap("web-api", "from services"),
		"services/web-ui.yaml":              configMap("web-ui", "from services"),
		"services/worker.yaml":              configMap("worker", "not chosen"),
	}
	url := env.Registry.NewRepository(t)
	env.NewWorkspace(t, files).WithEnv("URL=" + url).Push(t)
	equal(t, "files", pullWithFlux(t, url+":latest"), rig.Files{
		"edge/ingress.yaml": files["infrastructure/ingress.yaml"],
		"edge/web-api.yaml": files["services/web-api.yaml"],
		"edge/web-ui.yaml":  files["services/web-ui.yaml"],
	})

	ns := env.Cluster.NewNamespace(t)
	ns.Deploy(t, url, "./edge").WaitReady(t)
	equal(t, "objects", ns.List(t, "ConfigMap"), []string{"ConfigMap/ingress", "ConfigMap/web-api", "ConfigMap/web-ui"})
	equal(t, "ingress", ns.Object("ConfigMap", "ingress").Field(t, ".data.value"), "from infrastructure")
	equal(t, "web-ui", ns.Object("ConfigMap", "web-ui").Field(t, ".data.value"), "from services")
}
