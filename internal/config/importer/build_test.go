package importer_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/cli"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// TestMain lets the test binary stand in for fluxpack.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_FLUXPACK") != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// build imports objects and args, builds the config, and returns the trees' directory.
func build(t *testing.T, objects string, args []string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	run := func(args ...string) []byte {
		self, err := os.Executable()
		must(t, err)
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), self, args...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(objects), &stderr
		cmd.Env = append(os.Environ(), "RUN_AS_FLUXPACK=1", "FLUXPACK_CACHE_DIR="+t.TempDir(), "S_ACCESS_KEY=a", "S_SECRET_KEY=b")
		for name, value := range sourcetest.CloudEnv() {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, err := cmd.Output()
		if err != nil {
			config, _ := os.ReadFile(filepath.Join(dir, "fluxpack.yaml"))
			t.Fatalf("%v: %v\n%s\n%s", args, err, &stderr, config)
		}
		return out
	}
	imported := string(run(append([]string{"import", "-"}, args...)...))
	// The HelmReleases of a real repository name real hosts, and --offline would keep out the test's own sources too.
	withoutCharts := strings.ReplaceAll(imported, "\n    include:", "\n    check: {helm: false}\n    include:")
	if withoutCharts == imported {
		t.Fatalf("cannot turn charts off in this config:\n%s", imported)
	}
	must(t, os.WriteFile(filepath.Join(dir, "fluxpack.yaml"), []byte(withoutCharts), 0o600))
	run(append([]string{"build", "--dir", "out"}, flags...)...)
	return filepath.Join(dir, "out")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() || strings.Contains(name, ".fluxpack") {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func wantFiles(t *testing.T, dir, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.Fields(want), slices.Sorted(maps.Keys(read(t, dir)))); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func object(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func generator(kind, spec string) string {
	return object("ArtifactGenerator", "g", "sources: [{alias: s, name: s, kind: "+kind+"}], "+spec)
}

// repository commits files, each of which holds its own name as a key, and
// returns the fields of a GitRepository for them.
func repository(t *testing.T, names string, more sourcetest.Files) string {
	t.Helper()
	files := sourcetest.Files{}
	for _, name := range strings.Fields(names) {
		files[name] = sourcetest.File{Data: name + ": 1\n"}
	}
	maps.Copy(files, more)
	repo := sourcetest.InitRepo(t, t.TempDir())
	repo.Commit(files)
	return fmt.Sprintf("url: 'file://%s', ref: {branch: main}", filepath.ToSlash(repo.Dir))
}

const sample = "top.yaml a/f.yaml a/dir/g.yaml a/dir/sub/h.yaml"

func TestCopyRules(t *testing.T) {
	const all = "x/a/dir/g.yaml x/a/dir/sub/h.yaml x/a/f.yaml x/top.yaml"
	cp := func(from, to string, more ...string) string {
		return fmt.Sprintf("{from: '@s/%s', to: '@artifact/%s', %s}, ", from, to, strings.Join(more, ", "))
	}
	rows := [][2]string{
		{cp("a/f.yaml", "x/"), "x/f.yaml"},
		{cp("a/f.yaml", "x/g.yaml"), "x/g.yaml"},
		{cp("a/f.yaml", "x"), "x"},
		{cp("top.yaml", "x/") + cp("a/f.yaml", "x"), "x/f.yaml x/top.yaml"},
		{cp("a/dir", "x"), "x/dir/g.yaml x/dir/sub/h.yaml"},
		{cp("a/dir/", "x/"), "x/dir/g.yaml x/dir/sub/h.yaml"},
		{cp("", "x/"), all},
		{cp("**", "x/"), all},
		{cp("a/dir/**", "x"), "x/g.yaml x/sub/h.yaml"},
		{cp("*.yaml", "x/"), "x/top.yaml"},
		{cp("a/*.yaml", "x/"), "x/a/f.yaml"},
		{cp("a/**/*.yaml", "x/"), "x/a/dir/g.yaml"},
		{cp("a/*/**", "x/"), "x/a/dir/g.yaml x/a/dir/sub/h.yaml"},
		{cp("a/d*", ""), "a/dir/g.yaml a/dir/sub/h.yaml"},
		{cp("a/**", "", "exclude: [a/dir/sub/**]"), "dir/g.yaml f.yaml"},
		{cp("a/**", "", "exclude: [dir/sub]"), "dir/g.yaml f.yaml"},
		{cp("a/**", "", "exclude: ['{f,h}.yaml', a, dir/]"), "dir/g.yaml"},
		{cp("a/**", "", "exclude: ['**/sub/**']"), "dir/g.yaml f.yaml"},
		{cp("a/**/*.yaml", "", "exclude: [dir]"), "a/dir/g.yaml"},
		{cp("top.yaml", "") + cp("a/f.yaml", "", "exclude: ['*.yaml']") + cp("no/**", "", "optional: true"), "top.yaml"},
	}
	var artifacts string
	for i, row := range rows {
		artifacts += fmt.Sprintf("{name: row%d, copy: [%s]}, ", i, row[0])
	}
	out := build(t, object("GitRepository", "s", repository(t, sample, nil))+generator("GitRepository", "artifacts: ["+artifacts+"]"),
		nil, "--no-check")
	for i, row := range rows {
		t.Run(row[0], func(t *testing.T) { wantFiles(t, filepath.Join(out, fmt.Sprint("row", i)), row[1]) })
	}
}

func TestStrategiesAndPathPattern(t *testing.T) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	must(t, errors.Join(archive.WriteHeader(&tar.Header{Name: "in/t.yaml", Mode: 0o644}), archive.Close(), zipper.Close()))
	source := repository(t, "base.yaml apps/web/v.yaml apps/api/v.yaml", sourcetest.Files{"p/deep/c.tgz": {Data: packed.String()}})
	out := build(t, object("GitRepository", "s", source)+generator("GitRepository",
		`pathPattern: '@s/apps/{app}', artifacts: [{name: 'app-{app}', copy: [
  {from: '@s/base.yaml', to: '@artifact/merged.yaml'}, {from: '@s/apps/{app}/v.yaml', to: '@artifact/merged.yaml', strategy: Merge},
  {from: '@s/base.yaml', to: '@artifact/{app}/v.yaml'}, {from: '@s/apps/{app}/**', to: '@artifact/{app}'},
  {from: '@s/p/**/*.tgz', to: '@artifact/x', strategy: Extract}]}]`), nil, "--no-check")
	for _, app := range []string{"api", "web"} {
		own := "apps/" + app + "/v.yaml: 1\n"
		want := map[string]string{"merged.yaml": "base.yaml: 1\n" + own, app + "/v.yaml": own, "x/in/t.yaml": ""}
		if diff := cmp.Diff(want, read(t, filepath.Join(out, "app-"+app))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", app, diff)
		}
	}
}

func TestCapturesAreLowerCaseInNamesAlone(t *testing.T) {
	source := repository(t, "apps/Web/v.yaml", nil)
	out := build(t, object("GitRepository", "s", source)+kustomization("app-web", "app-web", "path: .")+generator("GitRepository",
		"pathPattern: '@s/apps/{app}', artifacts: [{name: 'app-{app}', copy: [{from: '@s/apps/{app}/**', to: '@artifact/{app}'}]}]"),
		nil, "--no-check")
	wantFiles(t, out, "app-web/Web/v.yaml")
}

func TestIncludes(t *testing.T) {
	s3 := sourcetest.StartS3(t, sourcetest.S3Options{})
	for _, key := range []string{"teams/a/1.yaml", "teams/ab/2.yaml", "teams/b/3.yaml"} {
		s3.Put("data", key, "a: 1\n")
	}
	leaf, own := repository(t, sample, nil), repository(t, "own.yaml app/1.yaml apps/2.yaml", nil)
	out := build(t, object("GitRepository", "leaf", leaf+", ignore: h.yaml")+
		object("GitRepository", "middle", own+", include: [{repository: {name: leaf}, fromPath: a, toPath: lib/a}]")+
		object("GitRepository", "nested",
			own+", sparseCheckout: [./app], ignore: /middle/a/f.yaml, include: [{repository: {name: middle}, fromPath: lib}]")+
		object("Bucket", "s", "bucketName: data, prefix: teams/a, insecure: true, region: us-east-1, secretRef: "+
			"{name: k}, endpoint: '"+strings.TrimPrefix(s3.URL, "http://")+"'")+
		object("Bundle", "bundle", "include: [{source: {kind: Bucket, name: s}, toPath: .}, {source: {kind: GitRepository, name: leaf}, "+
			"fromPath: top.yaml, toPath: x/t.yaml}]")+
		generator("Bucket", "artifacts: [{name: team, copy: [{from: '@s/teams/ab/**', to: '@artifact/'}]}]"), nil, "--no-check")
	wantFiles(t, out, `bundle/teams/a/1.yaml bundle/teams/ab/2.yaml bundle/x/t.yaml
		nested/app/1.yaml nested/apps/2.yaml nested/middle/a/dir/g.yaml team/2.yaml`)
}

func TestFluxExample(t *testing.T) {
	example, err := filepath.Abs("../../../../shared/data/repos/flux2-kustomize-helm-example")
	must(t, err)
	if _, err := os.Stat(example); err != nil {
		t.Skipf("SKIPPED: flux2-kustomize-helm-example is not checked out: %v", err)
	}
	files := sourcetest.Files{}
	want := map[string]string{}
	for name, data := range read(t, example) {
		if name != ".git" && !strings.HasPrefix(name, ".git/") {
			files[name] = sourcetest.File{Data: data}
		}
		for _, dir := range []string{"apps/base/", "apps/staging/", "infrastructure/"} {
			if strings.HasPrefix(name, dir) {
				want[name] = data
			}
		}
	}
	out := build(t, object("GitRepository", "flux-system", repository(t, "", files)), []string{filepath.Join(example, "clusters/staging")})
	if diff := cmp.Diff(want, read(t, out)); diff != "" || len(want) == 0 {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}
