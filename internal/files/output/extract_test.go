package output_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/output/outputtest"
)

func TestExtractCreatesAndMerges(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	outputtest.Must(t, output.Extract(t.Context(), dir, outputtest.Named(t, "", outputtest.Disk{"d/a": "1"}).Files))
	outputtest.Populate(t, dir, outputtest.Disk{"d/mine": "2"})
	for range 2 {
		outputtest.Must(t, output.Extract(t.Context(), dir,
			outputtest.Named(t, "", outputtest.Disk{"d/a": "1", "d/run.sh": "3", "e/empty/": ""}).Files))
		outputtest.WantDisk(t, dir, outputtest.Disk{"d/": "", "d/a": "1", "d/mine": "2", "d/run.sh": "3", "e/": "", "e/empty/": ""})
	}
}

func TestExtractListsEveryClash(t *testing.T) {
	top := t.TempDir()
	outputtest.Populate(t, top, outputtest.Disk{"outside/b": "1", "out/edited": "1", "out/file": "", "out/dir/": "", "out/.git/HEAD": ""})
	dir := filepath.Join(top, "out")
	outputtest.Must(t, os.Symlink("../outside", filepath.Join(dir, "linked")))
	outputtest.Must(t, os.Symlink("../outside/new", filepath.Join(dir, "dangling")))
	files := outputtest.Named(t, "", outputtest.Disk{
		"added": "", "edited": "2", "file/a": "", "dir": "", "linked/a": "", "dangling": "", ".git/new": "", output.Marker: "dir",
	}).Files
	outputtest.WantRefusal(t, top, func() error { return output.Extract(t.Context(), dir, files) },
		"edited (other content)", "file (not a directory)", "dir (not a regular file)", "linked (a link)", "dangling (a link)",
		"new (inside an existing Git directory)", output.Marker+" (a name that fluxpack keeps")
}

func TestExtractCutsALongListOfClashes(t *testing.T) {
	dir, mine, theirs := t.TempDir(), outputtest.Disk{}, outputtest.Disk{}
	for i := range 23 {
		mine[fmt.Sprint(i)], theirs[fmt.Sprint(i)] = "mine", "theirs"
	}
	outputtest.Populate(t, dir, mine)
	outputtest.WantRefusal(t, dir, func() error {
		return output.Extract(t.Context(), dir, outputtest.Named(t, "", theirs).Files)
	}, "and 3 more")
}
