package scenario

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// workplace is a checkout with one artifact, in which fluxpack runs as a process of its own.
type workplace struct {
	t         *testing.T
	root, dir string
	registry  *registrytest.Registry
	env       map[string]string
	// user is nil for the test's own.
	user   *syscall.Credential
	stdout *os.File
}

func newWorkplace(t *testing.T) *workplace {
	root, err := os.MkdirTemp("", "workplace") // t.TempDir is closed to other users
	w := &workplace{t: t, root: root, dir: filepath.Join(root, "checkout"), registry: registrytest.Start(t), env: sourcetest.CloudEnv()}
	w.must(errors.Join(err, os.Chmod(root, 0o755)))
	t.Cleanup(func() { w.must(os.RemoveAll(root)) })
	w.env["HOME"], w.env["TMPDIR"] = w.open("home"), w.open("tmp")
	w.configure("", "")
	w.edit("1")
	return w
}

func (w *workplace) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// open returns a new directory, beside the checkout, that anybody may write to.
func (w *workplace) open(name string) string {
	dir := filepath.Join(w.root, name)
	w.must(errors.Join(os.Mkdir(dir, 0o777), os.Chmod(dir, 0o777)))
	return dir
}

func (w *workplace) configure(sources, includes string) {
	sourcetest.Files{"fluxpack.yaml": {Data: "version: 1\nsources: {" + sources + "}\nartifacts:\n  - {name: app, url: '" +
		w.registry.Repository("app").URL() + "', include: [{fromPath: app}, " + includes + "]}\n"}}.Write(w.t, w.dir)
}

func configMap(name, value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: apps}, data: {value: '" + value + "'}}\n"
}

func (w *workplace) edit(value string) {
	sourcetest.Files{"app/cm.yaml": {Data: configMap("app", value)}}.Write(w.t, w.dir)
}

// run checks the exit code, and that the standard error matches each pattern. It
// allows no error without a rule of its own and a remedy.
func (w *workplace) run(args string, code int, patterns ...string) {
	w.t.Helper()
	// This path leads to the test's binary even through directories that the user may not enter.
	cmd := exec.CommandContext(w.t.Context(), "/proc/self/exe")
	cmd.Args, cmd.Dir = append([]string{"fluxpack"}, strings.Fields(args)...), w.dir
	for name, value := range w.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stderr strings.Builder
	cmd.Stderr, cmd.SysProcAttr = &stderr, &syscall.SysProcAttr{Credential: w.user}
	if w.stdout != nil {
		cmd.Stdout = w.stdout
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	w.t.Logf("fluxpack %s\n%s", args, &stderr)
	if got := cmd.ProcessState.ExitCode(); got != code {
		w.t.Errorf("%s: exit code %d, want %d", args, got, code)
	}
	if text := stderr.String(); strings.Contains(text, "[error") || strings.Contains(text, ".fluxpack-stage") ||
		code > 1 && !strings.Contains(text, "hint:") {
		w.t.Errorf("%s: an error lacks its rule or its remedy, or names a staging file", args)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(stderr.String()) {
			w.t.Errorf("%s: the standard error does not match %s", args, pattern)
		}
	}
}

// holdings returns every path below dir, with the content of files.
func (w *workplace) holdings(dir string) map[string]string {
	all := map[string]string{}
	w.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		all[path] = string(data)
		return err
	}))
	return all
}

// smallDisk mounts a file system of 1 MiB beside the checkout.
func (w *workplace) smallDisk() string {
	dir := w.open("disk")
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		w.t.Skipf("FULL DISKS ARE NOT TESTED: cannot mount a tmpfs (%v); run as root, or under `unshare -Urm`", err)
	}
	w.t.Cleanup(func() { w.must(syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// fill leaves that many bytes free on a small disk.
func (w *workplace) fill(disk string, free int64) {
	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		w.t.Fatalf("the disk did not fill up: %v", err)
	}
	info, err := os.Stat(filler)
	w.must(err)
	w.must(os.Truncate(filler, info.Size()-free))
}
