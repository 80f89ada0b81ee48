package output

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// disk maps slash paths to content. A directory's path ends in a slash.
type disk map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// named makes an artifact in which the .sh files are executable.
func named(t *testing.T, name string, content disk) Named {
	t.Helper()
	var files []tree.File
	var dirs []string
	for p, data := range content {
		if dir, ok := strings.CutSuffix(p, "/"); ok {
			dirs = append(dirs, dir)
		} else {
			files = append(files, tree.File{Path: p, Data: []byte(data), Executable: strings.HasSuffix(p, ".sh")})
		}
	}
	tr, err := tree.New(files, dirs...)
	must(t, err)
	a, err := pack.Pack(tr, pack.Metadata{})
	must(t, err)
	return Named{Name: name, Files: tr, Artifact: a}
}

func populate(t *testing.T, dir string, content disk) {
	t.Helper()
	for p, data := range content {
		parent, base := filepath.Split(p)
		must(t, os.MkdirAll(filepath.Join(dir, parent), 0o755))
		if base != "" {
			must(t, os.WriteFile(filepath.Join(dir, p), []byte(data), 0o644))
		}
	}
}

func snapshot(t *testing.T, dir string) disk {
	t.Helper()
	content, fsys := disk{}, os.DirFS(dir)
	must(t, fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case d.IsDir():
			content[name+"/"] = ""
		case d.Type() == fs.ModeSymlink:
			content[name] = "a link"
		default:
			var data []byte
			data, err = fs.ReadFile(fsys, name)
			content[name] = string(data)
		}
		return err
	}))
	return content
}

func wantDisk(t *testing.T, dir string, want disk) {
	t.Helper()
	if got := snapshot(t, dir); !maps.Equal(got, want) {
		t.Errorf("%s (-want +got):\n%s", dir, cmp.Diff(want, got))
	}
}

// wantRefusal checks that write fails with a remedy, and changes nothing in dir.
func wantRefusal(t *testing.T, dir string, write func() error, parts ...string) {
	t.Helper()
	before := snapshot(t, dir)
	err := write()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
	for _, f := range report.Findings(err) {
		if f.Rule != report.RuleOutput || f.Remedy == "" {
			t.Errorf("got %+v, want the output rule and a remedy", f)
		}
	}
	wantDisk(t, dir, before)
}
