package source_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
	"github.com/fluxpack/fluxpack/internal/transport"
	"github.com/fluxpack/fluxpack/internal/transport/transporttest"
)

// remoteSource is a source on a running server. Its lines hold the server's host.
type remoteSource struct {
	name, host string
	lines      []string
	want       files
	// vendored makes an http source the remote file of a kustomization.
	vendored bool
	// pinned fetches a pin from an earlier run, as under a lock.
	pinned bool
	blind  string
}

// everyRemote starts a server of every kind.
func everyRemote(t *testing.T) []remoteSource {
	text := strings.Repeat("- an item\n", 500) // half of it is valid YAML too
	content := files{"a.yaml": {Data: text}, "b/c.yaml": {Data: "kind: ConfigMap\n"}}
	hostOf := func(url string) string { return strings.TrimPrefix(url, "http://") }

	repo := newRepo(t)
	repo.Commit(content)
	git := serveRepo(t, repo, sourcetest.GitOptions{})
	oci := registrytest.Start(t)
	oci.Publish("base", "1.0.0", nil, layer(t, registrytest.FluxContent, content))
	s3 := sourcetest.StartS3(t, sourcetest.S3Options{PageSize: 1})
	gcs := sourcetest.StartGCS(t, sourcetest.StoreOptions{PageSize: 1})
	azure := sourcetest.StartAzure(t, sourcetest.StoreOptions{PageSize: 1})
	for name, f := range content {
		s3.Put("gitops", "p/"+name, f.Data)
		gcs.Put("p/"+name, sourcetest.Blob{Data: f.Data})
		azure.Put("p/"+name, sourcetest.Blob{Data: f.Data})
	}
	file, _ := serveFile(t, []byte(text), "")
	tarball, _ := serveFile(t, layer(t, "", content).Data, "")
	fileLine, oneFile := "http: "+file.URL+"/a.yaml", files{"a.yaml": {Data: text}}

	all := []remoteSource{
		{name: "git", host: hostOf(git.URL), lines: []string{"git: " + git.URL + "/repo"}, want: content},
		{name: "oci", host: oci.Host, lines: []string{"oci: " + oci.Repository("base").URL(), "semver: 1.x"}, want: content},
		{name: "http archive", host: hostOf(tarball.URL), lines: []string{"http: " + tarball.URL + "/a.tgz"}, want: content},
		{name: "http with a checksum", host: hostOf(file.URL), lines: []string{fileLine, "sha256: " + checksum([]byte(text))}, want: oneFile},
		{name: "http", host: hostOf(file.URL), lines: []string{fileLine}, want: oneFile, blind: transporttest.Unmarked},
		{name: "vendored", host: hostOf(file.URL), lines: []string{fileLine}, want: files{"download": {Data: text}},
			vendored: true, blind: transporttest.Unmarked},
		{name: "s3", host: hostOf(s3.URL), lines: bucketLines(s3, "p"), want: content},
		{name: "gcs", host: hostOf(gcs.URL), lines: gcsLines(gcs, "p"), want: content},
		{name: "azure", host: hostOf(azure.URL), lines: azureLines(azure, "p"), want: content},
	}
	for _, s := range all[4:] { // the others fetch a pin as they fetch what they resolve
		s.name, s.pinned, s.blind = "pinned "+s.name, true, ""
		all = append(all, s)
	}
	return all
}

func (s remoteSource) spec(t *testing.T, host string) config.Source {
	spec := parse(t, strings.Split(strings.ReplaceAll(strings.Join(s.lines, "\n"), s.host, host), "\n")...)
	if s.vendored {
		spec.HTTP, spec.Download = "", spec.HTTP
	}
	return spec
}

func (s remoteSource) check(t *testing.T, r tree.Reader) error {
	if got := sourcetest.ReadAll(t, r); !maps.Equal(got, s.want) {
		return fmt.Errorf("got other files: %.60q", fmt.Sprint(got))
	}
	return nil
}

func TestFaults(t *testing.T) {
	var remotes []transporttest.Remote
	for _, s := range everyRemote(t) {
		var pin driver.Pin
		if s.pinned {
			opts := options(t)
			opts.Getenv = os.Getenv
			_, d, err := source.NewDriver(s.spec(t, s.host), opts)
			must(t, err)
			pin, err = d.Resolve(t.Context())
			must(t, errors.Join(err, d.Close()))
		}
		prepare := func(t *testing.T, host string, retry transport.Retry) func() error {
			spec, dir := s.spec(t, host), t.TempDir()
			return func() error {
				opts := source.Options{Registry: registry.New(registry.Options{Retry: retry}), Retry: retry, Cache: cache.New(dir), Getenv: os.Getenv}
				if !s.pinned {
					snapshot, err := source.Open(t.Context(), spec, opts)
					if err != nil {
						return err
					}
					return errors.Join(s.check(t, snapshot.Files), snapshot.Close())
				}
				_, d, err := source.NewDriver(spec, opts)
				must(t, err)
				defer d.Close()
				r, err := d.Fetch(t.Context(), pin)
				if err != nil {
					return err
				}
				return s.check(t, r)
			}
		}
		remotes = append(remotes, transporttest.Remote{Name: s.name, Upstream: s.host, Prepare: prepare, Blind: s.blind})
	}
	transporttest.Run(t, remotes...)
}

// A list of references that ends between two lines is well-formed as far as it goes.
func TestGitListCutBetweenLines(t *testing.T) {
	repo := newRepo(t)
	repo.Commit(version("1"))
	repo.Git("tag", "v1.0.0")
	repo.Git("tag", "v1.1.0")
	for lines := range 7 { // the service, a flush, HEAD, main and two tags; the last flush is missing
		cut := spoil(func(r *http.Request) bool { return r.Method == http.MethodGet }, func(w http.ResponseWriter, genuine []byte) {
			for range lines {
				size, _ := strconv.ParseInt(string(genuine[:4]), 16, 0)
				n, _ := w.Write(genuine[:max(size, 4)])
				genuine = genuine[n:]
			}
		})
		fail(t, "git: "+serveRepo(t, repo, sourcetest.GitOptions{Wrap: cut}).URL+"/repo", "semver: 1.x").blamesRemote("broke off")
	}
}
