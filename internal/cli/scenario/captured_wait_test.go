package scenario

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// expectAwaited waits for captured artifacts, by their report and by their tag, in a stand-in for a cluster that has applied them.
func (c *capture) expectAwaited(want []capturedArtifact, reportFile, tag string) {
	items := map[string][]string{}
	for _, a := range want {
		add := func(resource, kind, spec, status string) {
			items[resource] = append(items[resource], fmt.Sprintf(`{"kind": %q, "metadata": {"name": %q, "namespace": "flux-system"},
				"spec": {%s}, "status": {"conditions": [{"type": "Ready", "status": "True"}], %s}}`, kind, a.Name, spec, status))
		}
		add("ocirepositories", "OCIRepository", fmt.Sprintf(`"url": "oci://%s", "ref": {"tag": %q}`, a.Repository, tag),
			fmt.Sprintf(`"artifact": {"revision": "%s@%s"}`, tag, a.Digest))
		add("kustomizations", "Kustomization", fmt.Sprintf(`"sourceRef": {"kind": "OCIRepository", "name": %q}`, a.Name),
			fmt.Sprintf(`"lastAppliedRevision": "%s@%s"`, tag, a.Digest))
	}
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"kind": "List", "items": [%s]}`, strings.Join(items[path.Base(r.URL.Path)], ","))
	}))
	defer cluster.Close()
	const config = "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}"
	kubeconfig := filepath.Join(c.t.TempDir(), "kubeconfig")
	c.check(os.WriteFile(kubeconfig, fmt.Appendf(nil, config, cluster.URL), 0o600))

	for _, from := range [][]string{nil, {"--from", reportFile}} {
		got := c.run(append([]string{"wait", "--tag", tag, "--kubeconfig", kubeconfig, "--timeout", "1m"}, from...)...)
		if len(got) != len(want) {
			c.t.Fatalf("wait %s gives %+v", from, got)
		}
		for i, a := range got {
			if a.Status != "ready" || a.Digest != want[i].Digest {
				c.t.Errorf("wait %s gives %+v, want %s ready", from, a, want[i].Digest)
			}
		}
	}
}
