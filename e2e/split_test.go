package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const splitConfig = `version: 1
artifacts:
  - name: development
    url: %s
    include:
      - {fromPath: development, toPath: development, split: %s}
`

func TestSplitLetsFluxApplyOneApp(t *testing.T) {
	t.Parallel()
	// Each holds something that parsing and printing it again would change.
	apps := map[string]string{
		"application1": "# Two objects.\n" + configMap("application1", "one") + "--- # jobs\n" + configMap("application1-jobs", "nightly"),
		"application2": strings.ReplaceAll(configMap("application2", "two"), "\n", "\r\n"),
		"application3": "{kind: ConfigMap,   apiVersion: 'v1', metadata: {name: application3}}",
	}
	for _, form := range []struct{ name, split, dir, file string }{
		{"default names", "true", "development/{app}-manifest", "{app}-manifest.yaml"},
		{"chosen names", `{from: "{app}-manifest.yaml", to: "{app}/manifest.yaml"}`, "development/{app}", "manifest.yaml"},
	} {
		t.Run(form.name, func(t *testing.T) {
			t.Parallel()
			url := env.Registry.NewRepository(t)
			input, want := rig.Files{"fluxpack.yaml": fmt.Sprintf(splitConfig, url, form.split)}, rig.Files{}
			for app, content := range apps {
				input["development/"+app+"-manifest.yaml"] = content
				want[strings.ReplaceAll(form.dir+"/"+form.file, "{app}", app)] = content
			}
			env.NewWorkspace(t, input).Push(t)
			equal(t, "files", pullWithFlux(t, url+":latest"), want)

			ns := env.Cluster.NewNamespace(t)
			applied := ns.Deploy(t, url, strings.ReplaceAll(form.dir, "{app}", "application1")).WaitReady(t)
			objects := []string{"ConfigMap/application1", "ConfigMap/application1-jobs"}
			equal(t, "inventory", applied.Inventory(), objects)
			equal(t, "objects in the namespace", ns.List(t, "ConfigMap"), objects)
			equal(t, "value", ns.Object("ConfigMap", "application1-jobs").Field(t, ".data.value"), "nightly")
		})
	}
}
