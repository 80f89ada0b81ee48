package scenario

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/source/release/releasetest"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

const (
	noSpace  = "no space left on device"
	makeRoom = "hint: make room on that disk"
)

// incompressible returns about 50 KiB of text.
func incompressible() string {
	var text strings.Builder
	for range 2000 {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestFullDiskLeavesEarlierOutputWhole(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	disk := w.smallDisk()
	w.dir = filepath.Join(disk, "checkout")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, configMap("b", ""))
	}))
	defer server.Close()
	w.configure("", "")
	w.edit("1")
	for _, args := range []string{
		"lock", "build", "build --dir out", "build --layout layout --report r.json --dotenv r.env --code-quality q.json",
	} {
		w.run(args, 0)
	}
	w.edit(incompressible())
	w.run("push", 0)
	sourcetest.Files{
		"outputs": {Data: strings.Repeat("a=b\n", os.Getpagesize()/4-2)}, "fresh/cm.yaml": {Data: configMap("c", "")},
	}.Write(t, w.dir)
	w.configure("b: {http: '"+server.URL+"/b.yaml'}", "{source: b}")
	w.fill(disk, 0)
	before := w.holdings(disk)
	w.run("lock", 2, "cannot write .*fluxpack.lock: "+noSpace, makeRoom)
	if diff := cmp.Diff(before, w.holdings(disk)); diff != "" {
		t.Errorf("lock changed the disk:\n%.600s", diff)
	}
	w.configure("", "")

	try := func(args, names string) {
		t.Helper()
		before := w.holdings(disk)
		w.run(args, 2, names+".*: "+noSpace, "hint: .*room")
		if diff := cmp.Diff(before, w.holdings(disk)); diff != "" {
			t.Errorf("%s changed the disk:\n%.600s", args, diff)
		}
	}
	for _, free := range []int64{16 << 10, 0} {
		w.fill(disk, free)
		try("build", `\.fluxpack/layout`)
		try("build --dir out", "to out")
		try("build --layout layout", "to layout")
		try("pull "+w.registry.Repository("app").URL()+" pulled", "to pulled")
		try("copy "+w.registry.Repository("app").URL()+":latest layout:layout", "to layout")
	}
	try("check --report r.json", "--report, r.json")
	try("check --dotenv r.env", "--dotenv, r.env")
	try("check --code-quality q.json", "--code-quality, q.json")
	try("init fresh", "fresh/fluxpack.yaml")
	w.env["GITHUB_ACTIONS"], w.env["GITHUB_OUTPUT"] = "true", "outputs"
	try("check", "outputs")
	w.env["GITHUB_OUTPUT"], w.env["RUNNER_TEMP"] = os.DevNull, disk
	try("check", disk)
}

func TestFullCacheIsAWarning(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	disk := w.smallDisk()
	var requests atomic.Int32
	count := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			next.ServeHTTP(w, r)
		})
	}
	large := incompressible()
	repo := sourcetest.InitRepo(t, filepath.Join(t.TempDir(), "repo"))
	repo.Git("config", "uploadpack.allowReachableSHA1InWant", "true")
	commit := repo.Commit(sourcetest.Files{"git.yaml": {Data: configMap("git", large)}})
	repo.Commit(nil)
	git := sourcetest.StartGit(t, sourcetest.GitOptions{Root: filepath.Dir(repo.Dir), Wrap: count})
	s3 := sourcetest.StartS3(t, sourcetest.S3Options{Wrap: count})
	s3.Put("gitops", "s3.yaml", configMap("s3", large))
	file := httptest.NewServer(count(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, configMap("http", large))
	})))
	defer file.Close()
	flux := httptest.NewServer(releasetest.Handler(releasetest.Site(t, "v2.8.8"), "v2.8.8"))
	defer flux.Close()
	w.edit(large)
	w.run("push", 0)
	sources := "git: {git: '" + git.URL + "/repo', commit: '" + commit + "'}, s3: {bucket: 's3://gitops', endpoint: '" + s3.URL + "'}, " +
		"http: {http: '" + file.URL + "/http.yaml'}, oci: {oci: '" + w.registry.Repository("app").URL() + "'}"

	build := func(includes, out string, wantRequests int32, code int, patterns ...string) {
		t.Helper()
		w.configure(sources, includes)
		w.run("build --dir "+out, code, patterns...)
		if got := requests.Swap(0); got != wantRequests {
			t.Errorf("%s took %d requests, want %d", includes, got, wantRequests)
		}
	}
	cache := filepath.Join(disk, "cache")
	warning := "warning: cannot write to the cache.*" + cache + ": " + noSpace
	w.env["FLUXPACK_CACHE_DIR"] = cache
	w.fill(disk, 16<<10)
	for _, name := range []string{"git", "s3"} {
		build("{source: "+name+"}", name, 2, 0, warning, makeRoom)
	}
	w.fill(disk, 0)
	w.run("render install --version v2.8.8 --base-url "+flux.URL, 0, warning)

	// Most often the temporary files are on the same disk.
	w.env["TMPDIR"] = disk
	w.fill(disk, 16<<10)
	build("{source: s3}, {source: http}, {source: oci}", "all", 3, 0, warning)
	for file, name := range map[string]string{
		"git/app/git.yaml": "git", "s3/app/s3.yaml": "s3", "all/app/s3.yaml": "s3", "all/app/http.yaml": "http",
	} {
		if data, err := os.ReadFile(filepath.Join(w.dir, file)); string(data) != configMap(name, large) {
			t.Errorf("%s is not whole: %v", file, err)
		}
	}
	w.fill(disk, 0)
	build("{source: git}", "none", 2, 2, "to a temporary file: .*"+disk+".*"+noSpace, makeRoom+".*TMPDIR")
	w.run("render install --version v2.8.8 --base-url "+flux.URL, 2, "to a temporary file: .*"+noSpace, makeRoom+".*TMPDIR")
}

func TestFullStandardOutput(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.run("push", 0)
	w.edit("2")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skipf("A FULL STANDARD OUTPUT IS NOT TESTED: %v", err)
	}
	defer full.Close()
	w.stdout = full
	url := w.registry.Repository("app").URL()
	for _, args := range []string{"check", "check -o json", "diff", "diff -o markdown", "render sync", "schema",
		"version", "init --dry-run", "inspect " + url, "list " + url, "cache -o yaml"} {
		w.run(args, 2, "cannot write the result to standard output: "+noSpace)
	}
}
