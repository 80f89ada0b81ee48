package provenance

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestIgnoredAgreesWithGit(t *testing.T) {
	dir, _ := newCheckout(t)
	write(t, dir, ".git/info/exclude", "local\nback\n")
	write(t, dir, ".gitignore", "\ufeff.env\r\n# comment\n!back\n*.log  \n!keep.log\n/top\nbuild/\n!build/kept\n"+
		"cache/**\n!cache/kept\na/**/z\n{x,y}\n\\#hash\nn[!0-9]\nvendor\n[broken\n")
	write(t, dir, "apps/.gitignore", "!debug.log\n/web/secret\n")
	write(t, dir, "only/.gitignore", "*\n!*/\n!*.yaml\n")
	for name := range strings.FieldsSeq(`.env apps/.env local back x.log keep.log top apps/top build/kept build/sub/a apps/build
		cache/a cache/kept a/z a/b/c/z a/b/y x {x,y} #hash na n1 debug.log apps/debug.log apps/web/secret web/secret
		only/a.txt only/d/a.txt only/d/a.yaml tracked.log vendor/tracked vendor/new`) {
		write(t, dir, name, "")
	}
	git(t, dir, "add", "--force", "tracked.log", "vendor/tracked")

	var names []string
	isDir := map[string]bool{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err == nil && name != "." {
			names, isDir[name] = append(names, name), d.IsDir()
		}
		return err
	}))
	want := strings.Fields(git(t, dir, append([]string{"check-ignore"}, names...)...))

	for _, format := range []string{"--index-version=2", "--index-version=4", "--split-index"} {
		git(t, dir, "update-index", format)
		ignored := GitIgnored(dir)
		var wg sync.WaitGroup
		for _, name := range names {
			wg.Go(func() {
				if got := ignored.Match(filepath.Join(dir, name), isDir[name]); got != slices.Contains(want, name) {
					t.Errorf("%s: Match(%s) = %v, unlike Git", format, name, got)
				}
			})
		}
		wg.Wait()
	}
}

func TestIgnoredAcrossCheckouts(t *testing.T) {
	upstream, _ := newCheckout(t)
	dir, _ := newCheckout(t)
	git(t, dir, "submodule", "add", fileURL(upstream), "sub")
	write(t, dir, ".git/info/exclude", "*.yaml\n")
	write(t, dir, "sub/.gitignore", ".env\n")
	linked, alias := filepath.Join(tempDir(t), "linked"), filepath.Join(tempDir(t), "alias")
	git(t, dir, "worktree", "add", linked)
	git(t, linked, "sparse-checkout", "set", "--sparse-index", "apps")
	must(t, os.Symlink(dir, alias))

	for _, tc := range []struct {
		root, path string
		want       bool
	}{
		{dir, filepath.Join(dir, "sub/apps/new.yaml"), false},
		{dir, filepath.Join(dir, "sub/apps/.env"), true},
		{dir, filepath.Join(alias, "new.yaml"), true},
		{dir, filepath.Join(upstream, "new.yaml"), false},
		{linked, filepath.Join(linked, "apps/web/new.yaml"), true},
		{linked, filepath.Join(linked, "apps/web/cm.yaml"), false},
		{"", filepath.Join(dir, "new.yaml"), false},
	} {
		if got := GitIgnored(tc.root).Match(tc.path, false); got != tc.want {
			t.Errorf("Match(%s) = %v", tc.path, got)
		}
	}
}

func TestIgnoredReadsTheIndexOnlyAfterAMatch(t *testing.T) {
	dir, _ := newCheckout(t)
	write(t, dir, ".gitignore", ".env\n")
	ignored := GitIgnored(dir)
	ignored.tracked = func() []string {
		t.Error("the index was read")
		return nil
	}
	if ignored.Match(filepath.Join(dir, "apps/web/cm.yaml"), false) {
		t.Error("a file that matches no rule is ignored")
	}
}
