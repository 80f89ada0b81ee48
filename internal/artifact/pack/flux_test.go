package pack

import (
	"bytes"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/fluxcd/pkg/oci"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

var anonymous = []crane.Option{crane.WithAuth(authn.Anonymous)}

// serve returns the reference of a in a registry that lasts as long as the test.
func serve(t *testing.T, a *Artifact) string {
	t.Helper()
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	upload := func(method, path string, b Blob) {
		req := httptest.NewRequestWithContext(t.Context(), method, "/v2/shop/"+path, bytes.NewReader(b.Data))
		req.Header.Set("Content-Type", b.MediaType)
		resp := httptest.NewRecorder()
		if handler.ServeHTTP(resp, req); resp.Code != http.StatusCreated {
			t.Fatalf("%s %s: %d %s", method, path, resp.Code, resp.Body)
		}
	}
	upload(http.MethodPost, "blobs/uploads/?digest="+a.Config.Digest, a.Config)
	upload(http.MethodPost, "blobs/uploads/?digest="+a.Layer.Digest, a.Layer)
	upload(http.MethodPut, "manifests/latest", a.Manifest)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/shop@" + a.Manifest.Digest
}

func TestFluxPullsTheSameFiles(t *testing.T) {
	want, err := sample(t).With(slices.Collect(manifests(t, 120).Files())...)
	if err != nil {
		t.Fatal(err)
	}
	for _, standard := range []bool{false, true} {
		m, dir := sampleMetadata, t.TempDir()
		m.StandardTypes = standard
		meta, err := oci.NewClient(anonymous).Pull(t.Context(), serve(t, mustPack(t, want, m)), dir)
		if err != nil {
			t.Fatal(err)
		}
		if meta.Source != m.Source || meta.Revision != m.Revision || meta.Created != "2024-05-06T07:08:09Z" {
			t.Errorf("Flux read the metadata %+v", meta)
		}

		var dirs []string
		files, pulled := 0, os.DirFS(dir)
		err = fs.WalkDir(pulled, ".", func(name string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				dirs = append(dirs, name)
				return err
			}
			files++
			info, err := d.Info()
			if err != nil {
				return err
			}
			data, err := fs.ReadFile(pulled, name)
			f, found := want.File(name)
			if !found || !bytes.Equal(data, f.Data) || runtime.GOOS != "windows" && (info.Mode()&0o100 != 0) != f.Executable {
				t.Errorf("%s differs", name)
			}
			return err
		})
		if err != nil || files != want.Len() {
			t.Fatalf("got %d of %d files: %v", files, want.Len(), err)
		}
		if diff := cmp.Diff(slices.Collect(want.Dirs()), slices.Sorted(slices.Values(dirs[1:]))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestStandardTypesMakeAValidImage(t *testing.T) {
	image, err := crane.Pull(serve(t, mustPack(t, sample(t), Metadata{StandardTypes: true})), anonymous...)
	if err != nil {
		t.Fatal(err)
	}
	if err := validate.Image(image); err != nil {
		t.Error(err)
	}
}
