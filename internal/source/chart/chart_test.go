package chart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Chart.Name }} }\ndata: {v: " +
	"'{{ .Chart.Version }} {{ .Values.a }} {{ .Values.b }}'}\n"

// chartFiles returns a chart below dir. more has further names and contents.
func chartFiles(dir, name, version string, more ...string) sourcetest.Files {
	files := sourcetest.Files{}
	all := append([]string{
		"Chart.yaml", fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version),
		"values.yaml", "a: one\nb: two\n", "templates/map.yaml", configMap,
	}, more...)
	for pair := range slices.Chunk(all, 2) {
		files[path.Join(dir, pair[0])] = sourcetest.File{Data: pair[1]}
	}
	return files
}

func packed(t *testing.T, name, version string, more ...string) sourcetest.Chart {
	return sourcetest.PackChart(t, chartFiles(".", name, version, more...))
}

// bench makes providers that share a cache, as successive runs do.
type bench struct {
	t       *testing.T
	dir     string
	sources map[string]config.Source
	opts    source.Options
}

func newBench(t *testing.T) *bench {
	t.Setenv("HOME", t.TempDir())
	getenv := func(name string) string { return map[string]string{"PASSWORD": "s3cret-pw", "KEY": "key"}[name] }
	return &bench{t: t, dir: t.TempDir(), opts: source.Options{Getenv: getenv, Retry: transport.Retry{Backoff: time.Millisecond}}}
}

func (b *bench) run() *Provider {
	opts := b.opts
	opts.Cache = cache.New(b.dir)
	opts.Registry = registry.New(registry.Options{Offline: opts.Offline, Retry: opts.Retry})
	p := New(b.sources, opts, "test")
	b.t.Cleanup(func() { _ = p.Close() })
	return p
}

func node(text string) *yaml.Node {
	return yamldoc.NewParser(limit.Limits{}).Parse([]byte(text)).Roots()[0]
}

func origin(kind, spec, chart, version string) helm.Origin {
	return helm.Origin{Kind: kind, Spec: node(spec), ChartSpec: flux.ChartSpec{Chart: chart, Version: version}}
}

func inRepo(url, chart, version string) helm.Origin {
	return origin("HelmRepository", "url: "+url, chart, version)
}

var release = helm.Release{ID: flux.Ref{Namespace: "apps", Name: "shop"}, Capabilities: helm.Capabilities{Minor: 34}}

// expect checks what a chart's ConfigMaps say, or else how it is refused. want is a regular expression.
func expect(t *testing.T, p *Provider, from helm.Origin, want string) {
	t.Helper()
	var got []string
	c, err := p.Chart(t.Context(), from)
	switch {
	case errors.Is(err, helm.ErrOutOfSight):
		got = []string{"unseen: " + err.Error()}
	case err != nil:
		got = []string{"error: " + err.Error(), report.Findings(err)[0].Remedy}
	default:
		result, err := p.Render(t.Context(), c, release)
		if err != nil || len(result.Faults) > 0 {
			t.Fatal(result, err)
		}
		for _, o := range result.Objects {
			got = append(got, yamldoc.Scalar(o.Node, "data", "v"))
		}
		slices.Sort(got)
	}
	if text := strings.Join(got, "; "); !regexp.MustCompile("^"+want).MatchString(text) || strings.Contains(text, "s3cret") {
		t.Errorf("%s %s %s: got %q, want %q", from.Kind, from.Chart, from.Version, text, want)
	}
}

// counting counts the requests that match.
func counting(n *atomic.Int32, matches func(*http.Request) bool) sourcetest.Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if matches(req) {
				n.Add(1)
			}
			next.ServeHTTP(w, req)
		})
	}
}

func TestHTTPRepository(t *testing.T) {
	b := newBench(t)
	var indexes atomic.Int32
	opts := sourcetest.HelmOptions{Wrap: counting(&indexes, func(r *http.Request) bool { return r.URL.Path == "/stable/index.yaml" })}
	repo := sourcetest.StartHelm(t, opts, packed(t, "shop", "2.0.0-rc.1"), packed(t, "shop", "1.10.0", "prod.yaml", "a: prod"))
	for _, version := range []string{"0.1.0", "0.2.0", "0.3.0", "1.2.0", "1.2.0+b", "1.9.0"} {
		repo.Put(packed(t, "shop", version))
	}
	url, p := repo.URL+"/stable", b.run()
	expect(t, p, inRepo(url, "shop", ""), "1.10.0 one two")
	expect(t, p, inRepo(url+"/", "shop", "1.x"), "1.10.0 ")
	expect(t, p, inRepo(url, "shop", "1.2.0+b"), `1.2.0\+b `)
	expect(t, p, inRepo(url, "shop", "v1.9.0"), "1.9.0 ")
	expect(t, p, inRepo(url, "shop", ">=1.0.0-0"), "2.0.0-rc.1 ")
	expect(t, p, inRepo(url, "shop", "0.2.5"), "error: .* has no version 0.2.5; .* are 1.2.0, 0.3.0, 0.2.0, 0.1.0$")
	expect(t, p, inRepo(url, "shop", "3.x"), `error: .* in the range "3.x"; .* are 1.10.0, 1.9.0`)
	expect(t, p, inRepo(url, "shop", "newest"), `error: "newest" is not a version range`)
	expect(t, p, inRepo(url, "shopp", ""), `error: .* has no chart "shopp"; did you mean "shop"`)
	from := inRepo(url, "shop", "1.10.0")
	from.ValuesFiles = []string{"./prod.yaml", "gone.yaml"}
	expect(t, p, from, "error: there is no values file gone.yaml")
	from.IgnoreMissingValuesFiles = true
	expect(t, p, from, `1.10.0\+1 prod $`)
	from.ValuesFiles = []string{"gone.yaml"}
	expect(t, p, from, `1.10.0\+1  $`)
	expect(t, b.run(), inRepo(url, "shop", "1.10.0"), "1.10.0 ")
	if indexes.Load() != 1 {
		t.Errorf("the index was read %d times", indexes.Load())
	}

	repo.Put(packed(t, "shop", "1.11.0"))
	expect(t, b.run(), inRepo(url, "shop", "1.x"), "1.11.0 ")
	repo.Close()
	expect(t, b.run(), inRepo(url, "shop", "1.x"), `unseen: 127.0.0.1:\d+ cannot be reached$`)
	b.opts.Offline = true
	expect(t, b.run(), inRepo(url, "shop", "1.x"), "1.11.0 ")
	expect(t, b.run(), inRepo(url, "shop", "0.1.0"), "unseen: the chart from 127.0.0.1.* is not in the cache")
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	b, shop := newBench(t), packed(t, "shop", "1.0.0")
	var leaks atomic.Int32
	storage := sourcetest.StartHelm(t, sourcetest.HelmOptions{Wrap: counting(&leaks, func(r *http.Request) bool {
		return r.Header.Get("Authorization")+r.URL.RawQuery != ""
	})}, shop)
	redirect := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if strings.HasSuffix(req.URL.Path, ".tgz") {
				http.Redirect(w, req, storage.URL+req.URL.Path, http.StatusFound)
				return
			}
			next.ServeHTTP(w, req)
		})
	}
	for _, opts := range []sourcetest.HelmOptions{
		{TLS: true}, {ChartsAt: storage.URL + "/"}, {ChartsAt: strings.TrimPrefix(storage.URL, "http:") + "/"}, {Wrap: redirect},
	} {
		opts.Username, opts.Password = "ci", "s3cret-pw"
		repo := sourcetest.StartHelm(t, opts, shop)
		b.sources = map[string]config.Source{"charts": {HTTP: repo.URL + "/index.yaml", CAFile: repo.CAFile}}
		expect(t, b.run(), inRepo(repo.URL, "shop", ""), `unseen: 127.0.0.1:\d+ denies access$`)
		expect(t, b.run(), inRepo(strings.Replace(repo.URL, "//", "//ci:s3cret-pw@", 1)+"?sig=s3cret", "shop", ""), "1.0.0 ")
		b.sources["charts"] = config.Source{
			HTTP: repo.URL + "/index.yaml", CAFile: repo.CAFile, Auth: config.Auth{Username: "ci", PasswordEnv: "PASSWORD"},
		}
		expect(t, b.run(), inRepo(repo.URL, "shop", ""), "1.0.0 ")
	}
	if leaks.Load() > 0 {
		t.Errorf("%d requests took a credential to another server", leaks.Load())
	}
}

func TestRepositoriesThatFluxRefuses(t *testing.T) {
	p, shop := newBench(t).run(), packed(t, "shop", "1.0.0")
	local := t.TempDir()
	sourcetest.InitRepo(t, local).Commit(chartFiles(".", "shop", "1.0.0"))
	for _, address := range []string{local, "file://" + local} {
		expect(t, p, origin("GitRepository", "{url: '"+address+"', ref: {branch: main}}", ".", ""), "error: the url of the GitRepository")
		expect(t, p, inRepo(address, "shop", ""), "error: the address of a Helm repository")
	}
	for at, want := range map[string]string{"file://" + local + "/": "has no HTTP", "oci://127.0.0.1:1/": "Flux does not follow"} {
		expect(t, p, inRepo(sourcetest.StartHelm(t, sourcetest.HelmOptions{ChartsAt: at}, shop).URL, "shop", ""), "error: .*"+want)
	}
	odd := sourcetest.StartHelm(t, sourcetest.HelmOptions{},
		sourcetest.Chart{Name: "big", Version: "1.0.0", Archive: make([]byte, maxChartSize+1)},
		sourcetest.Chart{Name: "text", Version: "1.0.0", Archive: []byte("text")})
	expect(t, p, inRepo(odd.URL, "big", ""), "error: .* is larger than the 10 MiB")
	expect(t, p, inRepo(odd.URL, "text", ""), "error: cannot load the chart text in ")
	empty := sourcetest.StartHelm(t, sourcetest.HelmOptions{Wrap: func(http.Handler) http.Handler { return http.NotFoundHandler() }})
	expect(t, p, inRepo(empty.URL, "shop", ""), "error: .* has no index.yaml")
	expect(t, p, origin("HelmRepository", "{url: '"+empty.URL+"', secretRef: {name: login}}", "shop", ""), "unseen: .* needs a login")
}

func TestSilentHostIsAskedOnce(t *testing.T) {
	for _, scheme := range []string{"http", "oci"} {
		var connections atomic.Int32
		host := sourcetest.Listen(t, "tcp", "127.0.0.1:0", func(c net.Conn) {
			connections.Add(1)
			_, _ = io.Copy(io.Discard, c)
		})
		b := newBench(t)
		b.opts.Retry.Stall = 100 * time.Millisecond
		p := b.run()
		for i := range 12 {
			spec := fmt.Sprintf("{type: %s, url: '%s://%s/%d'}", scheme, scheme, host, i)
			expect(t, p, origin("HelmRepository", spec, "shop", ""), "unseen: "+host+" cannot be reached$")
		}
		if connections.Load() > 6 {
			t.Errorf("%s: %d connections", scheme, connections.Load())
		}
	}
}

func TestRegistry(t *testing.T) {
	b, r := newBench(t), registrytest.Start(t)
	layer := func(version string) registrytest.Layer {
		return registrytest.Layer{MediaType: sourcetest.HelmLayer, Data: packed(t, "shop", version).Archive}
	}
	first := r.Publish("charts/shop", "1.0.0", nil, layer("1.0.0"))
	built := r.Publish("charts/shop", "1.1.0_b", nil, layer("1.1.0+b"))
	r.Publish("charts/shop", "0.9.0", nil, layer("1.0.0"))
	r.Publish("charts/shop", "0.8.0", nil, registrytest.Layer{MediaType: "text/plain", Data: []byte("signature")}, layer("0.8.0"))
	inHelm := func(chart, version string) helm.Origin {
		return origin("HelmRepository", "{type: oci, url: 'oci://"+r.Host+"/charts/'}", chart, version)
	}
	inOCI := func(rest string) helm.Origin {
		return origin("OCIRepository", "{url: 'oci://"+r.Host+"/charts/shop', "+rest+"}", "", "")
	}
	const selector = ", layerSelector: {mediaType: " + sourcetest.HelmLayer + ", operation: copy}"
	found := func(p *Provider) {
		expect(t, p, inHelm("shop", "1.x"), `1.1.0\+b `)
		expect(t, p, inHelm("shop", "0.8.0"), "0.8.0 ")
		expect(t, p, inOCI("ref: {tag: 1.0.0}"), `1.0.0\+`+first[7:19]+" ")
		expect(t, p, inOCI("ref: {tag: 0.9.0, digest: '"+first+"'}"), `1.0.0\+`+first[7:19]+" ")
		expect(t, p, inOCI("ref: {tag: 1.0.0, semver: 1.x}"+selector), `1.1.0\+`+built[7:19]+" ")
		expect(t, p, inOCI(`ref: {semver: 1.x, semverFilter: '^1\.0'}`+selector), `1.0.0\+`)
		expect(t, p, inOCI("ref: {tag: 0.8.0}"+selector), `0.8.0\+`)
	}
	p := b.run()
	found(p)
	expect(t, p, inOCI("ref: {tag: 0.8.0}"), "error: the layer .*; set layerSelector")
	expect(t, p, inOCI("ref: {tag: 0.9.0}"), "error: the tag 0.9.0 differs from the version 1.0.0")
	expect(t, p, inOCI("ref: {tag: 1.0.1}"), "error: .* has no version 1.0.1; .* 1.0.0")
	expect(t, p, inOCI("ref: {semver: 5.x}"), `error: .* in the range "5.x"; .* 1.0.0`)
	expect(t, p, inOCI("interval: 1h"), `error: .* has no tag "latest"; .* 1.0.0`)
	expect(t, p, inHelm("shop", "1.0.1"), "error: .* has no version 1.0.1; .* 1.0.0")
	expect(t, p, inHelm("mall", "1.0.0"), "error: there is no chart at ")
	private := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret-pw"))
	expect(t, p, origin("OCIRepository", "url: oci://"+private.Host+"/shop", "", ""), "unseen: "+private.Host+" denies access$")

	r.Close()
	expect(t, b.run(), inOCI("ref: {tag: 1.0.0}"), "unseen: "+r.Host+" cannot be reached$")
	b.opts.Offline = true
	found(b.run())
	expect(t, b.run(), inOCI("ref: {tag: 1.0.1}"), "unseen: .* is not in the cache")
}

// The original addresses are on a port of this machine that nothing serves.
func TestGitWithDependenciesThroughMirrors(t *testing.T) {
	b, root, r := newBench(t), t.TempDir(), registrytest.Start(t)
	gone := sourcetest.StartHelm(t, sourcetest.HelmOptions{})
	gone.Close()
	goneOCI := strings.Replace(gone.URL, "http", "oci", 1)
	repo := sourcetest.StartHelm(t, sourcetest.HelmOptions{ChartsAt: gone.URL + "/files/"}, packed(t, "db", "2.0.0"), packed(t, "db", "2.1.0"))
	r.Publish("proxy/queue", "3.0.0", nil, registrytest.Layer{MediaType: sourcetest.HelmLayer, Data: packed(t, "queue", "3.0.0").Archive})
	needs := "dependencies:\n- {name: db, version: %s, repository: '" + gone.URL + "/helm'}\n" +
		"- {name: queue, version: 3.0.0, repository: '" + goneOCI + "'}\n- {name: lib, version: 4.0.0, repository: 'file://../lib'}\n"
	files := chartFiles("charts/shop", "shop", "1.0.0",
		"Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"+fmt.Sprintf(needs, "2.x"), "Chart.lock", fmt.Sprintf(needs, "2.0.0"),
		"../../env/prod.yaml", "a: prod", "../../old.tgz", string(packed(t, "shop", "0.1.0").Archive))
	maps.Copy(files, chartFiles("charts/lib", "lib", "4.0.0"))
	files["charts/shop/templates/link.yaml"] = sourcetest.File{Kind: tree.KindLink, Data: "map.yaml"}
	commit := sourcetest.InitRepo(t, filepath.Join(root, "shop")).Commit(files)
	git := sourcetest.StartGit(t, sourcetest.GitOptions{Root: root, Username: "ci", Password: "s3cret-pw"})
	b.sources = map[string]config.Source{"git": {Git: git.URL + "/other", Auth: config.Auth{Username: "ci", PasswordEnv: "PASSWORD"}}}
	b.opts.Mirrors = config.Mirrors{gone.URL: repo.URL, gone.URL + "/git": git.URL, goneOCI: "oci://" + r.Host + "/proxy"}

	spec := "{url: '" + gone.URL + "/git/shop', ref: {branch: main}}"
	for _, b.opts.Offline = range []bool{false, true} {
		p, from := b.run(), origin("GitRepository", spec, "./charts/shop", "")
		expect(t, p, from, "1.0.0 one two; 2.0.0 one two; 3.0.0 one two; 4.0.0 one two$")
		from.ReconcileStrategy, from.ValuesFiles = "Revision", []string{"charts/shop/values.yaml", "./env/prod.yaml"}
		expect(t, p, from, `1.0.0\+`+commit[:12]+".1 prod two; ")
		expect(t, p, origin("GitRepository", spec, "old.tgz", ""), "0.1.0 one two$")
		expect(t, p, origin("GitRepository", spec, "charts/mall", ""), "error: .* has no chart at charts/mall")
	}
}

func TestBucket(t *testing.T) {
	for name, value := range sourcetest.CloudEnv() {
		t.Setenv(name, value)
	}
	b, s3 := newBench(t), sourcetest.StartS3(t, sourcetest.S3Options{})
	for name, f := range chartFiles("team/shop", "shop", "1.0.0") {
		s3.Put("charts", name, f.Data)
	}
	spec := "{bucketName: charts, prefix: team/, insecure: true, endpoint: '" + strings.TrimPrefix(s3.URL, "http://") + "'}"
	from := origin("Bucket", spec, "team/shop", "")
	expect(t, b.run(), from, "unseen: no source of the config has the endpoint")
	b.sources = map[string]config.Source{
		"s3": {Bucket: "s3://charts", Endpoint: s3.URL, Auth: config.Auth{AccessKeyEnv: "KEY", SecretKeyEnv: "KEY"}},
	}
	from.ReconcileStrategy = "Revision"
	expect(t, b.run(), from, `1.0.0\+[0-9a-f]{12} one two$`)
}

func treeOf(t *testing.T, files sourcetest.Files) *tree.Tree {
	var all []tree.File
	for name, f := range files {
		all = append(all, tree.File{Path: name, Data: []byte(f.Data)})
	}
	made, err := tree.New(all)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestOwnArtifact(t *testing.T) {
	p, files := newBench(t).run(), treeOf(t, chartFiles("shop", "shop", "1.0.0"))
	expect(t, p, helm.Origin{Kind: "OCIRepository", Files: files}, `1.0.0\+0{12} one two$`)
	expect(t, p, helm.Origin{Kind: "OCIRepository", Files: files, Spec: node("ref: {tag: 2.0.0}")}, "error: the tag 2.0.0 differs")
	expect(t, p, helm.Origin{Kind: "GitRepository", Files: files, ChartSpec: flux.ChartSpec{Chart: "shop"}}, "1.0.0 one two$")
	expect(t, p, helm.Origin{Kind: "OCIRepository", Files: treeOf(t, chartFiles(".", "shop", "1.0.0"))}, "error: .* at its root.*toPath")

	bare := chartFiles(".", "shop", "1.0.0", "prod.yaml", "a: prod")
	delete(bare, "values.yaml")
	spec := flux.ChartSpec{Chart: ".", ValuesFiles: []string{"prod.yaml"}}
	expect(t, p, helm.Origin{Kind: "GitRepository", Files: treeOf(t, bare), ChartSpec: spec}, "error: the chart shop has no values.yaml")
}

func TestRenderCache(t *testing.T) {
	const secret = "{{ if .Values.secret }}{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: b}}{{ end }}"
	const probe = `{{ if .Capabilities.APIVersions.Has "a.test/v1" }}{apiVersion: a.test/v1, kind: A, metadata: {name: a}}{{ end }}`
	files := treeOf(t, chartFiles(".", "shop", "1.0.0", "templates/secret.yaml", secret, "templates/probe.yaml", probe))
	b := newBench(t)
	render := func(ctx context.Context, p *Provider, r helm.Release) (*helm.Result, error) {
		c, err := p.Chart(t.Context(), helm.Origin{Files: files, ChartSpec: flux.ChartSpec{Chart: "."}})
		if err != nil {
			t.Fatal(err)
		}
		return p.Render(ctx, c, r)
	}
	withAPI, withSecret, decrypted, fromSecret := release, release, release, release
	withAPI.Capabilities.APIVersions = []string{"a.test/v1"}
	withSecret.Values, decrypted.HasSecretValues = node("secret: true"), true
	fromSecret.ValuesFrom = []helm.ValuesText{
		{ValuesSource: flux.ValuesSource{VariableSource: flux.VariableSource{Kind: "Secret"}}, Text: "a: x"},
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for i, c := range []struct {
		release  helm.Release
		objects  int
		isStored bool
	}{{release, 1, true}, {withAPI, 2, true}, {release, 1, true}, {withSecret, 2, false}, {decrypted, 1, false}, {fromSecret, 1, false}} {
		p := b.run()
		first, err := render(t.Context(), p, c.release)
		if again, _ := render(t.Context(), p, c.release); err != nil || len(first.Objects) != c.objects || again != first {
			t.Fatalf("case %d: %+v, %v", i, first, err)
		}
		// A provider with no room to render has only the cache to answer from.
		for program, isStored := range map[string]bool{"test": c.isStored, "another": false} {
			later := b.run()
			later.slots, later.program = nil, program
			if got, err := render(ended, later, c.release); (err == nil) != isStored || isStored && len(got.Objects) != c.objects {
				t.Errorf("case %d, program %s: %+v, %v", i, program, got, err)
			}
		}
	}
	if records, _ := filepath.Glob(filepath.Join(b.dir, "records", "[0-9a-f]*")); len(records) != 1 {
		t.Errorf("the cache has the records %q", records)
	}
}
