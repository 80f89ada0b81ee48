package diff_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

type files map[string]string

// version builds the directories a and b, where they exist. A name that ends in * is executable.
func version(t *testing.T, in files) *cluster.Set {
	t.Helper()
	var list []tree.File
	for name, data := range in {
		name, executable := strings.CutSuffix(name, "*")
		list = append(list, tree.File{Path: name, Data: []byte(data), Executable: executable})
	}
	all, err := tree.New(list)
	if err != nil {
		t.Fatal(err)
	}
	composed := &compose.Result{Files: all, Parser: yamldoc.NewParser(limit.Limits{})}
	for _, dir := range []string{"a", "b"} {
		if all.IsDir(dir) {
			composed.Paths = append(composed.Paths, compose.Path{Dir: dir})
		}
	}
	spec := config.Artifact{Flux: config.Flux{Name: "x", Namespace: "n"}}
	set, err := cluster.Evaluate(t.Context(), cluster.NewArtifact(spec, composed), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func compare(t *testing.T, pairs []diff.Pair) *report.Diff {
	t.Helper()
	d, err := diff.Compare(t.Context(), pairs, yamldoc.NewParser(limit.Limits{}))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func object(kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: ns}\n%s\n", kind, name, rest)
}

func follower(rest string) string {
	return "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: k, namespace: \"n\"}\n" +
		"spec: {path: ./c, sourceRef: {kind: OCIRepository, name: x}, " + rest + "}\n"
}

func TestCompare(t *testing.T) {
	one, two := object("ConfigMap", "one", ""), object("ConfigMap", "two", "")
	pod := func(list string) files {
		return files{"a/p.yaml": object("Pod", "p", "spec: {containers: ["+list+"]}")}
	}
	text := func(s string) files { return files{"a/c.yaml": object("ConfigMap", "c", `data: {a.txt: "`+s+`"}`)} }
	for name, tc := range map[string]struct {
		before, after files
		want          string
	}{
		"same":           {files{"a/1.yaml": one}, files{"a/1.yaml": one}, ""},
		"removals first": {files{"b/1.yaml": one}, files{"a/2.yaml": two}, "removed ConfigMap|ns/one in x, path b|added ConfigMap|ns/two in x, path a|+apiVersion: v1"},
		"grouped":        {files{"a/1.yaml": one, "a/2.yaml": two}, files{}, "removed ConfigMap (2)|ns/one in x, path a|ns/two in x, path a"},
		"moved": {files{"a/1.yaml": one}, files{"b/1.yaml": one},
			"moved ConfigMap|ns/one in x, path b, from path a|if another Kustomization takes it over, the old one may prune it first"},
		"items by name": {pod("{name: w, image: v1}"), pod("{name: s}, {name: w, image: v2}"),
			"changed Pod|ns/p in x, path a|@@ spec.containers[name=w].image @@|- v1|+ v2|@@ spec.containers[name=s] @@|+ name: s"},
		"order": {pod("{name: s}, {name: w}"), pod("{name: w}, {name: s}"),
			"changed Pod|ns/p in x, path a|@@ spec.containers[*].name @@|@@ -1,2 +1,2 @@|+w| s|-w"},
		"lines": {text(`x\ny\n`), text(`x\nz\n`), `changed ConfigMap|ns/c in x, path a|@@ data["a.txt"] @@|@@ -1,2 +1,2 @@| x|-y|+z`},
		"followed": {files{"a/k.yaml": follower("prune: true"), "c/1.yaml": one, "c/2.yaml": two}, files{"a/k.yaml": follower("prune: true"), "c/1.yaml": one},
			"removed ConfigMap|ns/two in x, path c (n/k)"},
		"not pruned": {files{"a/k.yaml": follower("prune: false"), "c/1.yaml": one, "c/2.yaml": two}, files{"a/k.yaml": follower("prune: false"), "c/1.yaml": one},
			"ConfigMap stays, with no owner|ns/two in x, path c (n/k)"},
		"misspelt source": {files{"a/k.yaml": follower("prune: true"), "c/1.yaml": one}, files{"a/k.yaml": strings.Replace(follower("prune: true"), "name: x", "name: z", 1), "c/1.yaml": one},
			"ConfigMap stays, with no owner|ns/one in x, path c (n/k)|changed Kustomization|n/k in x, path a|@@ spec.sourceRef.name @@|- x|+ z"},
		"one of two clusters": {
			files{"a/k.yaml": follower(""), "b/k.yaml": follower(""), "c/1.yaml": one},
			files{"a/k.yaml": follower(""), "b/k.yaml": follower("commonMetadata: {labels: {k: v}}"), "c/1.yaml": one},
			"changed Kustomization|n/k in x, path b|@@ spec.commonMetadata @@|+ labels:|+   k: v|changed ConfigMap|ns/one in x, path c (n/k) of b|@@ metadata.labels @@|+ k: v"},
		"secret keys": {files{"a/s.yaml": object("Secret", "s", "stringData: {a: x, b: x, same: x}")}, files{"a/s.yaml": object("Secret", "s", "stringData: {b: z, c: x, same: x}")},
			"changed Secret|ns/s in x, path a|@@ stringData.a @@| removed (masked)|@@ stringData.b @@| changed (masked)|@@ stringData.c @@| added (masked)"},
		"mode":   {files{"run": "x"}, files{"run*": "x"}, "changed file|run in x|the mode changes from 0644 to 0755"},
		"binary": {files{"f": "\x00"}, files{"f": "\x00\x01"}, "changed file|f in x|binary, from 1 to 2 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			d := compare(t, []diff.Pair{{Name: "x", Before: version(t, tc.before), After: version(t, tc.after)}})
			var got []string
			for _, c := range d.Changes {
				got = append(got, diff.Title(c))
				for _, s := range c.Subjects {
					got = append(got, diff.Subject(s))
				}
				got = append(append(got, c.Notes...), diff.Lines(c)...)
			}
			if delta := cmp.Diff(tc.want, strings.Join(got, "|")); delta != "" || d.Changed != (tc.want != "") {
				t.Errorf("changed is %v\n%s", d.Changed, delta)
			}
		})
	}
}

func TestSecretsAreMasked(t *testing.T) {
	secret := object("Secret", "s", "stringData: {k: x}")
	for name, in := range map[string]files{
		"stringData":   {"a/s.yaml": object("Secret", "s", "stringData: {k: VALUE}")},
		"data":         {"a/s.yaml": object("Secret", "s", "data: {k: VALUE}")},
		"comment":      {"a/s.yaml": secret + "# VALUE\n"},
		"last applied": {"a/c.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {kubectl.kubernetes.io/last-applied-configuration: VALUE}}}"},
		"nested":       {"a/h.yaml": object("HelmRelease", "h", "spec: {values: {extra: [{kind: Secret, data: {k: VALUE}}]}}")},
		"literal":      {"a/kustomization.yaml": "secretGenerator: [{name: s, literals: [k=VALUE]}]"},
		"inputs":       {"a/kustomization.yaml": "secretGenerator: [{name: s, files: [k=../in/f], envs: [e]}]", "in/f": "VALUE", "a/e": "k=VALUE"},
		"ciphertext":   {"a/c.yaml": object("ConfigMap", "c", "data: {k: 'ENC[AES256_GCM,data:VALUE]'}\nsops: {mac: VALUE}")},
		"patch file": {"a/s.yaml": secret, "a/p.yaml": "[{op: add, path: /stringData/j, value: VALUE}]",
			"a/kustomization.yaml": "{resources: [s.yaml], patches: [{path: p.yaml, target: {kind: Secret}}]}"},
		"flux patch": {"a/k.yaml": follower("patches: [{target: {kind: Secret}, patch: '{data: {k: VALUE}}'}]")},
		"variable":   {"a/k.yaml": follower("postBuild: {substitute: {v: VALUE}}"), "c/s.yaml": object("Secret", "s", "stringData: {k: 'x-${v}'}")},
		"copied":     {"a/s.yaml": object("Secret", "s", "stringData: {k: VALUE}") + "---\n" + object("ConfigMap", "c", "data: {k: VALUE}")},
		"dotenv":     {"docs/.env.local": "K=VALUE"},
		"unparsable": {"a/s.yaml": "kind: Secret\ndata: {k: VALUE"},
	} {
		fill := func(value string, broken bool) *cluster.Set {
			out := files{}
			for file, data := range in {
				out[file] = strings.ReplaceAll(data, "VALUE", value)
			}
			v := version(t, out)
			for _, o := range v.Owners {
				if broken {
					o.State, o.Objects = cluster.Failed, nil
				}
			}
			return v
		}
		for _, broken := range []bool{false, true} {
			before, after := fill("SENTINELold0", broken), fill("SENTINELnew0", broken)
			for _, pair := range []diff.Pair{{Before: before, After: after}, {After: after}, {Before: before}} {
				rep := &report.Report{Diff: compare(t, []diff.Pair{pair})}
				data, err := json.Marshal(rep)
				out := string(data) + diff.Markdown(rep, diff.CommentLimit)
				if err != nil || !rep.Diff.Changed || strings.Contains(out, "SENTINEL") || strings.Contains(out, base64.StdEncoding.EncodeToString([]byte("SENTIN"))) {
					t.Errorf("%s, broken %v: %v\n%s", name, broken, err, data)
				}
			}
		}
	}
}

func TestMarkdownFitsAndQuotes(t *testing.T) {
	const awkward = "`` | </details>\r\n```\n@team"
	rep := &report.Report{Diff: &report.Diff{Changed: true}}
	for i := range 2000 {
		name := fmt.Sprint(awkward, i)
		rep.Findings = append(rep.Findings, report.Warningf("rule", report.Place{File: name}, "%s", name))
		rep.Diff.Artifacts = append(rep.Diff.Artifacts, report.ArtifactDiff{Name: name, Changed: true})
		rep.Diff.Changes = append(rep.Diff.Changes, report.Change{Action: report.ActionChanged, Kind: name, Diff: " ```\n+@team\n", Subjects: []report.Subject{{Path: name}}})
	}
	for _, limit := range []int{1000, 5000, diff.CommentLimit} {
		if out := diff.Markdown(rep, limit); len(out) >= limit || !strings.Contains(out, "**Cut to fit:**") {
			t.Errorf("limit %d: %d bytes\n%.2000s", limit, len(out), out)
		}
	}
	rep.Findings, rep.Diff.Artifacts, rep.Diff.Changes = rep.Findings[:1], rep.Diff.Artifacts[:2], rep.Diff.Changes[:1]
	rep.Artifacts = []*report.Artifact{{Name: "x", Effects: []report.Effect{{Effect: report.EffectDelete, Object: awkward, Reason: "why"}}}}
	out := diff.Markdown(rep, diff.CommentLimit)
	for _, want := range []string{
		"\n| ```` `` ¦ </details>\\r\\n```\\n@team0 ```` | none | none |\n",
		"\n- **deleted**: ```` `` | </details>\\r\\n```\\n@team ```` in `x`: `why`\n",
		"\n#### ```` changed `` | </details>\\r\\n```\\n@team0 ````\n",
		"\n````diff\n ```\n+@team\n````\n",
	} {
		if !strings.Contains(out, want) || strings.Contains(out, "Cut") {
			t.Errorf("want %q and no cut in\n%s", want, out)
		}
	}
}
