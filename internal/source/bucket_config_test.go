package source_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
)

func TestBucketKeysOfAnotherCloud(t *testing.T) {
	for keys, want := range map[string]string{
		"bucket: gs://b, region: eu":                               "region does not apply to gs://",
		"bucket: azblob://b, region: eu":                           "region does not apply to azblob://",
		"bucket: gs://b, auth: {accessKeyEnv: A, secretKeyEnv: B}": "auth does not apply to gs://",
		"bucket: azblob://b, auth: {sessionTokenEnv: A}":           "sessionTokenEnv does not apply to azblob://",
	} {
		file := filepath.Join(t.TempDir(), config.DefaultFile)
		must(t, os.WriteFile(file, []byte("version: 1\nsources: {s: {"+keys+"}}\nartifacts: [{name: a, include: [{source: s}]}]\n"), 0o600))
		_, err := config.Load(file, os.LookupEnv, limit.Limits{})
		failure{t, err}.blamesInput(want)
	}
}
