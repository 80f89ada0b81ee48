package e2e_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const lockedSourcesConfig = `version: 1
sources:
  config: {git: "${CONFIG}", branch: main}
  base: {oci: "${BASE}", semver: 1.x}
  cluster:
    bucket: s3://${BUCKET}/team
    endpoint: ${ENDPOINT}
    region: us-east-1
    auth: {accessKeyEnv: ACCESS_KEY, secretKeyEnv: SECRET_KEY}
artifacts:
  - {name: all, include: [{source: config}, {source: base}, {source: cluster}]}
`

// relay returns another address for one on a shared server, and a way to take that address down.
func relay(t *testing.T, address string) (relayed string, stop func()) {
	t.Helper()
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host}))
	t.Cleanup(server.Close)
	return server.URL + target.Path, server.Close
}

func TestLockMovesOneSourceAndOutlivesItsServers(t *testing.T) {
	t.Parallel()
	file := func(name, value string) rig.Files { return rig.Files{name + ".yaml": configMap(name, value)} }
	repo, registry, bucket := env.NewWorkspace(t, file("config", "1")), env.NewRegistry(t), env.S3.NewBucket(t)
	repo.Commit(t, "One")
	gitURL, stopGit := relay(t, env.Git.Host(t, repo))
	endpoint, stopS3 := relay(t, env.S3.Endpoint)
	base := registry.NewRepository(t)
	pushWithFlux(t, base+":1.0.0", file("base", "1"))
	bucket.Put(t, rig.Files{"team/cluster.yaml": configMap("cluster", "1")})
	w := env.NewWorkspace(t, rig.Files{"fluxpack.yaml": lockedSourcesConfig}).WithEnv("CONFIG="+gitURL, "BASE="+base,
		"BUCKET="+bucket.Name, "ENDPOINT="+endpoint, "ACCESS_KEY="+env.S3.AccessKey, "SECRET_KEY="+env.S3.SecretKey)
	w.Fluxpack(t, "lock")

	repo.Write(t, file("config", "2"))
	repo.Commit(t, "Two")
	repo.Git(t, "push")
	pushWithFlux(t, base+":1.1.0", file("base", "2"))
	bucket.Put(t, rig.Files{"team/cluster.yaml": configMap("cluster", "2")})

	sources, want := []string{"config", "base", "cluster"}, rig.Files{}
	for _, name := range sources {
		want[name+".yaml"] = configMap(name, "1")
	}
	expect := func(step string) {
		w.Fluxpack(t, "build", "--dir", "out")
		equal(t, "files "+step, rig.ReadFiles(t, w.Path("out/all")), want)
	}
	expect("after all sources moved")
	for _, name := range sources {
		w.Fluxpack(t, "lock", "--update", name)
		want[name+".yaml"] = configMap(name, "2")
		expect("after updating " + name)
	}

	online := w.Build(t).Only(t).Digest
	stopGit()
	stopS3()
	registry.Stop()
	equal(t, "digest when offline", w.Build(t, "--offline").Only(t).Digest, online)
	cold := w.TryFluxpack(t, "build", "--offline", "--cache-dir", t.TempDir())
	for _, missing := range []string{gitURL, bare(base), bucket.Name} {
		if cold.ExitCode == 0 || !strings.Contains(cold.Stderr, missing) {
			t.Errorf("a cold cache should fail and name %s\n%s", missing, cold)
		}
	}
}
