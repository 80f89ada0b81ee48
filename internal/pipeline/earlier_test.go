package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// estate is a root that pins infra and the apps a, b and c, with some edits by their names.
type estate map[string]bool

// harmless has the edits that fail no check. faults has the others, each with the rule that must find it.
var (
	harmless = []string{
		"replicas", "patch", "env", "base", "spec patch", "spec image", "move", "config line", "kubernetes", "program", "nesting", "names",
	}
	faults = map[string]report.Rule{
		"port": report.RuleInvalid, "variable": report.RuleInvalid, "vars": report.RuleInvalid, "CRD": report.RuleInvalid,
		"given CRD": report.RuleInvalid, "share": report.RuleSharedObject, "cycle": report.RuleDeadlock, "dependency": report.RuleReference,
		"namespace": report.RuleDelete, "most": report.RuleDelete, "selector": report.RuleImmutable, "secret": report.RulePlainSecret,
		"limit": report.RuleLimit,
	}
)

func (e estate) pick(edit, without, with string) string {
	if e[edit] {
		return with
	}
	return without
}

func crdText(kind, maximum string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: %[2]s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: %[3]s}}}}}]}}
`, strings.ToLower(kind), kind, maximum)
}

const estatePassword = "correct-horse"

func (e estate) files() map[string]string {
	files := map[string]string{
		"infra/crd.yaml":          crdText("Widget", e.pick("CRD", "9", "1")),
		"given.yaml":              crdText("Gadget", e.pick("given CRD", "9", "1")),
		"base/kustomization.yaml": "resources: [web.yaml]\n",
		"base/web.yaml": fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: %s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: web, image: "web:%s"}]}}}}`, e.pick("selector", "web", "other"), e.pick("base", "1", "2")),
		"a/own.yaml": fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: web, labels: {tier: "${TIER}", zone: "${ZONE}"}}, spec: {ports: [{port: %s}]}}`,
			e.pick("port", "80", "0")),
		"b/own.yaml": "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, size: 5}\n---\n" +
			"{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}, size: 5}\n",
		"c/own.yaml": configMapText("c"),
	}
	if !e["namespace"] {
		files["infra/namespace.yaml"] = "{apiVersion: v1, kind: Namespace, metadata: {name: apps}}"
	}
	for i := 0; i < 40 && !e["most"]; i++ {
		files["c/own.yaml"] += "---\n" + configMapText("c"+strconv.Itoa(i))
	}
	if e["secret"] {
		files["c/own.yaml"] += "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + estatePassword + "}}\n"
	}
	for _, app := range []string{"a", "b", "c"} {
		files[app+"/kustomization.yaml"] = "{namespace: apps, resources: [own.yaml, web, extra.yaml]}"
		files[app+"/web/kustomization.yaml"] = "{namePrefix: " + app + "-, resources: [../../base], patches: [{path: patch.yaml}],\n" +
			"  configMapGenerator: [{name: env, envs: [env]}]}"
		files[app+"/web/patch.yaml"] = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1}}"
		files[app+"/web/env"], files[app+"/extra.yaml"] = "LEVEL=quiet\n", configMapText("extra-"+app)
	}
	files["a/web/patch.yaml"] = strings.Replace(files["a/web/patch.yaml"], "1}", e.pick("replicas", "1}", "2}"), 1)
	files["b/web/patch.yaml"] = strings.Replace(files["b/web/patch.yaml"], "replicas", e.pick("patch", "replicas", "minReadySeconds"), 1)
	files["b/web/env"] = e.pick("env", "LEVEL=quiet\n", "LEVEL=loud\n")
	files[e.pick("move", "a", "b")+"/extra.yaml"] += "---\n" + configMapText("moving")
	if e["share"] {
		files["c/extra.yaml"] += "---\n" + configMapText("extra-a")
	}
	return files
}

func (e estate) config(host string) string {
	app := func(name, spec, check string) string {
		return fmt.Sprintf("- {name: %s, url: 'oci://%s/%[1]s', include: [{overlay: %[1]s}], paths: [{path: %[1]s, spec: {%[3]s}}], check: {%[4]s}}\n",
			name, host, spec, check)
	}
	const patch = `patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'}]`
	return e.pick("config line", "", "\n") + "version: 2\nartifacts:\n" +
		app("a", "postBuild: {substitute: {TIER: "+e.pick("variable", "web", "no label")+"}, substituteFrom: [{kind: Secret, name: s, optional: true}]}, "+
			"dependsOn: [{name: "+e.pick("dependency", "b", "absent")+"}]", "vars: {ZONE: "+e.pick("vars", "east", "no label")+"}") +
		app("b", e.pick("cycle", "", "dependsOn: [{name: a}], ")+e.pick("spec patch", "", patch), "given: [given.yaml]") +
		app("c", e.pick("spec image", "", "images: [{name: web, newTag: '3'}]"), "") +
		fmt.Sprintf("- {name: infra, url: 'oci://%[1]s/infra', include: [{fromPath: infra}]}\n"+
			"- {name: root, url: 'oci://%[1]s/root', paths: [.], include: [{sync: ['*']}]}\n", host)
}

// request is for a fresh checkout, and has the cache in dir.
func (e estate) request(s site, dir string) Request {
	files := e.files()
	files["fluxpack.yaml"] = e.config(s.Host)
	req := s.request(files)
	req.Stamp.Epoch, req.Remotes.Cache, req.Checks.Program = true, cache.New(dir), e.pick("program", "v1", "v2")
	if e["kubernetes"] {
		req.Checks.Kubernetes = 33
	}
	if e["nesting"] {
		req.Remotes.Limits = req.Remotes.Limits.With(limit.Nesting, 50)
	}
	if e["limit"] {
		req.Remotes.Limits = req.Remotes.Limits.With(limit.Nesting, 6)
	}
	if e["names"] {
		req.Names = []string{"root"}
	}
	if e["skip"] {
		req.Checks.Skip = []config.Skip{{Rule: report.RulePlainSecret}, {Rule: report.RuleInvalid}}
	}
	return req
}

// TestWarmAndColdRunsAgree takes turns between a harmless edit, which is pushed, and a fault, which is mended again.
func TestWarmAndColdRunsAgree(t *testing.T) {
	s, warm, e, random := newSite(t, ""), t.TempDir(), estate{}, rand.New(rand.NewPCG(17, 1))
	diff := func(req Request) *report.Report { return Diff(t.Context(), req, "") }
	push := func(req Request) *report.Report { return Push(t.Context(), req, Publishing{DryRun: true}, "") }
	either := func() func(Request) *report.Report { return []func(Request) *report.Report{diff, push}[random.IntN(2)] }
	compare := func(command func(Request) *report.Report) (rep *report.Report) {
		var texts [2]string
		for i, dir := range []string{t.TempDir(), warm} {
			req := e.request(s, dir)
			rep = command(req)
			data, err := json.MarshalIndent(rep, "", " ")
			texts[i] = fmt.Sprint(rep.Failed(), err, strings.ReplaceAll(string(data), req.Config.Dir, ""))
		}
		if differences := cmp.Diff(texts[0], texts[1]); differences != "" {
			t.Fatalf("with %v, cold against warm:\n%s", e, differences)
		}
		return rep
	}
	shuffled := func(names []string) []string {
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		return names
	}
	edits := shuffled(slices.Clone(harmless))
	for i, fault := range shuffled(slices.Sorted(maps.Keys(faults))) {
		s.passed(Push(t.Context(), e.request(s, warm), Publishing{Leave: guard.Leave{AllowDelete: true}}, ""))
		e[fault] = true
		if found := compare(push).Findings; !slices.ContainsFunc(found, func(f report.Finding) bool { return f.Rule == faults[fault] }) {
			t.Errorf("with %v, no finding is of the rule %s: %v", e, faults[fault], found)
		}
		e["skip"] = random.IntN(3) == 0
		compare(diff)
		delete(e, fault)
		delete(e, "skip")
		edit := edits[i%len(edits)]
		e[edit] = !e[edit]
		compare(either())
	}
}

// redone checks the estate, and names the artifacts that had a path built, or an object validated, in spite of the cache.
func (e estate) redone(s site, dir string) (built, validated []string) {
	ctx := s.t.Context()
	r := start(e.request(s, dir))
	selected, err := r.selectArtifacts(ctx, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	asm := r.startAssembly(ctx, selected)
	for _, level := range asm.levels {
		r.assembleLevel(ctx, asm, level)
	}
	work, fleet := r.newFleetWork(), cluster.NewFleet(r.evaluateFleet(ctx))
	check.Fleet(fleet, check.Options{Create: work.create})
	for _, o := range fleet.Owners {
		if len(o.Build.Packed()) > 0 {
			built = append(built, o.Artifact.Config.Name)
		}
		for range work.accepted[o] {
			validated = append(validated, o.Artifact.Config.Name)
		}
	}
	slices.Sort(built)
	slices.Sort(validated)
	return built, validated
}

func TestOneChangeRedoesOneOwner(t *testing.T) {
	s, dir := newSite(t, ""), t.TempDir()
	s.passed(Check(t.Context(), estate{}.request(s, dir)))
	// Of the root's objects, only the source that pins a has changed. All five of a's are validated again.
	built, validated := estate{"replicas": true}.redone(s, dir)
	if got := fmt.Sprint(built, validated); got != "[a root] [a a a a a root]" {
		t.Errorf("built and validated %s", got)
	}
	if built, _ = (estate{"program": true}).redone(s, dir); len(built) != 5 {
		t.Errorf("another program built only %v", built)
	}
}

func TestNothingIsKeptOfAnArtifactWithASecret(t *testing.T) {
	s, dir, e := newSite(t, ""), t.TempDir(), estate{"secret": true, "skip": true}
	s.passed(Check(t.Context(), e.request(s, dir)))
	if built, validated := e.redone(s, dir); !slices.Equal(built, []string{"c"}) || !slices.Equal(slices.Compact(validated), built) {
		t.Errorf("built %v and validated %v", built, validated)
	}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(estatePassword)) {
			t.Errorf("%s has the password", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A finding of the rules over whole clusters has the published versions checked too, to tell whether it is new.
func TestDiffReadsTheTagOfAnUnchangedArtifactOnce(t *testing.T) {
	s, dir := newSite(t, ""), t.TempDir()
	published := estate{"namespace": true}
	s.passed(Push(t.Context(), published.request(s, dir), Publishing{}, ""))

	rep := s.passed(Diff(t.Context(), estate{"namespace": true, "replicas": true}.request(s, dir), ""))
	isOld := func(f report.Finding) bool { return f.Rule == report.RuleReference && f.IsOld() }
	if !slices.ContainsFunc(rep.Findings, isOld) {
		t.Errorf("the missing namespace is no old finding: %v", rep.Findings)
	}
	reads := slices.DeleteFunc(s.Requests(), func(r registrytest.Request) bool { return !strings.HasPrefix(r.Path, "/v2/infra/") })
	if len(reads) != 1 {
		t.Errorf("the requests for infra are %v", reads)
	}
}
