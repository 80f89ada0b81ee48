package e2e_test

import (
	"fmt"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

func TestWaitFailsOnAnUnsignedPush(t *testing.T) {
	t.Parallel()
	w, ns, url := waitingWorkspace(t, shopConfig, rig.Files{"shop/cm.yaml": configMap("shop", "one")})
	w = w.WithEnv("COSIGN_PASSWORD=test")
	w.Tool(t, "cosign", "generate-key-pair")
	w.Push(t, "--sign-key", "cosign.key")
	ns.Apply(t, fmt.Sprintf(verifyingRepository, "shop", url, rig.ReadFiles(t, w.Dir)["cosign.pub"]))
	exits(t, w, 0, "wait", "no Kustomization or HelmRelease in sight reads")

	w.Write(t, rig.Files{"shop/cm.yaml": configMap("shop", "two")})
	w.Push(t)
	exits(t, w, 2, "wait", "OCIRepository/"+ns.Name+"/shop failed: failed to verify the signature")
	w.Push(t, "--sign-key", "cosign.key")
	exits(t, w, 0, "wait")
}

// The parent's health checks would take an hour to give up on a release that has not stalled.
func TestWaitFollowsAChartRefBelowAWaitingParent(t *testing.T) {
	t.Parallel()
	w, ns, url := waitingWorkspace(t, shopConfig, nil)
	push := func(version, template string) {
		chart := rig.PackChart(t, rig.Files{"Chart.yaml": "apiVersion: v2\nname: web\nversion: " + version + "\n", "templates/cm.yaml": template})
		rig.PushChart(t, url+"/chart:"+version, chart.Layer())
		w.Write(t, rig.Files{
			"shop/chart.yaml": fluxSource("OCIRepository", ns.Name, "web", fmt.Sprintf("insecure: true, url: %q, ref: {tag: %s}, "+
				"layerSelector: {operation: copy, mediaType: %s}", url+"/chart", version, rig.ChartMediaType)),
			"shop/web.yaml": helmRelease(ns.Name, "web", "chartRef: {kind: OCIRepository, name: web}"),
		})
		w.Push(t, "--no-check")
	}
	push("1.0.0", configMap("web", "one"))
	source := ns.OCIRepository(t, "shop", url, "latest")
	ns.Kustomization(t, "shop", rig.KustomizationSpec{Source: source, Path: ".", More: "wait: true, timeout: 1h"})
	exits(t, w, 0, "wait")
	push("1.1.0", configMap("web", "two"))
	exits(t, w, 0, "wait")
	valueIs(t, ns, "web", "two")
	push("1.2.0", `{{ fail "this chart is bad" }}`)
	exits(t, w, 2, "wait", "HelmRelease/"+ns.Name+"/web failed", "this chart is bad")
}
