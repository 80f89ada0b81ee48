package output_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/output/outputtest"
)

func TestWriteDirsReplacesItsOwnOutput(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	outputtest.Must(t, output.WriteDirs(t.Context(), dir, []output.Named{
		outputtest.Named(t, "shop", outputtest.Disk{"stale.yaml": "1", "x/y.yaml": "2"}),
		outputtest.Named(t, "api", outputtest.Disk{"a.yaml": "3"}),
	}))
	outputtest.Must(t, output.WriteDirs(t.Context(), dir,
		[]output.Named{outputtest.Named(t, "shop", outputtest.Disk{"x": "4", "empty/": ""})}))
	outputtest.WantDisk(t, dir, outputtest.Disk{
		output.Marker: markerHeader + ".\napi\nshop\n",
		"api/":        "", "api/a.yaml": "3",
		"shop/": "", "shop/x": "4", "shop/empty/": "",
	})
}

func TestWriteDirsBesideTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	outputtest.Populate(t, dir, outputtest.Disk{"notes": "mine", "shop/": "", output.OwnPrefix + "stage-killed/1/a": ""})
	outputtest.Must(t, output.WriteDirs(t.Context(), dir, []output.Named{outputtest.Named(t, "shop", outputtest.Disk{"a": "1"})}))
	outputtest.WantDisk(t, dir, outputtest.Disk{output.Marker: markerHeader + "shop\n", "notes": "mine", "shop/": "", "shop/a": "1"})
}

func TestWriteDirsNeverReplacesTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	outputtest.Populate(t, dir, outputtest.Disk{output.Marker: ".\r\n# apps\r\nlink\r\n", "apps/a.yaml": "mine", "file": "mine"})
	outputtest.Must(t, os.Symlink("apps", filepath.Join(dir, "link")))
	var artifacts []output.Named
	for _, name := range []string{"free", "apps", "file", "link"} {
		artifacts = append(artifacts, outputtest.Named(t, name, outputtest.Disk{"b": ""}))
	}
	outputtest.WantRefusal(t, dir, func() error {
		return output.WriteDirs(t.Context(), dir, artifacts)
	}, "apps exists", "file exists", "link exists")
}

func TestBadNames(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"", ".", "..", "a/b", "a\nb", "a ", "#a", output.Marker, "twice"} {
		artifacts := []output.Named{outputtest.Named(t, "twice", nil), outputtest.Named(t, name, nil)}
		outputtest.WantRefusal(t, dir, func() error { return output.WriteDirs(t.Context(), dir, artifacts) })
	}
}

func TestPathsThatDifferOnlyInCase(t *testing.T) {
	dir := t.TempDir()
	outputtest.Populate(t, dir, outputtest.Disk{"probe": ""})
	_, err := os.Stat(filepath.Join(dir, "PROBE"))
	ignoresCase := err == nil

	write := func() error {
		return output.WriteDirs(t.Context(), dir, []output.Named{outputtest.Named(t, "shop", outputtest.Disk{"a": "1", "A": "2"})})
	}
	if ignoresCase {
		outputtest.WantRefusal(t, dir, write, "differs only in case")
		return
	}
	outputtest.Must(t, write())
	outputtest.WantDisk(t, filepath.Join(dir, "shop"), outputtest.Disk{"a": "1", "A": "2"})
}

const markerHeader = "# Output of fluxpack. Builds replace what is named below, and never pack it.\n"
