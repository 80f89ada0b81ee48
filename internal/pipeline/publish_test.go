package pipeline

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
)

// site is a registry, and the artifacts of a config in which REG stands for it.
type site struct {
	*registrytest.Registry
	t         *testing.T
	artifacts string
}

func newSite(t *testing.T, artifacts string) site { return site{registrytest.Start(t), t, artifacts} }

// request is for a fresh checkout of files. It empties the registry's log.
func (s site) request(files map[string]string, names ...string) Request {
	s.t.Helper()
	dir := s.t.TempDir()
	write := func(name, text string) {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			s.t.Fatal(err)
		}
	}
	write("fluxpack.yaml", "{version: 1, artifacts: ["+strings.ReplaceAll(s.artifacts, "REG", "oci://"+s.Host)+"]}")
	for name, text := range files {
		write(name, text)
	}
	cfg, err := config.Load(filepath.Join(dir, "fluxpack.yaml"), os.LookupEnv, limit.Limits{})
	if err != nil {
		s.t.Fatal(err)
	}
	s.Reset()
	return Request{Config: cfg, Names: names, Progress: quietProgress{}, Remotes: source.Options{
		Registry: registry.New(registry.Options{}), Dir: dir, Getenv: func(string) string { return "" },
	}}
}

func (s site) passed(rep *report.Report) *report.Report {
	s.t.Helper()
	if rep.Failed() {
		s.t.Fatal(rep.Findings)
	}
	return rep
}

func (s site) refused(rep *report.Report, text string) {
	s.t.Helper()
	if !rep.Failed() || !strings.Contains(fmt.Sprint(rep.Findings), text) || s.Writes() > 0 {
		s.t.Errorf("%d writes and the findings %v; want a refusal with %q", s.Writes(), rep.Findings, text)
	}
}

func configMapText(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: apps}}\n"
}

// appFiles has a ConfigMap for each letter, at each of layouts with the letter for its @.
func appFiles(letters string, layouts ...string) map[string]string {
	files := map[string]string{}
	for app := range strings.SplitSeq(letters, "") {
		for i, layout := range layouts {
			name := strings.ReplaceAll(layout, "@", app)
			if files[name] = configMapText(app + strings.Repeat("x", i)); filepath.Base(name) == "kustomization.yaml" {
				files[name] = "resources: [cm.yaml]"
			}
		}
	}
	return files
}

func tarOf(files map[string]string) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for name, text := range files {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))})
		_, _ = w.Write([]byte(text))
	}
	_ = w.Close()
	return data.Bytes()
}

// foreignLayer is what another tool would make of files.
func foreignLayer(files map[string]string) registrytest.Layer {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, _ = w.Write(tarOf(files))
	_ = w.Close()
	return registrytest.Layer{MediaType: registrytest.FluxContent, Data: data.Bytes()}
}

func TestDeleteGuardCountsTheAppsOfAnotherToolsArtifact(t *testing.T) {
	const all = "abcdefghijkl"
	plain := []string{"@.yaml"}
	for name, c := range map[string]struct {
		include      string
		held, source []string
	}{
		"split before":       {"split: true", []string{"@/@.yaml"}, plain},
		"split by a script":  {"split: true", []string{"@/manifest.yaml"}, plain},
		"not split":          {"split: true", plain, plain},
		"not split, nested":  {"split: true", []string{"team/@.yaml"}, []string{"team/@.yaml"}},
		"below a toPath":     {"split: true, toPath: apps", []string{"apps/@.yaml"}, plain},
		"own names":          {"split: {from: '{app}-m.yaml', to: '{app}/m.yaml'}", []string{"@-m.yaml"}, []string{"@-m.yaml"}},
		"own names, applied": {"split: {from: '{app}-m.yaml', to: '{app}/m.yaml'}", []string{"@/m.yaml", "@/more.yaml"}, []string{"@-m.yaml"}},
		"kustomizations":     {"split: true", []string{"@/cm.yaml", "@/kustomization.yaml"}, plain},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "{name: apps, url: 'REG/apps', include: [{fromPath: ., "+c.include+"}], check: {allowDelete: [ConfigMap/apps/*x]}}")
			s.Publish("apps", "latest", nil, foreignLayer(appFiles(all, c.held...)))
			dryRun := func(letters string) *report.Report {
				return Push(t.Context(), s.request(appFiles(letters, c.source...)), Publishing{DryRun: true}, "")
			}
			for letters, want := range map[string]int{all: 0, all[1:]: 1} {
				if got := s.passed(dryRun(letters)).Artifacts[0].Deleted; len(got) != want {
					t.Errorf("with the apps %s, %v vanish", letters, got)
				}
			}
			s.refused(dryRun(all[6:]), "loses 6 of its 12 paths")
		})
	}
}

func TestDiffFindsTheAppsOfAnotherToolsArtifact(t *testing.T) {
	s := newSite(t, "{name: apps, url: 'REG/apps', include: [{fromPath: ., split: true}]}")
	for layout, want := range map[string]report.Counts{"@/@.yaml": {Removed: 1}, "@.yaml": {Removed: 1, Moved: 2}} {
		s.Publish("apps", "latest", nil, foreignLayer(appFiles("abc", layout)))
		if got := s.passed(Diff(t.Context(), s.request(appFiles("ab", "@.yaml")), "")).Diff.Artifacts[0].Objects; got != want {
			t.Errorf("against %s: %+v, want %+v", layout, got, want)
		}
	}
}

func TestDeleteGuardFollowsKustomizationsWithoutChecks(t *testing.T) {
	s := newSite(t, "{name: fleet, url: 'REG/fleet', paths: [cluster], include: [{fromPath: .}]}")
	push := func(letters, dir string) *report.Report {
		files := appFiles(letters, dir+"/@/cm.yaml")
		for app := range strings.SplitSeq("abcd", "") {
			files["cluster/"+app+".yaml"] = fmt.Sprintf("{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: flux-system}, "+
				"spec: {path: ./%s/%[1]s, prune: true, interval: 1m, sourceRef: {kind: OCIRepository, name: fleet}}}", app, dir)
			files[dir+"/"+app+"/notes.txt"] = "stays"
		}
		req := s.request(files)
		req.Checks.Off = true
		return Push(t.Context(), req, Publishing{}, "")
	}
	s.passed(push("abcd", "apps"))
	s.refused(push("a", "apps"), "loses 3 of its 5 paths")
	s.refused(push("a", "renamed"), "loses 3 of its 5 paths")
	if got := s.passed(push("abcd", "renamed")).Artifacts[0].Deleted; len(got) > 0 {
		t.Errorf("moving directories with their Kustomizations loses %v", got)
	}
}

func TestPreviewFollowsContentBackToTheBaseline(t *testing.T) {
	s := newSite(t, "{name: app, url: 'REG/app', include: [{fromPath: .}]}")
	preview := func(letters string, tags ...string) report.Status {
		return s.passed(Push(t.Context(), s.request(appFiles(letters, "@.yaml")), Publishing{Tags: tags}, "base")).Artifacts[0].Status
	}
	preview("a", "base")
	preview("ab", "pr-7")
	if got := preview("a", "sha-2", "pr-7"); got != report.Tagged || s.Digest("app", "pr-7") != s.Digest("app", "base") || s.Digest("app", "sha-2") != "" {
		t.Errorf("%s, after %v", got, s.Requests())
	}
	if got := preview("a", "sha-3", "pr-7"); got != report.Unchanged || s.Writes() > 0 {
		t.Errorf("%s, after %v", got, s.Requests())
	}
}

// warningSigner signs nothing, and warns.
type warningSigner struct{}

func (warningSigner) Ensure(context.Context, *registry.Client, ociref.Repository, pack.Blob) ([]report.Finding, error) {
	return []report.Finding{report.Warningf(report.RuleSignature, report.Place{}, "only one format")}, nil
}

func TestRaisedWarningOfTheSignerMovesNoTag(t *testing.T) {
	for check, wantsTag := range map[string]bool{"{error: [all]}": false, "{error: [all], warn: [signature]}": true} {
		s := newSite(t, "{name: shop, url: REG/shop, include: [{fromPath: cm.yaml}], check: "+check+"}")
		req := s.request(map[string]string{"cm.yaml": configMapText("shop")})
		rep := Push(t.Context(), req, Publishing{Signer: warningSigner{}}, "")
		_, err := req.Remotes.Registry.Head(t.Context(), req.Config.Artifacts[0].Repository.WithTag("latest"))
		if (err == nil) != wantsTag || rep.Failed() == wantsTag || len(rep.Findings) != 1 {
			t.Errorf("with %s: reading the tag gives %v, and the findings are %v", check, err, rep.Findings)
		}
	}
}
