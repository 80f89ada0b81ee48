package output

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestExtractCreatesAndMerges(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	must(t, Extract(t.Context(), dir, named(t, "", disk{"d/a": "1"}).Files))
	populate(t, dir, disk{"d/mine": "2"})
	for range 2 {
		must(t, Extract(t.Context(), dir, named(t, "", disk{"d/a": "1", "d/run.sh": "3", "e/empty/": ""}).Files))
		wantDisk(t, dir, disk{"d/": "", "d/a": "1", "d/mine": "2", "d/run.sh": "3", "e/": "", "e/empty/": ""})
	}
}

func TestExtractListsEveryClash(t *testing.T) {
	top := t.TempDir()
	populate(t, top, disk{"outside/b": "1", "out/edited": "1", "out/file": "", "out/dir/": "", "out/.git/HEAD": ""})
	dir := filepath.Join(top, "out")
	must(t, os.Symlink("../outside", filepath.Join(dir, "linked")))
	must(t, os.Symlink("../outside/new", filepath.Join(dir, "dangling")))
	files := named(t, "", disk{
		"added": "", "edited": "2", "file/a": "", "dir": "", "linked/a": "", "dangling": "", ".git/new": "", Marker: "dir",
	}).Files
	wantRefusal(t, top, func() error { return Extract(t.Context(), dir, files) },
		"edited (other content)", "file (not a directory)", "dir (not a regular file)", "linked (a link)", "dangling (a link)",
		"new (inside an existing Git directory)", Marker+" (a name that fluxpack keeps")
}

func TestExtractCutsALongListOfClashes(t *testing.T) {
	dir, mine, theirs := t.TempDir(), disk{}, disk{}
	for i := range maxClashes + 3 {
		mine[fmt.Sprint(i)], theirs[fmt.Sprint(i)] = "mine", "theirs"
	}
	populate(t, dir, mine)
	wantRefusal(t, dir, func() error { return Extract(t.Context(), dir, named(t, "", theirs).Files) }, "and 3 more")
}
