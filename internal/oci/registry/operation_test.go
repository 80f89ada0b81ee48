package registry

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestRequestKind(t *testing.T) {
	for request, want := range map[string]string{
		"PUT /v2/team/app/manifests/latest":        "PUT manifests",
		"GET /v2/team/blobs/manifests/latest":      "GET manifests",
		"PUT /v2/team/manifests/blobs/uploads/1-2": "PUT blobs/uploads",
		"POST /v2/app/blobs/uploads/":              "POST blobs/uploads",
		"GET /v2/app/blobs/sha256:00":              "GET blobs",
		"GET /token":                               "GET",
	} {
		method, path, _ := strings.Cut(request, " ")
		if got := requestKind(httptest.NewRequestWithContext(t.Context(), method, path, nil)); got != want {
			t.Errorf("%s is of the kind %q, not %q", request, got, want)
		}
	}
}
