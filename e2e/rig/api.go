package rig

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

// apiClient calls the API server directly, for waits that make too many requests to start kubectl for each.
type apiClient struct {
	url, token string
	client     *http.Client
}

func newAPIClient(url, token, certificateFile string) (*apiClient, error) {
	certificate, err := os.ReadFile(certificateFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	return &apiClient{url: url, token: token, client: &http.Client{Transport: transport, Timeout: patience}}, nil
}

// call sends a request, with a merge patch as its body or none. It returns nil for what does not exist.
func (c *apiClient) call(t testing.TB, method, path, patch string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, c.url+path, strings.NewReader(patch))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := c.client.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode == http.StatusNotFound {
		return nil
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s\n%s", method, path, response.Status, body)
	}
	return body
}

// list returns the objects at the path of a collection.
func (c *apiClient) list(t testing.TB, path string) []State {
	t.Helper()
	var list struct{ Items []State }
	if body := c.call(t, http.MethodGet, path, ""); body != nil {
		must(t, json.Unmarshal(body, &list))
	}
	return list.Items
}
