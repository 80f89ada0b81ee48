package scenario

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// nobody makes modes count: they mean nothing to root.
func (w *workplace) nobody() {
	if os.Getuid() != 0 {
		return
	}
	const id = 65534
	if err := os.Chown(w.env["TMPDIR"], id, id); err != nil {
		w.t.Skipf("PERMISSIONS ARE NOT TESTED: root is the only user here (%v)", err)
	}
	w.user = &syscall.Credential{Uid: id, Gid: id}
}

// protect makes every directory from dir down read-only until the test ends.
func (w *workplace) protect(dir string) {
	w.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		w.t.Cleanup(func() { _ = os.Chmod(path, 0o755) })
		return os.Chmod(path, 0o555)
	}))
}

func TestReadOnlyCheckoutAndHome(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, configMap("b", ""))
	}))
	defer server.Close()
	w.configure("b: {http: '"+server.URL+"/b.yaml'}", "{source: b}")
	sourcetest.InitRepo(t, w.dir).Commit(nil)
	w.nobody()
	w.protect(w.dir)
	w.protect(w.env["HOME"])
	closed := w.open("closed")
	w.must(os.Chmod(closed, 0))
	out := w.open("out")

	for _, home := range []string{w.env["HOME"], filepath.Join(w.root, "absent", "home"), closed, ""} {
		w.env["HOME"] = home
		w.must(os.Chmod(w.root, 0o555))
		for _, args := range []string{"check", "push", "diff", "build --dir " + out} {
			w.run(args, 0, "warning: cannot write to the cache", "--cache-dir")
		}
		w.must(os.Chmod(w.root, 0o755))
	}
	w.env["TMPDIR"] = closed
	w.run("push", 0)

	const denied, remedy = "permission denied", "hint: make it writable for this user, or "
	w.run("build", 2, `\.fluxpack/layout: .*`+denied, remedy+".*--layout or --dir")
	w.run("build --dir out", 2, "to out: .*"+denied, remedy+"name another directory\n")
	w.run("lock", 2, "fluxpack.lock: "+denied, remedy+"run `fluxpack lock` in a checkout")
	w.run("init --force", 2, "fluxpack.yaml: "+denied, remedy+".*--dry-run")
	w.run("init --dry-run", 0)
	w.run("schema --write", 2, denied, remedy)
	w.run("push --report report.json", 2, "report.json: "+denied, remedy)
}

func TestUnreadableInput(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"app/cm.yaml", "app/private"} {
		w := newWorkplace(t)
		sourcetest.Files{
			"app/private/cm.yaml": {Data: configMap("private", "")}, "app/other.yaml": {Data: configMap("other", "")},
		}.Write(t, w.dir)
		w.nobody()
		w.must(os.Chmod(filepath.Join(w.dir, name), 0))
		w.run("push", 2, name+`.*permission denied \[unreadable`, "hint: let this user read it")
		if w.registry.Writes() > 0 {
			t.Error("an artifact was pushed without " + name)
		}
		sourcetest.Files{".sourceignore": {Data: "/" + name + "\n"}}.Write(t, w.dir)
		w.run("check", 0)
		w.must(os.Chmod(filepath.Join(w.dir, name), 0o755))
	}
}
