package ci

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/ci/citest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

func post(t *testing.T, platform, url, token string, c Comment) []report.Finding {
	t.Helper()
	event := filepath.Join(t.TempDir(), "event.json")
	if err := os.WriteFile(event, []byte(`{"pull_request":{"number":7}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"GITHUB_EVENT_PATH": event, "GITHUB_API_URL": url, "GITHUB_REPOSITORY": "Acme/deploy", "GITHUB_TOKEN": token}
	if platform == "gitlab" {
		env = map[string]string{
			"CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_PROJECT_ID": "42", "CI_API_V4_URL": url + "/api/v4", "GITLAB_TOKEN": token,
		}
	}
	return Forge{Getenv: func(name string) string { return env[name] }, Retry: transport.Retry{Backoff: time.Millisecond}}.Post(t.Context(), c)
}

func bodies(f *citest.Forge) string {
	var all []string
	for _, n := range f.Notes() {
		_, body, _ := strings.Cut(n.Body, "\n")
		all = append(all, body)
	}
	return strings.Join(all, " ")
}

func TestEachKeyAndAuthorKeepsOneComment(t *testing.T) {
	for _, platform := range []string{"github", "gitlab"} {
		forge := citest.Start(t)
		for _, step := range []struct {
			token, key, body string
			updateOnly       bool
			unsaved, saved   int
			want             string
		}{
			{token: citest.JobToken, key: "a", body: "same", updateOnly: true},
			{token: citest.PersonToken, key: "a", body: "p1", want: "p1"},
			{token: citest.AppToken, key: "a", body: "b1", want: "p1 b1"},
			{token: citest.JobToken, key: "a", body: "a1", saved: 1, want: "p1 b1 a1"},
			{token: citest.JobToken, key: "b", body: "c1", unsaved: 2, want: "p1 b1 a1 c1"},
			{token: citest.JobToken, key: "a", body: "a2", want: "p1 b1 a2 c1"},
			{token: citest.AppToken, key: "a", body: "b2", want: "p1 b2 a2 c1"},
			{token: citest.PersonToken, key: "a", body: "p2", want: "p2 b2 a2 c1"},
			{token: citest.JobToken, key: "b", body: "same", updateOnly: true, want: "p2 b2 a2 same"},
		} {
			forge.FailPosts(step.unsaved, step.saved)
			warnings := post(t, platform, forge.URL, step.token, Comment{Key: []string{step.key}, Body: step.body, UpdateOnly: step.updateOnly})
			if got := bodies(forge); got != step.want || len(warnings) > 0 {
				t.Fatalf("%s, %+v: comments are %q, with %v", platform, step, got, warnings)
			}
		}
	}
}

func TestFailuresAreWarningsWithoutTheToken(t *testing.T) {
	for _, platform := range []string{"github", "gitlab"} {
		for token, want := range map[string]string{"": "token", "wrong-t0ken": "401", citest.ReadOnlyToken: "403", citest.JobToken: "502"} {
			forge := citest.Start(t)
			forge.FailPosts(maxPosts, 0)
			got := post(t, platform, forge.URL, token, Comment{Body: "x"})
			if len(got) != 1 || report.HasErrors(got) || !strings.Contains(strings.ToLower(got[0].Message), want) ||
				strings.Contains(got[0].String(), "t0ken") {
				t.Errorf("%s with %q: %v", platform, token, got)
			}
		}
	}
}

func TestTheTokenFollowsNoRedirect(t *testing.T) {
	forge := citest.Start(t)
	redirect := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, forge.URL+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	}))
	defer redirect.Close()
	if got := post(t, "gitlab", redirect.URL, citest.JobToken, Comment{Body: "x"}); len(got) != 1 || len(forge.Notes()) > 0 {
		t.Errorf("warnings %v, comments %v", got, forge.Notes())
	}
}
