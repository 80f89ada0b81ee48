package scenario

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// capped is a project in which fluxpack runs as a process that the kernel ends
// if it takes too much memory or CPU time.
type capped struct {
	*testing.T
	dir, home string
	memoryMiB int
	env       []string
	stdin     io.Reader
}

const cappedSeconds = 20

func newCapped(t *testing.T) *capped {
	return &capped{T: t, dir: t.TempDir(), home: t.TempDir(), memoryMiB: 512}
}

func (c *capped) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// write takes names and contents in turn.
func (c *capped) write(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		sourcetest.Files{pair[0]: {Data: pair[1]}}.Write(c, c.dir)
	}
}

// artifact writes a config with the source s, and one artifact that has these keys.
func (c *capped) artifact(source, keys string) {
	c.write("fluxpack.yaml", fmt.Sprintf("version: 1\nsources: {s: {%s}}\nartifacts: [{name: app, %s}]\n", source, keys))
}

// exits runs a command line, and expects that code and each text in its standard error.
func (c *capped) exits(code int, args string, texts ...string) {
	c.Helper()
	caps := fmt.Sprintf("ulimit -d %d && ulimit -t %d && ", c.memoryMiB<<10, cappedSeconds)
	// The race detector maps terabytes, and is many times slower.
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		caps = ""
	}
	cmd := exec.CommandContext(c.Context(), "sh", append([]string{"-c", caps + `exec fluxpack "$@"`, "sh"}, strings.Fields(args)...)...)
	// Go's own memory grows with the number of cores.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.home, "TMPDIR=" + c.home, "GOMAXPROCS=2"}, c.env...)
	for name, value := range sourcetest.CloudEnv() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stderr strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stderr = c.dir, c.stdin, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		c.Fatal(err)
	}
	missing := slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(stderr.String(), text) })
	if got := cmd.ProcessState.ExitCode(); got != code || len(missing) > 0 {
		c.Errorf("%s: exit code %d, want %d; missing %q from:\n%.1500s", args, got, code, missing, &stderr)
	}
}

// refuses expects the refusal of the named limit.
func (c *capped) refuses(name, args string, texts ...string) {
	c.Helper()
	c.exits(2, args, append(texts, "exceeds the "+name+" limit of ", "[limit", "--limit "+name+"=")...)
}

// sparse makes a file that takes no room.
func (c *capped) sparse(name string, size int64) {
	c.write(name, "")
	c.must(os.Truncate(filepath.Join(c.dir, name), size))
}

const smallObject = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: a}\n"

// member is an entry of an archive. Its data is the target of a link.
type member struct {
	name, data string
	kind       byte // a tar type; 0 is a file
}

func (c *capped) gzipped(data []byte) []byte {
	var out bytes.Buffer
	zw := gzip.NewWriter(&out)
	_, err := zw.Write(data)
	c.must(err)
	c.must(zw.Close())
	return out.Bytes()
}

func (c *capped) tgz(members ...member) string {
	var out bytes.Buffer
	tw := tar.NewWriter(&out)
	for _, m := range members {
		if m.kind != 0 {
			c.must(tw.WriteHeader(&tar.Header{Typeflag: m.kind, Name: m.name, Linkname: m.data}))
			continue
		}
		c.must(tw.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.data))}))
		_, err := io.WriteString(tw, m.data)
		c.must(err)
	}
	c.must(tw.Close())
	return string(c.gzipped(out.Bytes()))
}

func (c *capped) zip(members ...member) string {
	var out bytes.Buffer
	zw := zip.NewWriter(&out)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name}
		if header.SetMode(0o644); m.kind == tar.TypeSymlink {
			header.SetMode(fs.ModeSymlink)
		}
		w, err := zw.CreateHeader(header)
		c.must(err)
		_, err = io.WriteString(w, m.data)
		c.must(err)
	}
	c.must(zw.Close())
	return out.String()
}

// repository returns an empty one, and the address at which git serves it.
func (c *capped) repository() (*sourcetest.Repo, string) {
	root := c.TempDir()
	return sourcetest.InitRepo(c, filepath.Join(root, "r")), sourcetest.StartGit(c, sourcetest.GitOptions{Root: root}).URL + "/r"
}

// commitTree makes main a commit of that tree.
func commitTree(repo *sourcetest.Repo, hash string) {
	repo.Git("update-ref", "refs/heads/main", repo.Git("commit-tree", "-m", "Add a tree", hash))
}
