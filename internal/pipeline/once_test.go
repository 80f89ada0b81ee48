package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// tally counts the work of one run.
type tally struct {
	mu sync.Mutex
	// parses is keyed by text, and evaluations by what versionOf returns.
	parses, evaluations map[string]int
}

func countWork(req *Request) *tally {
	c := &tally{parses: map[string]int{}, evaluations: map[string]int{}}
	count := func(in map[string]int, key string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		in[key]++
	}
	req.Parser = yamldoc.NewParser(limit.Limits{})
	req.Parser.Observe = func(data []byte) { count(c.parses, string(data)) }
	req.Evaluating = func(a *cluster.Artifact) { count(c.evaluations, versionOf(a)) }
	return c
}

// versionOf names a version of an artifact of fleetFiles by its ConfigMap.
func versionOf(a *cluster.Artifact) string {
	f, _ := a.Content.Files.File("base/version.yaml")
	_, rest, _ := strings.Cut(string(f.Data), "name: ")
	name, _, _ := strings.Cut(rest, ",")
	return name
}

// fleetFiles has two roots, east and west. The Flux Kustomizations of each lead to overlays of one base.
// Apart from those and the version, the roots have the same texts.
func fleetFiles(version string) map[string]string {
	files := map[string]string{}
	for _, root := range []string{"east", "west"} {
		files[root+"/base/kustomization.yaml"] = "resources: [version.yaml, shared.yaml]\n"
		files[root+"/base/version.yaml"] = configMapText(root + "-" + version)
		files[root+"/base/shared.yaml"] = configMapText("shared")
		for _, app := range []string{"a", "b"} {
			files[root+"/apps/"+app+"/kustomization.yaml"] = "{namePrefix: " + app + "-, resources: [../../base]}\n"
			files[root+"/cluster/"+app+".yaml"] = fmt.Sprintf("{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, "+
				"metadata: {name: %s, namespace: flux-system}, "+
				"spec: {path: ./apps/%[1]s, prune: true, interval: 1m, sourceRef: {kind: OCIRepository, name: %s}}}\n", app, root)
		}
	}
	return files
}

func TestEachTextIsParsedAndEachVersionEvaluatedOnce(t *testing.T) {
	tags := Publishing{Tags: []string{"latest", "staging", "production"}}
	for name, c := range map[string]struct {
		run func(Request) *report.Report
		// versions are those that the command has to evaluate.
		versions []string
	}{
		"push":    {func(req Request) *report.Report { return Push(t.Context(), req, tags, "") }, []string{"1", "2", "4"}},
		"diff":    {func(req Request) *report.Report { return Diff(t.Context(), req, "") }, []string{"2", "4"}},
		"promote": {func(req Request) *report.Report { return Promote(t.Context(), req, Origin{Tag: "next"}, tags) }, []string{"1", "2", "3"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "{name: east, url: 'REG/east', paths: [cluster], include: [{fromPath: east}]},"+
				"{name: west, url: 'REG/west', paths: [cluster], include: [{fromPath: west}]}")
			for version, held := range map[string][]string{"1": {"production"}, "2": {"latest", "staging"}, "3": {"next"}} {
				s.passed(Push(t.Context(), s.request(fleetFiles(version)), Publishing{Tags: held}, ""))
			}
			req := s.request(fleetFiles("4"))
			work := countWork(&req)
			s.passed(c.run(req))

			wantParses, wantEvaluations := map[string]int{}, map[string]int{}
			for _, version := range c.versions {
				wantEvaluations["east-"+version], wantEvaluations["west-"+version] = 1, 1
				for _, text := range fleetFiles(version) {
					wantParses[text] = 1
				}
			}
			if !maps.Equal(work.evaluations, wantEvaluations) {
				t.Errorf("evaluations: got %v, want %v", work.evaluations, wantEvaluations)
			}
			for _, text := range slices.Sorted(maps.Keys(wantParses)) {
				if work.parses[text] != 1 {
					t.Errorf("parsed %d times: %s", work.parses[text], text)
				}
			}
			downloads := map[string]int{}
			for _, r := range s.Requests() {
				if r.Method == "GET" && strings.Contains(r.Path, "/blobs/") {
					downloads[r.Path]++
				}
			}
			if len(downloads) == 0 || slices.Max(slices.Collect(maps.Values(downloads))) > 1 {
				t.Errorf("want each layer downloaded once, got %v", downloads)
			}
		})
	}
}
