package source_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func pathFixture(t *testing.T, content files, _ sourcetest.Middleware) fixture {
	dir := t.TempDir()
	content.Write(t, dir)
	return fixture{good: []string{"path: " + dir}, missing: []string{"path: " + filepath.Join(dir, "absent")}}
}

func link(target string) sourcetest.File { return sourcetest.File{Data: target, Kind: tree.KindLink} }

func TestPathRewritesAbsoluteLinksInsideIt(t *testing.T) {
	parent := t.TempDir()
	dir, alias := filepath.Join(parent, "src"), filepath.Join(parent, "alias")
	files{
		"alias":         link(dir),
		"src/top":       link(dir + "/a/f"),
		"src/a/b/deep":  link(dir + "/a/f"),
		"src/a/aliased": link(alias + "/a/f"),
		"src/a/root":    link(dir),
		"src/sibling":   link(dir + "-other/f"),
		"src/climbs":    link(dir + "/../f"),
	}.Write(t, parent)
	for _, root := range []string{dir, alias} {
		wantFiles(t, open(t, "path: "+root), files{
			"top":       link("a/f"),
			"a/b/deep":  link("../../a/f"),
			"a/aliased": link("../a/f"),
			"a/root":    link("../."),
			"sibling":   link(dir + "-other/f"),
			"climbs":    link("../f"),
		})
	}
}

func TestPathIsConfined(t *testing.T) {
	parent := t.TempDir()
	files{"outside/f": {Data: "private"}, "src/out": link("../outside")}.Write(t, parent)
	r := open(t, "path: "+filepath.Join(parent, "src")).Files
	for _, dir := range []string{"out", "../outside"} {
		if data, err := r.Read(dir + "/f"); err == nil {
			t.Errorf("read %q through %s", data, dir)
		}
		if entries, err := r.List(dir); err == nil {
			t.Errorf("listed %v through %s", entries, dir)
		}
	}
}

func TestPathIsNotAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "f")
	must(t, os.WriteFile(file, nil, 0o600))
	fail(t, "path: "+file).blamesInput("is not a directory")
}
