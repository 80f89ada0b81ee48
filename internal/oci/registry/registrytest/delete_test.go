package registrytest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// Each profile is asked to delete a tag, then a tagged manifest that an index names, and then that index and its untagged child.
func TestDeletion(t *testing.T) {
	want := map[string]string{
		"":            "202 202 202, child stays",
		"ecr":         "405 400 202, child stays",
		"ghcr":        "405 405 405, child stays",
		"gitlab":      "202 409 202, child stays",
		"harbor":      "400 412 202, child goes",
		"quay":        "202 202 202, child goes",
		"acr":         "405 202 202, child stays",
		"artifactory": "202 202 202, child stays",
		"dockerhub":   "405 403 403, child stays",
	}
	for _, p := range append(Profiles(), Profile{}) {
		r := Start(t, Like(p))
		tagged, child := r.Publish("app", "v1", nil), r.Publish("app", "untagged", map[string]string{"a": "b"})
		r.Publish("app", "v2", nil)
		r.Remove("app", "untagged")
		const entry = `{"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": %q}`
		index := r.Put("app", "index", "application/vnd.oci.image.index.v1+json",
			fmt.Appendf(nil, `{"schemaVersion": 2, "manifests": [`+entry+`,`+entry+`]}`, tagged, child))

		var statuses []string
		for _, identifier := range []string{"v1", tagged, index} {
			answer := httptest.NewRecorder()
			r.serve(answer, manifestRequest(http.MethodDelete, "app", identifier, nil))
			statuses = append(statuses, fmt.Sprint(answer.Code))
			if identifier == tagged && (r.Digest("app", "v2") == "") != (answer.Code == http.StatusAccepted) {
				t.Errorf("%s: after %d for its digest, v2 holds %q", p.Name, answer.Code, r.Digest("app", "v2"))
			}
		}
		got := strings.Join(statuses, " ") + ", child stays"
		if r.Digest("app", child) == "" {
			got = strings.Replace(got, "stays", "goes", 1)
		}
		if got != want[p.Name] {
			t.Errorf("%s: got %s, want %s", p.Name, got, want[p.Name])
		}
	}
}
