package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// Only the registry's address and the bucket's name differ from the page.
func TestConfigInTheReadme(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, config, _ := strings.Cut(string(readme), "```yaml\n")
	config, _, _ = strings.Cut(config, "```")
	registry, bucket := env.Registry.NewRepository(t), env.S3.NewBucket(t)
	pushWithFlux(t, registry+"/platform/base:1.4.0", platformFiles)
	bucket.Put(t, rig.Files{"clusters/production/cm.yaml": configMap("cluster", "production")})

	env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml": strings.NewReplacer("oci://registry.example.com", registry,
			"s3://gitops", "s3://"+bucket.Name).Replace(config),
		"overlays/production/kustomization.yaml": "namespace: default\nresources: [../base, cluster/cm.yaml]\n",
	}).WithEnv("AWS_ENDPOINT_URL="+env.S3.Endpoint, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID="+env.S3.AccessKey, "AWS_SECRET_ACCESS_KEY="+env.S3.SecretKey).Push(t)

	applied := env.Cluster.NewNamespace(t).Deploy(t, registry+"/deploy/shop", "./production").WaitReady(t)
	equal(t, "inventory", applied.Inventory(), []string{"ConfigMap/cluster", "Deployment/shop"})
}
