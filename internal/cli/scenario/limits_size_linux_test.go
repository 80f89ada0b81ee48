package scenario

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/flate"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

const (
	wholeSource = "include: [{source: s}]"
	// Seventeen blocks are just past the default of unpacked-size.
	zeroBlock, zeroBlocks = 64 << 20, 17
)

// swollenTar has files of zeros that are each far within the limit.
func (c *capped) swollenTar() string {
	var out []byte
	zeros := c.gzipped(make([]byte, zeroBlock))
	for i := range zeroBlocks {
		var header bytes.Buffer
		c.must(tar.NewWriter(&header).WriteHeader(&tar.Header{Name: fmt.Sprint(i), Size: zeroBlock}))
		out = append(append(out, c.gzipped(header.Bytes())...), zeros...)
	}
	return string(append(out, c.gzipped(make([]byte, 1024))...))
}

func (c *capped) swollenZip() string {
	var out, deflated bytes.Buffer
	zeros := make([]byte, zeroBlock)
	fw, _ := flate.NewWriter(&deflated, flate.DefaultCompression)
	_, _ = fw.Write(zeros)
	c.must(fw.Close())
	zw, sum := zip.NewWriter(&out), crc32.ChecksumIEEE(zeros)
	for i := range zeroBlocks {
		w, err := zw.CreateRaw(&zip.FileHeader{
			Name: fmt.Sprint(i), Method: zip.Deflate, CRC32: sum, CompressedSize64: uint64(deflated.Len()), UncompressedSize64: zeroBlock,
		})
		c.must(err)
		_, _ = w.Write(deflated.Bytes())
	}
	c.must(zw.Close())
	return out.String()
}

type endlessZeros struct{}

func (endlessZeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestLimitsOnArchives(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	c.write("in/a.tgz", c.swollenTar(), "in/a.zip", c.swollenZip())
	for _, name := range []string{"a.tgz", "a.zip"} {
		c.artifact("path: in", "include: [{source: s, fromPath: "+name+", extract: true, optional: true}]")
		c.refuses("unpacked-size", "build --no-check", name, "1GiB")
	}

	var many []member
	for i := range 100 {
		many = append(many, member{name: fmt.Sprint(i), data: strings.Repeat("x", 1000)})
	}
	c.write("in/many.tgz", c.tgz(many...), "in/many.zip", c.zip(many...), "in/deep.tgz", c.tgz(member{name: strings.Repeat("d/", 300) + "a"}))
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(c.dir, "in"))))
	defer server.Close()
	c.artifact("http: "+server.URL+"/many.zip", wholeSource)
	c.refuses("files", "build --no-check --limit files=99", "many.zip")
	c.artifact("http: "+server.URL+"/deep.tgz", wholeSource)
	c.refuses("nesting", "build --no-check", "deep.tgz")
	c.exits(0, "build --no-check --limit nesting=301")
	// Archives that pass one by one are all in memory together.
	c.artifact("path: in", `include: [{source: s, fromPath: "many.*", extract: true, ignore: ["1*", "2*"]}]`)
	c.refuses("files", "build --no-check --limit files=150", "what is extracted")
}

func TestLimitsOnPublishedArtifacts(t *testing.T) {
	t.Parallel()
	c, reg := newCapped(t), registrytest.Start(t)
	ref := "oci://" + reg.Host + "/app"
	for tag, padding := range map[string]int{"small": 0, "latest": 1 << 20} {
		layer := c.tgz(member{name: "a.yaml", data: smallObject + strings.Repeat("\n", padding)})
		reg.Publish("app", tag, nil, registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte(layer)})
	}
	c.exits(0, "copy "+ref+" layout:stored")
	c.write("in/a.yaml", smallObject)
	c.artifact("oci: "+ref, wholeSource)
	for _, args := range []string{
		"build", "pull " + ref + " out", "inspect " + ref, "inspect layout:stored", "diff " + ref + ":small " + ref,
		"diff " + ref + ":small layout:stored",
		"diff " + ref + ":latest --path in", "push " + ref + ":latest --path in", "promote " + ref + ":latest --tag other",
	} {
		c.refuses("unpacked-size", args+" --limit unpacked-size=512KiB")
	}
	for _, args := range []string{"build", "copy " + ref + " layout:other", "copy layout:stored layout:other"} {
		c.refuses("source-size", args+" --limit source-size=1KiB")
	}
	c.exits(0, "push "+ref+":latest --path in --allow-delete --limit unpacked-size=512KiB", "cannot tell what")
}

func TestLimitsOnEndlessInput(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(w, endlessZeros{})
	}))
	defer server.Close()
	c.artifact("http: "+server.URL+"/a.yaml", "include: [{source: s, optional: true}]")
	c.memoryMiB = 256
	c.refuses("source-size", "build --limit source-size=300MiB", `source "s"`)
	c.write("in/kustomization.yaml", "resources: ["+server.URL+"/a.yaml]")
	c.artifact("path: in", "include: [{source: s, overlay: .}]")
	c.refuses("source-size", "build --limit source-size=1MiB", "kustomization.yaml:1")
	c.refuses("source-size", "render install --version v2.8.8 --limit source-size=1MiB --base-url "+server.URL)
	if got := requests.Load(); got != 3 {
		t.Errorf("three runs made %d requests", got)
	}

	c.stdin = endlessZeros{}
	for _, args := range []string{"import -", "push oci://127.0.0.1:1/a:b --offline --path -", "build -c /dev/stdin"} {
		c.refuses("unpacked-size", args+" --limit unpacked-size=1MiB")
	}
}

func TestLimitsOnDirectories(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	c.artifact("path: in", wholeSource)
	c.sparse("in/sparse.yaml", 100<<30)
	for _, args := range []string{
		"build --no-check", "import in", "init --dry-run", "push oci://127.0.0.1:1/a:b --offline --resolve-symlinks --path in",
	} {
		c.refuses("unpacked-size", args, "sparse.yaml")
	}
	c.sparse("fluxpack.lock", 100<<30)
	c.refuses("unpacked-size", "build", "fluxpack.lock")

	c = newCapped(t)
	c.artifact("path: in", `include: [{source: s, optional: true, ignore: [d/]}]`)
	c.write("in/a.yaml", smallObject, "in/"+strings.Repeat("d/", 300)+"b.yaml", "")
	c.refuses("nesting", "build", "source s")

	// Links share their target's bytes in memory, but not in the layer.
	c = newCapped(t)
	c.artifact("path: in", wholeSource)
	c.sparse("in/a", 16<<20)
	for i := range 100 {
		c.must(os.Symlink("a", filepath.Join(c.dir, "in", fmt.Sprint(i))))
	}
	c.refuses("unpacked-size", "build --no-check", "the artifact")
}

func TestLimitsOnGit(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	repo, url := c.repository()
	blob := repo.GitWithInput(strings.Repeat("x", 1<<20), "hash-object", "-w", "--stdin")
	commitTree(repo, repo.GitWithInput("100644 blob "+blob+"\ta\n100644 blob "+blob+"\tb\n", "mktree"))
	c.artifact("git: "+url, wholeSource)
	c.refuses("source-size", "build --no-check --limit source-size=500", "the download exceeds")
	c.refuses("source-size", "build --no-check --limit source-size=100KiB", "once inflated")
	for _, address := range []string{url, repo.Dir} {
		c.artifact("git: "+address, wholeSource)
		c.refuses("unpacked-size", "build --no-check --limit unpacked-size=1000KiB", "the object")
		c.refuses("unpacked-size", "build --no-check --limit unpacked-size=1500KiB", "what is read")
	}

	// Nine trees stand for 16^8 directories.
	hash := repo.GitWithInput("", "mktree")
	for range 8 {
		var entries string
		for i := range 16 {
			entries += fmt.Sprintf("040000 tree %s\t%x\n", hash, i)
		}
		hash = repo.GitWithInput(entries, "mktree")
	}
	commitTree(repo, hash)
	c.artifact("git: "+url, wholeSource)
	c.refuses("files", "build", "source s", "250000")
	c.write("fluxpack.yaml", fmt.Sprintf(
		"version: 1\nsources: {s: {git: %s}}\nartifacts: [{each: {source: s, match: '{a}/'}, name: 'a{a}', %s}]", url, wholeSource))
	c.refuses("files", "build --limit files=10000", "source s")
}

func TestLimitsOnBuckets(t *testing.T) {
	t.Parallel()
	c, s3 := newCapped(t), sourcetest.StartS3(t, sourcetest.S3Options{PageSize: 2})
	for i := range 5 {
		s3.Put("gitops", fmt.Sprint(i), strings.Repeat("x", 1000))
	}
	c.artifact("bucket: s3://gitops, endpoint: "+s3.URL, wholeSource)
	c.refuses("files", "build --no-check --limit files=4", "s3://gitops exceeds")
	c.refuses("source-size", "build --no-check --limit source-size=4999", "s3://gitops")
	c.refuses("unpacked-size", "build --no-check --limit unpacked-size=4999", "s3://gitops")
	c.exits(0, "lock")
	c.refuses("source-size", "build --no-check --limit source-size=4999", "s3://gitops")

	c, gcs := newCapped(t), sourcetest.StartGCS(t, sourcetest.StoreOptions{})
	gcs.Put("a", sourcetest.Blob{Data: string(c.gzipped(make([]byte, 1<<20))), Gzipped: true})
	c.artifact("bucket: gs://gitops, endpoint: "+gcs.URL, wholeSource)
	c.refuses("source-size", "build --no-check --limit source-size=100KiB", "once inflated")
}

func TestWhatIsNotIncludedCostsNoMemory(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	// GOGC does away with the ballast, which counts against the cap though it is never touched.
	c.memoryMiB, c.env = 160, []string{"GOGC=100"}
	large := strings.Repeat("\x00", c.memoryMiB<<20)

	repo, url := c.repository()
	const stream = "commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 0\nM 644 inline app/a.yaml\ndata %d\n%s\n" +
		"M 644 inline large\ndata %d\n"
	repo.GitWithInput(fmt.Sprintf(stream, len(smallObject), smallObject, len(large))+large,
		"-c", "core.compression=1", "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet")
	s3 := sourcetest.StartS3(t, sourcetest.S3Options{})
	s3.Put("gitops", "app/a.yaml", smallObject)
	s3.Put("gitops", "large", large)
	c.write("in/app/a.yaml", smallObject)
	c.sparse("in/large", 100<<30)

	for _, source := range []string{"git: " + url, "git: " + repo.Dir, "bucket: s3://gitops, endpoint: " + s3.URL, "path: in"} {
		c.artifact(source, "include: [{source: s, fromPath: app}]")
		c.exits(0, "build --no-check")
	}
}
