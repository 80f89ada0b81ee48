package rig

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// groupWith installs a part that only some tests need, and returns a group
// that runs its programs.
func (r *Rig) groupWith(t testing.TB, part string) *group {
	t.Helper()
	install := exec.CommandContext(t.Context(), filepath.Join(r.root, "e2e", "install.sh"), part)
	install.Stderr = os.Stderr
	tools, err := install.Output()
	must(t, err)
	with := *r
	with.tools = string(bytes.TrimSpace(tools))
	return with.newGroup(t)
}

// upload sends a request that must succeed.
func upload(ctx context.Context, method, address string, header http.Header, body string) error {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = header
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if answer, _ := io.ReadAll(resp.Body); resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, req.URL.Path, resp.Status, answer)
	}
	return nil
}

// GCS is a fake-gcs-server with the bucket gitops, which keeps versions. It
// asks for no credentials.
type GCS struct{ Endpoint string }

// StartGCS starts a server for one test.
func (r *Rig) StartGCS(t testing.TB) GCS {
	t.Helper()
	port := freePort()
	s := GCS{Endpoint: "http://" + loopback + ":" + port}
	_, err := r.groupWith(t, "gcs").start(t.Context(), server{
		program: "fake-gcs-server",
		args:    []string{"-backend=memory", "-scheme=http", "-host=" + loopback, "-port=" + port, "-public-host=" + loopback + ":" + port},
		ready: func(ctx context.Context) error {
			return upload(ctx, http.MethodPost, s.Endpoint+"/storage/v1/b", http.Header{}, `{"name": "gitops", "versioning": {"enabled": true}}`)
		},
	})
	must(t, err)
	return s
}

// Put uploads objects by key.
func (s GCS) Put(t testing.TB, objects Files) {
	t.Helper()
	s.PutEncoded(t, "", objects)
}

// PutEncoded uploads objects whose bytes have that Content-Encoding.
func (s GCS) PutEncoded(t testing.TB, encoding string, objects Files) {
	t.Helper()
	for key, content := range objects {
		query := url.Values{"uploadType": {"media"}, "name": {key}, "contentEncoding": {encoding}}
		must(t, upload(t.Context(), http.MethodPost, s.Endpoint+"/upload/storage/v1/b/gitops/o?"+query.Encode(), http.Header{}, content))
	}
}

// Azure is an Azurite with one account and the private container gitops. It
// checks signatures, and keeps no versions.
type Azure struct {
	Endpoint, Account, Key string

	rawKey []byte
}

// StartAzure starts a server for one test, which it skips when Node is absent.
func (r *Rig) StartAzure(t testing.TB) Azure {
	t.Helper()
	node, err := exec.LookPath("node")
	if err != nil {
		t.Skipf("NOT TESTED: Azurite needs Node: %v", err)
	}
	port := freePort()
	s := Azure{Account: "team", Endpoint: "http://" + loopback + ":" + port + "/team", rawKey: []byte(rand.Text())}
	s.Key = base64.StdEncoding.EncodeToString(s.rawKey)
	_, err = r.groupWith(t, "azure").start(t.Context(), server{
		program: "azurite-blob",
		args:    []string{"--blobHost", loopback, "--blobPort", port, "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"},
		env:     []string{"PATH=" + filepath.Dir(node), "AZURITE_ACCOUNTS=" + s.Account + ":" + s.Key},
		ready: func(ctx context.Context) error {
			return upload(ctx, http.MethodPut, s.Endpoint+"/gitops?restype=container&"+s.SAS("wc"), http.Header{}, "")
		},
	})
	must(t, err)
	return s
}

// SAS returns a token for the account, with permissions such as "rl".
func (s Azure) SAS(permissions string) string {
	const version = "2019-12-12"
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	mac := hmac.New(sha256.New, s.rawKey)
	mac.Write([]byte(strings.Join([]string{s.Account, permissions, "b", "co", "", expiry, "", "", version, ""}, "\n")))
	return url.Values{
		"sv": {version}, "sp": {permissions}, "ss": {"b"}, "srt": {"co"}, "se": {expiry},
		"sig": {base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}.Encode()
}

// Put uploads blobs by name. A name that ends in a slash becomes a directory,
// as an account with a hierarchical namespace lists it.
func (s Azure) Put(t testing.TB, objects Files) {
	t.Helper()
	for key, content := range objects {
		header := http.Header{"X-Ms-Blob-Type": {"BlockBlob"}}
		name, isFolder := strings.CutSuffix(key, "/")
		if isFolder {
			header.Set("X-Ms-Meta-hdi_isfolder", "true")
		}
		must(t, upload(t.Context(), http.MethodPut, s.Endpoint+"/gitops/"+url.PathEscape(name)+"?"+s.SAS("wc"), header, content))
	}
}
