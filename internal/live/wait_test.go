package live

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

func connect(t *testing.T, server *httptest.Server) *Client {
	t.Helper()
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "kubeconfig")
	config := fmt.Sprintf("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}",
		server.URL)
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Connect(Access{Kubeconfig: file, Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// serve lists objects and counts the lists. Its watches show no change, and it takes no patch.
func serve(lists *atomic.Int32, objects ...*object) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method != http.MethodGet:
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Query().Has("watch"):
			<-r.Context().Done()
		default:
			lists.Add(1)
			items := []string{}
			for _, o := range objects {
				if data, _ := json.Marshal(o); resources[o.Kind].name == path.Base(r.URL.Path) {
					items = append(items, strings.Replace(string(data), `"Kind"`, `"kind"`, 1))
				}
			}
			_, _ = fmt.Fprintf(w, `{"kind": "List", "items": [%s]}`, strings.Join(items, ","))
		}
	}))
}

func TestRequestsDoNotGrowWithTheArtifacts(t *testing.T) {
	var goals []*Goal
	var objects []*object
	for i := range 300 {
		name := fmt.Sprint("app", i)
		goals, objects = append(goals, goal(name, Selected)), append(objects, source(name, newRev), kustomization(name, name, newRev))
	}
	var lists atomic.Int32
	var lines []string
	got, err := connect(t, serve(&lists, objects...)).
		Wait(t.Context(), goals, Options{Log: func(line string) { lines = append(lines, line) }})
	if err != nil || len(got.Findings) > 0 || lists.Load() != 3 || strings.Join(lines, "\n") != "600 of 600 objects are ready" {
		t.Errorf("%d lists, error %v, findings %v, progress %q", lists.Load(), err, got.Findings, lines)
	}
}

func TestAWaitThatIsCutShortSaysWhatIsPending(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hostile := kustomization("shop", "shop", oldRev, fails("DependencyNotReady", "db\n::error::\x1b[2Jnot ready"))
	got, err := connect(t, serve(new(atomic.Int32), source("shop", newRev), hostile)).
		Wait(ctx, []*Goal{goal("shop", Named)}, Options{Log: func(string) { cancel() }})
	if err == nil || len(got.Pending) != 1 || got.Pending[0].Message != "Kustomization/ns/shop is pending: db ::error:: [2Jnot ready" {
		t.Errorf("error %v, pending %q", err, got.Pending)
	}
}

func TestClustersThatCannotBeRead(t *testing.T) {
	for status, want := range map[int]struct {
		rule report.Rule
		text string
	}{
		0:                              {report.RuleRemote, "cannot read the cluster"},
		http.StatusUnauthorized:        {report.RuleRemote, "does not accept the credentials"},
		http.StatusForbidden:           {report.RuleRemote, "denies listing OCIRepository objects in default"},
		http.StatusInternalServerError: {report.RuleRemote, "cannot read the cluster"},
		http.StatusNotFound:            {report.RuleRollout, "does not serve Flux's " + flux.KindOCIRepository},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		c := connect(t, server)
		if status == 0 {
			server.Close()
		}
		_, err := c.Wait(t.Context(), []*Goal{goal("shop", Named)}, Options{})
		if got := report.Findings(err); len(got) != 1 || got[0].Rule != want.rule || !strings.Contains(got[0].Message, want.text) {
			t.Errorf("status %d gives %v, want %v", status, got, want)
		}
	}
}
