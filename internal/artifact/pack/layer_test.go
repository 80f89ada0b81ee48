package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/testutil/proptest"
)

// manifests returns n files of about 10 kB that compress like YAML.
func manifests(t failer, n int) *tree.Tree {
	random := rand.NewPCG(1, 2)
	files := make([]tree.File, n)
	for i := range files {
		data := fmt.Appendf(nil, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app-%d\ndata:\n", i)
		for key := 0; len(data) < 10_000; key++ {
			data = fmt.Appendf(data, "  setting-%d: https://service-%d.example.com/%x\n", key, random.Uint64()%50, random.Uint64()>>32)
		}
		files[i] = tree.File{Path: fmt.Sprintf("apps/app-%d/cm.yaml", i), Data: data}
	}
	return newTree(t, files)
}

// gunzip reads with the standard library, as Flux does.
func gunzip(t failer, layer []byte) []byte {
	t.Helper()
	zr, err := gzip.NewReader(bytes.NewReader(layer))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(zr)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	segment := rapid.StringMatching(`[ab-]{1,2}|[a-zé日 _]{1,12}|x{95,160}`)
	dir := rapid.Map(rapid.SliceOfN(segment, 1, 4), func(s []string) string { return strings.Join(s, "/") })
	file := rapid.Custom(func(t *rapid.T) tree.File {
		return tree.File{
			Path:       dir.Draw(t, "name") + ".yaml",
			Data:       rapid.SliceOfN(rapid.Byte(), 0, 1100).Draw(t, "data"),
			Executable: rapid.Bool().Draw(t, "executable"),
		}
	})
	proptest.Check(t, func(t *rapid.T) {
		files := rapid.SliceOfNDistinct(file, 0, 10, func(f tree.File) string { return f.Path }).Draw(t, "files")
		want := newTree(t, files, rapid.SliceOfN(dir, 0, 3).Draw(t, "dirs")...)
		a := mustPack(t, want, Metadata{})
		content := gunzip(t, a.Layer.Data)
		if got := fmt.Sprintf("sha256:%x", sha256.Sum256(content)); got != a.ContentDigest {
			t.Fatalf("the tar hashes to %s, not %s", got, a.ContentDigest)
		}
		gotFiles, gotDirs := readStrictly(t, content)
		slices.Sort(gotDirs)
		if diff := cmp.Diff(slices.Collect(want.Files()), gotFiles, cmpopts.EquateEmpty()) + cmp.Diff(slices.Collect(want.Dirs()), gotDirs); diff != "" {
			t.Fatal(diff)
		}
	})
}

// readStrictly fails on anything in a tar that could tell one host from another.
func readStrictly(t failer, content []byte) (files []tree.File, dirs []string) {
	t.Helper()
	tr := tar.NewReader(bytes.NewReader(content))
	for previous := ""; ; {
		h, err := tr.Next()
		if errors.Is(err, io.EOF) {
			return files, dirs
		} else if err != nil {
			t.Fatal(err)
		}
		delete(h.PAXRecords, "path")
		if h.Name <= previous || h.Uid != 0 || h.Gid != 0 || h.Uname+h.Gname+h.Linkname != "" || h.ModTime.Unix() != 0 || len(h.PAXRecords) > 0 {
			t.Fatal("bad header after", previous, h)
		}
		previous = h.Name
		data, err := io.ReadAll(tr)
		switch {
		case err == nil && h.Typeflag == tar.TypeDir && h.Mode == 0o755:
			dirs = append(dirs, strings.TrimSuffix(h.Name, "/"))
		case err == nil && h.Typeflag == tar.TypeReg && (h.Mode == 0o644 || h.Mode == 0o755):
			files = append(files, tree.File{Path: h.Name, Data: data, Executable: h.Mode == 0o755})
		default:
			t.Fatal("bad entry", h, err)
		}
	}
}

func TestBlockBoundaries(t *testing.T) {
	for _, size := range []int{0, blockSize - 1, blockSize, blockSize + 1, 3 * blockSize} {
		want := bytes.Repeat([]byte("0123456"), size/7+1)[:size]
		w := newBlockWriter()
		if _, err := w.Write(want); err != nil {
			t.Fatal(err)
		}
		if layer, err := w.finish(); err != nil || !bytes.Equal(gunzip(t, layer), want) {
			t.Errorf("%d bytes do not come back: %v", size, err)
		}
	}
}

func TestLayerIgnoresCoresAndEarlierWork(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	trees := []*tree.Tree{manifests(t, 300), manifests(t, 7), sample(t)}
	var want []string
	for _, tr := range trees {
		runtime.GC() // two collections empty the pools
		runtime.GC()
		want = append(want, mustPack(t, tr, Metadata{}).Layer.Digest)
	}
	for _, cores := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(cores)
		var wg sync.WaitGroup
		for i, tr := range trees {
			wg.Go(func() {
				if a, err := Pack(tr, Metadata{}); err != nil || a.Layer.Digest != want[i] {
					t.Errorf("tree %d differs on %d cores (error: %v)", i, cores, err)
				}
			})
		}
		wg.Wait()
	}
}

func TestLayerIsAboutAsSmallAsGzip(t *testing.T) {
	layer := mustPack(t, manifests(t, 300), Metadata{}).Layer.Data
	var reference bytes.Buffer
	zw := gzip.NewWriter(&reference)
	if _, err := zw.Write(gunzip(t, layer)); errors.Join(err, zw.Close()) != nil {
		t.Fatal("compressing the reference failed")
	}
	if len(layer) > reference.Len()*105/100 {
		t.Errorf("the layer has %d bytes, against %d from gzip", len(layer), reference.Len())
	}
}

func TestContentDigest(t *testing.T) {
	a := mustPack(t, manifests(t, 150), Metadata{})
	layer := a.Layer.Data
	if got, err := ContentDigest(bytes.NewReader(layer), 1<<30); err != nil || got != a.ContentDigest {
		t.Errorf("got %s, %v; want %s", got, err, a.ContentDigest)
	}
	corrupt := slices.Clone(layer)
	corrupt[len(corrupt)-5] ^= 1
	for name, data := range map[string][]byte{"empty": nil, "text": []byte("kind: ConfigMap"), "truncated": layer[:len(layer)-1], "corrupt": corrupt} {
		if _, err := ContentDigest(bytes.NewReader(data), 1<<30); err == nil {
			t.Errorf("the %s layer has a digest", name)
		}
	}
}

func BenchmarkPack(b *testing.B) {
	for _, n := range []int{1, 10_000} {
		b.Run(fmt.Sprintf("files=%d", n), func(b *testing.B) {
			tr := manifests(b, n)
			b.ReportAllocs()
			for b.Loop() {
				mustPack(b, tr, Metadata{})
			}
		})
	}
}

func TestPathTooLongForATarHasRuleAndRemedy(t *testing.T) {
	_, err := Pack(newTree(t, []tree.File{{Path: strings.Repeat("x", 2<<20)}}), Metadata{})
	if found := report.Findings(err); len(found) != 1 || found[0].Rule != "file-name" || found[0].Remedy == "" || len(found[0].Message) > 400 {
		t.Errorf("got %.500v", found)
	}
}
