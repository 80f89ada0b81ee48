package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestFailedWriteChangesNothing(t *testing.T) {
	dir := t.TempDir()
	kept := filepath.Join(dir, "b")
	if err := errors.Join(Write(kept, []byte("old"), 0o644), os.Mkdir(filepath.Join(dir, "a"), 0o755)); err != nil {
		t.Fatal(err)
	}
	if WriteAll(dir, map[string][]byte{"a": nil, "b": []byte("new")}, 0o644) == nil {
		t.Fatal("a directory was replaced")
	}
	data, _ := os.ReadFile(kept)
	entries, _ := os.ReadDir(dir)
	if string(data) != "old" || len(entries) != 2 {
		t.Errorf("b holds %q, among %v", data, entries)
	}
}

func TestOverwriteKeepsALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := os.Symlink(target, link); err != nil {
		t.Skipf("NOT TESTED: %v", err)
	}
	if err := errors.Join(Overwrite(target, []byte("old")), Overwrite(link, []byte("new"))); err != nil {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile(target); string(data) != "new" {
		t.Errorf("the link's target holds %q", data)
	}
}
