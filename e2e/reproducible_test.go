package e2e_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const appConfig = `version: 1
artifacts:
  - name: app
    url: ${URL}
    include:
      - fromPath: deploy
`

func TestDigestIgnoresTheHost(t *testing.T) {
	t.Parallel()
	author := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml":          appConfig,
		"deploy/app.yaml":        configMap("app", "1"),
		"deploy/hooks/start.sh":  "#!/bin/sh\n",
		"deploy/data/prices.csv": largeTable(),
	})
	if err := os.Chmod(author.Path("deploy/hooks/start.sh"), 0o755); err != nil {
		t.Fatal(err)
	}
	author.Commit(t, "Add the app")
	origin := env.Git.Host(t, author)

	// A repository that holds the content keeps its manifest, which would hide a
	// difference. So every push goes to a new one.
	want := author.WithEnv("URL=" + env.Registry.NewRepository(t)).Push(t).Only(t)

	for _, host := range []struct {
		name     string
		umask    fs.FileMode
		modified time.Time
		env      []string
	}{
		{"private", 0o077, time.Date(1999, 1, 2, 3, 4, 5, 0, time.UTC), []string{"TZ=Pacific/Kiritimati", "GOMAXPROCS=1"}},
		{"shared", 0o002, time.Date(2037, 6, 7, 8, 9, 10, 0, time.UTC), []string{"TZ=America/St_Johns", "GOMAXPROCS=16"}},
	} {
		t.Run(host.name, func(t *testing.T) {
			url := env.Registry.NewRepository(t)
			clone := env.NewWorkspace(t, nil).WithUmask(host.umask).WithEnv(host.env...).WithEnv("URL=" + url)
			clone.Git(t, "clone", origin, ".")
			touch(t, clone.Path("deploy"), host.modified)
			script, err := os.Stat(clone.Path("deploy/hooks/start.sh"))
			if err != nil {
				t.Fatal(err)
			}
			equal(t, "mode in the clone", script.Mode().Perm(), 0o777&^host.umask)

			got := clone.Push(t).Only(t)
			equal(t, "status", got.Status, "pushed")
			equal(t, "content digest", got.ContentDigest, want.ContentDigest)
			equal(t, "digest", got.Digest, want.Digest)
			equal(t, "digest in the registry", strings.TrimSpace(clone.Tool(t, "crane", "digest", bare(url)+":latest")), want.Digest)
			equal(t, "digest of a build", clone.Build(t).Only(t).Digest, want.Digest)
		})
	}
}

func TestUnchangedContentWakesNoCluster(t *testing.T) {
	t.Parallel()
	registry := env.Registry.Record(t)
	url := registry.NewRepository(t)
	w := env.NewWorkspace(t, rig.Files{"fluxpack.yaml": appConfig, "deploy/app.yaml": configMap("app", "1")}).WithEnv("URL=" + url)
	commit := w.Commit(t, "Add the app")
	// Every spelling of a remote is recorded as one: https, and without ".git".
	origin := strings.Replace(strings.TrimSuffix(env.Git.Host(t, w), ".git"), "http://", "https://", 1)
	first := w.Push(t).Only(t)
	if len(registry.TakeWrites()) == 0 {
		t.Fatal("the recorder missed the writes of the first push")
	}
	ns := env.Cluster.NewNamespace(t)
	app, source := ns.Deploy(t, url, "."), ns.Object("OCIRepository", "app")
	equal(t, "first revision", app.WaitReady(t).Status.LastAppliedRevision, "latest@"+first.Digest)

	w.Write(t, rig.Files{"README.md": "Not part of the artifact.\n"})
	w.Commit(t, "Add a README")
	second := w.Push(t).Only(t)
	equal(t, "status after an unrelated commit", second.Status, "unchanged")
	equal(t, "digest after an unrelated commit", second.Digest, first.Digest)
	equal(t, "writes after an unrelated commit", registry.TakeWrites(), nil)
	source.Reconcile(t)
	fetched := source.WaitReady(t).Status.Artifact
	equal(t, "Flux's revision", fetched.Revision, "latest@"+first.Digest)
	equal(t, "origin that Flux shows", fetched.Metadata["org.opencontainers.image.source"], origin)
	equal(t, "commit that Flux shows", fetched.Metadata["org.opencontainers.image.revision"], "main@sha1:"+commit)

	// The same steps do move the cluster when the content changes.
	w.Write(t, rig.Files{"deploy/app.yaml": configMap("app", "2")})
	w.Commit(t, "Change the app")
	third := w.Push(t).Only(t)
	equal(t, "status after a change", third.Status, "pushed")
	source.Reconcile(t)
	equal(t, "revision after a change", app.Reconcile(t).Status.LastAppliedRevision, "latest@"+third.Digest)
	equal(t, "value after a change", ns.Object("ConfigMap", "app").Field(t, ".data.value"), "2")
}

// largeTable returns several megabytes: enough for a compressor to share among cores.
func largeTable() string {
	var table strings.Builder
	prices := rand.New(rand.NewPCG(1, 2))
	for item := range 300_000 {
		fmt.Fprintf(&table, "item-%d,%d\n", item, prices.IntN(100_000))
	}
	return table.String()
}

// touch sets the times of dir and of everything below it.
func touch(t *testing.T, dir string, when time.Time) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(path, when, when)
	})
	if err != nil {
		t.Fatal(err)
	}
}
