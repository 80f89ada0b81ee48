package e2e_test

import (
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

var (
	teamFiles   = rig.Files{"cm.yaml": configMap("one", "old"), "dir/a b+c%20é.yaml": configMap("two", "escaped")}
	teamObjects = rig.Files{
		"team-a/cm.yaml":            teamFiles["cm.yaml"],
		"team-a/dir/a b+c%20é.yaml": teamFiles["dir/a b+c%20é.yaml"],
		"team-a/empty/":             "",
		"team-ab/x.yaml":            configMap("outside", "x"),
	}
	teamChanges = rig.Files{"team-a/cm.yaml": configMap("one", "new"), "team-a/added.yaml": configMap("added", "x")}
)

func bucketWorkspace(t *testing.T, bucket, endpoint string, variables ...string) rig.Workspace {
	return env.NewWorkspace(t, rig.Files{"fluxpack.yaml": `version: 1
sources:
  team: {bucket: "` + bucket + `", endpoint: "` + endpoint + `"}
artifacts:
  - {name: app, include: [{source: team}]}
`}).WithEnv(variables...)
}

// builtCold returns the files of a build with an empty cache.
func builtCold(t *testing.T, w rig.Workspace) rig.Files {
	t.Helper()
	out := t.TempDir()
	w.Build(t, "--dir", out, "--cache-dir", t.TempDir())
	return rig.ReadFiles(t, out+"/app")
}

// bucketRefused checks how a build with an empty cache fails.
func bucketRefused(t *testing.T, w rig.Workspace, exitCode int, says string, secrets ...string) {
	t.Helper()
	result := w.TryFluxpack(t, "build", "--cache-dir", t.TempDir())
	if result.ExitCode != exitCode || !strings.Contains(result.Stderr, says) {
		t.Errorf("want exit %d and %q, got %s", exitCode, says, result)
	}
	for _, secret := range secrets {
		if strings.Contains(result.Stdout+result.Stderr, secret) {
			t.Errorf("the output holds a secret: %s", result)
		}
	}
}

// lockOutlivesChanges locks, changes the bucket, and builds the locked files again.
func lockOutlivesChanges(t *testing.T, w rig.Workspace, put func(testing.TB, rig.Files), versioned bool) {
	t.Helper()
	equal(t, "files", builtCold(t, w), teamFiles)
	w.Fluxpack(t, "lock")
	locked := w.Build(t).Only(t).ContentDigest
	put(t, teamChanges)
	equal(t, "digest from the cache", w.Build(t, "--offline").Only(t).ContentDigest, locked)
	if versioned {
		equal(t, "files from old versions", builtCold(t, w), teamFiles)
	} else {
		bucketRefused(t, w, 2, `"team-a/cm.yaml"`)
	}
	w.Fluxpack(t, "lock", "--update", "team")
	equal(t, "updated file", builtCold(t, w)["cm.yaml"], teamChanges["team-a/cm.yaml"])
}

func TestBucketInS3(t *testing.T) {
	t.Parallel()
	s := env.StartLimitedS3(t, "team-a")
	s.Put(t, teamObjects)
	keys := []string{"AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey}
	w := bucketWorkspace(t, "s3://gitops/team-a", s.Endpoint, keys...)

	bucketRefused(t, bucketWorkspace(t, "s3://gitops/team-ab", s.Endpoint, keys...), 3, "AccessDenied", s.AccessKey, s.SecretKey)
	bucketRefused(t, bucketWorkspace(t, "s3://gitops/team-a", s.Endpoint), 3, "no usable AWS credentials")
	bucketRefused(t, w.WithEnv("AWS_SECRET_ACCESS_KEY=hunter2"), 3, "SignatureDoesNotMatch", s.AccessKey, "hunter2")
	lockOutlivesChanges(t, w, s.Put, true)
}

func TestBucketInGCS(t *testing.T) {
	t.Parallel()
	s := env.StartGCS(t)
	s.Put(t, teamObjects)
	bucketRefused(t, bucketWorkspace(t, "gs://typo/team-a", s.Endpoint), 3, "HTTP 404")
	lockOutlivesChanges(t, bucketWorkspace(t, "gs://gitops/team-a", s.Endpoint), s.Put, true)

	var packed strings.Builder
	zip := gzip.NewWriter(&packed)
	_, err := io.WriteString(zip, teamFiles["cm.yaml"])
	if err := errors.Join(err, zip.Close()); err != nil {
		t.Fatal(err)
	}
	s.PutEncoded(t, "gzip", rig.Files{"packed/cm.yaml": packed.String()})
	equal(t, "files", builtCold(t, bucketWorkspace(t, "gs://gitops/packed", s.Endpoint)), rig.Files{"cm.yaml": teamFiles["cm.yaml"]})
}

func TestBucketInAzure(t *testing.T) {
	t.Parallel()
	s := env.StartAzure(t)
	s.Put(t, teamObjects)
	// The default credential is kept from every metadata service.
	w := bucketWorkspace(t, "azblob://gitops/team-a", s.Endpoint, "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential")

	bucketRefused(t, w, 3, "no usable Azure credentials")
	bucketRefused(t, w.WithEnv("AZURE_STORAGE_KEY=hunter22"), 3, "HTTP 403", "hunter22")
	bucketRefused(t, w.WithEnv("AZURE_STORAGE_SAS_TOKEN="+s.SAS("l")), 3, "downloading azblob://gitops/team-a/", "sig=")
	for _, variable := range []string{
		"AZURE_STORAGE_SAS_TOKEN=" + s.SAS("rl"),
		"AZURE_STORAGE_CONNECTION_STRING=AccountName=" + s.Account + ";AccountKey=" + s.Key + ";BlobEndpoint=" + s.Endpoint,
	} {
		equal(t, "files", builtCold(t, w.WithEnv(variable)), teamFiles)
	}
	lockOutlivesChanges(t, w.WithEnv("AZURE_STORAGE_KEY="+s.Key), s.Put, false)
}
