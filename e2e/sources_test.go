package e2e_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// The platform team publishes a base, and a component that overlays may opt into.
var platformFiles = rig.Files{
	"deploy/kustomization.yaml": "resources: [deployment.yaml]\n",
	"deploy/deployment.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 1
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: registry.example.com/shop:1.0.0
`,
	"deploy/components/metrics/kustomization.yaml": `apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [service.yaml]
labels:
  - pairs: {metrics: enabled}
`,
	"deploy/components/metrics/service.yaml": `apiVersion: v1
kind: Service
metadata:
  name: shop-metrics
spec:
  selector: {app: shop}
  ports: [{port: 9090}]
`,
	"docs/index.md": "Not for the cluster.\n",
}

// The overlay builds only once the base and the values are laid out around it.
var overlayFiles = rig.Files{
	"overlays/production/kustomization.yaml": `resources: [../.base]
components: [../.base/components/metrics]
replicas: [{name: shop, count: 3}]
images: [{name: registry.example.com/shop, newTag: 1.4.2}]
configMapGenerator:
  - name: settings
    envs: [values/cluster.env, values/region.env]
    options: {disableNameSuffixHash: true}
`,
	"overlays/staging/kustomization.yaml": "resources: [../.base]\n",
}

var valueObjects = rig.Files{
	"clusters/production/":            "",
	"clusters/production/cluster.env": "CLUSTER=production\n",
	"regions/eu/region.env":           "REGION=eu-west-1\n",
	// These keys begin with the chosen prefixes, but lie outside those directories.
	"clusters/production-old/cluster.env": "CLUSTER=retired\n",
	"regions/eu2/region.env":              "REGION=eu-north-1\n",
}

const threeSourcesConfig = `version: 1
sources:
  base:
    oci: ${BASE}
    tag: 1.0.0
  config:
    git: ${CONFIG}
    branch: main
  cluster:
    bucket: s3://${BUCKET}/clusters/production
    endpoint: ${ENDPOINT}
    region: us-east-1
    auth: {accessKeyEnv: ACCESS_KEY, secretKeyEnv: SECRET_KEY}
  region:
    bucket: s3://${BUCKET}/regions/eu
    endpoint: ${ENDPOINT}
    region: us-east-1
    auth: {accessKeyEnv: ACCESS_KEY, secretKeyEnv: SECRET_KEY}
artifacts:
  - name: shop
    url: ${URL}
    include:
      - {source: base, fromPath: deploy, toPath: .base}
      - {source: config, fromPath: overlays/production, toPath: production}
      - {source: cluster, toPath: production/values}
      - {source: region, toPath: production/values}
    paths: [production]
`

func TestRegistryGitAndBucketBecomeOneArtifact(t *testing.T) {
	t.Parallel()
	base := env.Registry.NewRepository(t)
	baseDigest := pushWithFlux(t, base+":1.0.0", platformFiles)
	overlays := env.NewWorkspace(t, overlayFiles)
	commit := overlays.Commit(t, "Add the overlays")
	bucket := env.S3.NewBucket(t)
	bucket.Put(t, valueObjects)

	url := env.Registry.NewRepository(t)
	shop := env.NewWorkspace(t, rig.Files{"fluxpack.yaml": threeSourcesConfig}).WithEnv(
		"URL="+url, "BASE="+base, "CONFIG="+env.Git.Host(t, overlays), "BUCKET="+bucket.Name,
		"ENDPOINT="+env.S3.Endpoint, "ACCESS_KEY="+env.S3.AccessKey, "SECRET_KEY="+env.S3.SecretKey,
	).Push(t).Only(t)

	for _, want := range []rig.Source{
		{Name: "base", Revision: "1.0.0@" + baseDigest},
		{Name: "config", Revision: "main@sha1:" + commit},
	} {
		if !slices.Contains(shop.Sources, want) {
			t.Errorf("the report's sources %+v lack %+v", shop.Sources, want)
		}
	}
	equal(t, "files", slices.Sorted(maps.Keys(pull(t, url+":latest"))), []string{
		".base/components/metrics/kustomization.yaml",
		".base/components/metrics/service.yaml",
		".base/deployment.yaml",
		".base/kustomization.yaml",
		"production/kustomization.yaml",
		"production/values/cluster.env",
		"production/values/region.env",
	})

	ns := env.Cluster.NewNamespace(t)
	applied := ns.Deploy(t, url, "./production").WaitReady(t)
	equal(t, "revision", applied.Status.LastAppliedRevision, "latest@"+shop.Digest)
	equal(t, "inventory", applied.Inventory(), []string{"ConfigMap/settings", "Deployment/shop", "Service/shop-metrics"})

	deployment := ns.Object("Deployment", "shop")
	equal(t, "replicas from the overlay", deployment.Field(t, ".spec.replicas"), "3")
	equal(t, "image from base and overlay", deployment.Field(t, ".spec.template.spec.containers[0].image"), "registry.example.com/shop:1.4.2")
	equal(t, "label from the component", deployment.Get(t).Metadata.Labels["metrics"], "enabled")
	equal(t, "port from the component", ns.Object("Service", "shop-metrics").Field(t, ".spec.ports[0].port"), "9090")
	equal(t, "values from the bucket", ns.Object("ConfigMap", "settings").Get(t).Data,
		map[string]string{"CLUSTER": "production", "REGION": "eu-west-1"})
}
