package pipeline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// trial is all that a verdict depends on.
type trial struct {
	program, config string
	file            tree.File
	hidden          map[string]ignore.Rule
	keys            *sops.Keys
}

const trialConfig = `version: 1
artifacts:
  - name: a
    tags: [one]
    include: [{fromPath: .}]
    paths: [{path: ., spec: {postBuild: {substitute: {NAME: a}, substituteFrom: [{kind: Secret, name: s}]}}}]
`

func TestVerdictIsReusedOnlyForTheSameInput(t *testing.T) {
	const encrypted = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: " +
		"'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]'}\n" +
		"sops: {mac: 'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]', version: 3.9.0}\n"
	first := trial{
		program: "v1", config: trialConfig,
		file: tree.File{Path: "a.yaml", Origin: tree.Origin{Path: "a.yaml"},
			Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: '${NAME}${UNSET}'}}")},
	}
	for name, tt := range map[string]struct {
		change func(*trial)
		reused bool
	}{
		"nothing":           {func(*trial) {}, true},
		"a tag":             {func(x *trial) { x.config = strings.Replace(x.config, "one", "two", 1) }, true},
		"an idle key":       {func(x *trial) { x.keys = &sops.Keys{} }, true},
		"the program":       {func(x *trial) { x.program = "v2" }, false},
		"a variable":        {func(x *trial) { x.config = strings.Replace(x.config, "NAME: a", "NAME: b", 1) }, false},
		"the config's line": {func(x *trial) { x.config = "\n" + x.config }, false},
		"a byte":            {func(x *trial) { x.file.Data = append([]byte(" "), x.file.Data...) }, false},
		"a path":            {func(x *trial) { x.file.Path = "b.yaml" }, false},
		"an origin":         {func(x *trial) { x.file.Origin.Source = "base" }, false},
		"a hidden file":     {func(x *trial) { x.hidden = map[string]ignore.Rule{"b.yaml": {Pattern: "b*"}} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			store := cache.New(t.TempDir())
			cold, _ := first.judge(t, store)
			second := first
			tt.change(&second)
			warm, reused := second.judge(t, store)
			if reused != tt.reused {
				t.Errorf("reused: %v, want %v", reused, tt.reused)
			}
			if diff := cmp.Diff(cold, warm); reused && diff != "" || len(cold.Findings) != 1 {
				t.Errorf("the first verdict is %+v, and the second differs by:\n%s", cold, diff)
			}
		})
	}

	for name, change := range map[string]func(*trial){
		"an error": func(x *trial) {
			x.file.Data = []byte("{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: b}}")
		},
		"an unknown program": func(x *trial) { x.program = "" },
	} {
		t.Run(name, func(t *testing.T) {
			store, x := cache.New(t.TempDir()), first
			change(&x)
			x.judge(t, store)
			if usage, err := store.Usage(); err != nil || usage.Entries != 0 {
				t.Errorf("the cache has %+v, %v", usage, err)
			}
		})
	}

	t.Run("ciphertext and a key", func(t *testing.T) {
		files, _ := tree.New([]tree.File{{Path: "a.yaml", Data: []byte(encrypted)}})
		key := func(keys *sops.Keys) string {
			return verdictKey("v1", config.Artifact{}, &compose.Result{Files: files, Parser: yamldoc.NewParser(limit.Limits{})}, keys)
		}
		if key(nil) == "" || key(&sops.Keys{}) != "" {
			t.Errorf("the keys are %q without an age key and %q with one", key(nil), key(&sops.Keys{}))
		}
	})

	t.Run("a cache that cannot be written", func(t *testing.T) {
		store := cache.New(filepath.Join(os.DevNull, "cache"))
		if v, _ := first.judge(t, store); report.HasErrors(v.Findings) || len(store.Warnings()) > 0 {
			t.Errorf("got %v and %v", v.Findings, store.Warnings())
		}
	})
}

func (x trial) judge(t *testing.T, store *cache.Cache) (v verdict, reused bool) {
	t.Helper()
	file := filepath.Join(t.TempDir(), config.DefaultFile)
	if err := os.WriteFile(file, []byte(x.config), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(file, os.LookupEnv, limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	files, err := tree.New([]tree.File{x.file})
	if err != nil {
		t.Fatal(err)
	}
	spec := cfg.Artifacts[0].Artifact
	fetched := &fetchedArtifact{selectedArtifact: selectedArtifact{candidate: candidate{spec: spec}}}
	a := &composedArtifact{
		preparedArtifact: &preparedArtifact{fetchedArtifact: fetched},
		content: &compose.Result{
			Parser: yamldoc.NewParser(limit.Limits{}), Files: files, Hidden: x.hidden, Paths: []compose.Path{{Dir: ".", Declared: &spec.Paths[0]}},
		},
	}
	a.consumed = cluster.NewArtifact(checkedSpec(spec), a.content)
	r := &run{Request: Request{Checks: Checks{Program: x.program}}}
	r.Remotes.Cache = store
	reused = true
	evaluation := func() (*cluster.Set, error) {
		reused = false
		return cluster.Evaluate(t.Context(), a.consumed, cluster.Options{})
	}
	v, err = r.judge(t.Context(), &checkedArtifact{
		composedArtifact: a, key: verdictKey(x.program, a.consumed.Config, a.content, x.keys), evaluation: evaluation,
	}, x.keys)
	if err != nil {
		t.Fatal(err)
	}
	return v, reused
}

func TestCachedVerdictKeepsTheFormerRule(t *testing.T) {
	f := report.Warningf(report.RuleCiphertext, report.Place{File: "secret.yaml", Line: 3}, "it stays encrypted").Fix("decrypt it")
	f.Formerly = report.RuleSOPSDecryption
	c := cache.New(t.TempDir())
	t.Cleanup(func() { _ = c.Close() })
	cache.Offer(c, "key", verdict{Findings: []report.Finding{f}})
	if got, _ := cache.Recall[verdict](c, "key"); len(got.Findings) != 1 || got.Findings[0] != f {
		t.Errorf("recalled %#v, want %#v", got.Findings, f)
	}
}
