package output

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWriteDirsReplacesItsOwnOutput(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	must(t, WriteDirs(t.Context(), dir, []Named{
		named(t, "shop", disk{"stale.yaml": "1", "x/y.yaml": "2"}),
		named(t, "api", disk{"a.yaml": "3"}),
	}))
	must(t, WriteDirs(t.Context(), dir, []Named{named(t, "shop", disk{"x": "4", "empty/": ""})}))
	wantDisk(t, dir, disk{
		Marker: markerHeader + ".\napi\nshop\n",
		"api/": "", "api/a.yaml": "3",
		"shop/": "", "shop/x": "4", "shop/empty/": "",
	})
}

func TestWriteDirsBesideTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	populate(t, dir, disk{"notes": "mine", "shop/": "", stagePrefix + "killed/1/a": ""})
	must(t, WriteDirs(t.Context(), dir, []Named{named(t, "shop", disk{"a": "1"})}))
	wantDisk(t, dir, disk{Marker: markerHeader + "shop\n", "notes": "mine", "shop/": "", "shop/a": "1"})
}

func TestWriteDirsNeverReplacesTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	populate(t, dir, disk{Marker: ".\r\n# apps\r\nlink\r\n", "apps/a.yaml": "mine", "file": "mine"})
	must(t, os.Symlink("apps", filepath.Join(dir, "link")))
	var artifacts []Named
	for _, name := range []string{"free", "apps", "file", "link"} {
		artifacts = append(artifacts, named(t, name, disk{"b": ""}))
	}
	wantRefusal(t, dir, func() error { return WriteDirs(t.Context(), dir, artifacts) }, "apps exists", "file exists", "link exists")
}

func TestBadNames(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"", ".", "..", "a/b", "a\nb", "a ", "#a", Marker, "twice"} {
		artifacts := []Named{named(t, "twice", nil), named(t, name, nil)}
		wantRefusal(t, dir, func() error { return WriteDirs(t.Context(), dir, artifacts) })
		wantRefusal(t, dir, func() error { return WriteLayout(t.Context(), dir, artifacts) })
	}
}

func TestPathsThatDifferOnlyInCase(t *testing.T) {
	dir := t.TempDir()
	populate(t, dir, disk{"probe": ""})
	_, err := os.Stat(filepath.Join(dir, "PROBE"))
	ignoresCase := err == nil

	write := func() error { return WriteDirs(t.Context(), dir, []Named{named(t, "shop", disk{"a": "1", "A": "2"})}) }
	if ignoresCase {
		wantRefusal(t, dir, write, "differs only in case")
		return
	}
	must(t, write())
	wantDisk(t, filepath.Join(dir, "shop"), disk{"a": "1", "A": "2"})
}
