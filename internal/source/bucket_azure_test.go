package source_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

const (
	rightSAS = "sv=2024-11-04&sp=rl&sig=" + rightSecret
	azureKey = secret + "A" // valid base64
)

func azureLines(s *sourcetest.Store, prefix string) []string {
	return storeLines(s, "azblob://gitops/"+prefix, s.URL+"/"+sourcetest.AzureAccount)
}

func azureFixture(t *testing.T, content files, wrap sourcetest.Middleware) fixture {
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", rightSAS)
	s := sourcetest.StartAzure(t, sourcetest.StoreOptions{Secret: rightSecret, Prefix: "prod/", PageSize: 3, Wrap: wrap})
	return storeFixture(s, content, azureLines)
}

func TestBucketAzureFolders(t *testing.T) {
	s := sourcetest.StartAzure(t, sourcetest.StoreOptions{})
	s.Put("p/dir/f", sourcetest.Blob{Data: "f"})
	s.Put("p/dir", sourcetest.Blob{Folder: true})
	s.Put("p/bare", sourcetest.Blob{Folder: true})
	snapshot := open(t, azureLines(s, "p")...)
	wantFiles(t, snapshot, files{"dir/f": {Data: "f"}})
	wantRevision(t, snapshot, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("p/dir/f \"0x1\"\n"))))
	wantFiles(t, open(t, azureLines(s, "unused")...), files{})
}

func TestBucketAzureCredentials(t *testing.T) {
	s := sourcetest.StartAzure(t, sourcetest.StoreOptions{Secret: rightSecret, TLS: true})
	s.Put("p/version", sourcetest.Blob{Data: "1"})
	lines := azureLines(s, "p")
	const none, auth = "no usable Azure credentials", "auth: {accessKeyEnv: AZURE_STORAGE_NAME, secretKeyEnv: AZURE_STORAGE_SECRET}"
	connection := "CONNECTION_STRING=BlobEndpoint=" + s.URL + "/team;"
	for name, c := range map[string]struct {
		env           string // without AZURE_STORAGE_
		identity      string
		lines         []string
		remote, input string
	}{
		"none":            {remote: none},
		"SAS":             {env: "SAS_TOKEN=?" + rightSAS},
		"wrong SAS":       {env: "SAS_TOKEN=sig=" + wrongSecret, remote: "AuthenticationFailed"},
		"no SAS":          {env: "SAS_TOKEN=" + secret, input: "not a query with a signature"},
		"SAS for another": {env: "ACCOUNT=other SAS_TOKEN=" + rightSAS, remote: none},
		"untrusted":       {env: "SAS_TOKEN=" + rightSAS, lines: lines[:2], remote: "set caFile"},
		"key":             {env: "KEY=" + azureKey},
		"no key":          {env: "KEY=" + rightSecret, input: "not base64"},
		"auth":            {env: "NAME=team SECRET=" + azureKey, lines: append(lines[:3:3], auth)},
		"auth comes first": {
			env: "NAME=other SECRET=" + azureKey + " SAS_TOKEN=" + rightSAS, lines: append(lines[:3:3], auth), remote: "AuthenticationFailed",
		},
		"swapped auth":        {env: "SECRET=team NAME=" + azureKey, lines: append(lines[:3:3], auth), input: "name of the storage account"},
		"connection with key": {env: connection + "AccountName=team;AccountKey=" + azureKey},
		"connection alone":    {env: connection + "SharedAccessSignature=" + rightSAS, lines: []string{lines[0], lines[2]}},
		"other connection":    {env: "CONNECTION_STRING=BlobEndpoint=" + s.URL + "/other;SharedAccessSignature=" + rightSAS, remote: none},
		"no connection":       {env: "CONNECTION_STRING=" + secret, input: "not a connection string"},
		"no account":          {lines: lines[:1], input: "AZURE_STORAGE_ACCOUNT"},
		"SAS in the endpoint": {lines: []string{lines[0], lines[1] + "?" + rightSAS}, input: "cannot hold credentials"},
		"identity":            {identity: rightSecret},
		"wrong identity":      {identity: wrongSecret, remote: "below azblob://gitops/p"},
	} {
		t.Run(name, func(t *testing.T) {
			for pair := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv("AZURE_STORAGE_"+name, value)
			}
			if c.identity != "" {
				sourcetest.AzureLogin(t, c.identity)
			}
			if c.lines == nil {
				c.lines = lines
			}
			switch {
			case c.remote != "":
				fail(t, c.lines...).blamesRemote(c.remote)
			case c.input != "":
				fail(t, c.lines...).blamesInput(c.input)
			default:
				wantFiles(t, open(t, c.lines...), version("1"))
			}
		})
	}
}
