package tree

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func filesAt(paths ...string) []File {
	files := make([]File, len(paths))
	for i, p := range paths {
		files[i] = File{Path: p, Data: []byte(p), Origin: Origin{Source: "app", Path: "src/" + p}}
	}
	return files
}

func mustNew(t *testing.T, files []File, dirs ...string) *Tree {
	t.Helper()
	tr, err := New(files, dirs...)
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestNewSortsAndAddsParents(t *testing.T) {
	input := filesAt("b", "a/x/y", "a-b", "a0", "a/c")
	tr := mustNew(t, input, "e/f", ".", "a")
	if diff := cmp.Diff(filesAt("a-b", "a/c", "a/x/y", "a0", "b"), slices.Collect(tr.Files())); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"a", "a/x", "e", "e/f"}, slices.Collect(tr.Dirs())); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(filesAt("a/c", "a/x/y"), slices.Collect(tr.Below("a"))); diff != "" {
		t.Errorf("Below takes in a neighbour:\n%s", diff)
	}
	if input[0].Path != "b" {
		t.Error("New sorted its argument")
	}
	for name, want := range map[string]bool{".": true, "e/f": true, "b": false, "nowhere": false} {
		if got := tr.IsDir(name); got != want {
			t.Errorf("IsDir(%q) = %v", name, got)
		}
	}
}

func TestNewRefuses(t *testing.T) {
	for _, tc := range []struct {
		files, dirs []string
		want        string
	}{
		{files: []string{"../a"}, want: "leaves its root"},
		{dirs: []string{"/a"}, want: "leaves its root"},
		{dirs: []string{"a.."}, want: "Flux refuses"},
		{files: []string{"a", "a"}, want: "both src/a (source app) and src/a (source app)"},
		{files: []string{"a", "a/b"}, want: "both a directory and a file"},
		{files: []string{"a"}, dirs: []string{"a"}, want: "both a directory and a file"},
	} {
		_, err := New(filesAt(tc.files...), tc.dirs...)
		wantError(t, err, tc.want)
	}
}

func TestWithLeavesTheOriginal(t *testing.T) {
	old := mustNew(t, filesAt("a", "c"), "empty")
	changed := []File{{Path: "a", Data: []byte("new")}, {Path: "b"}}
	tr, err := old.With(changed...)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(append(changed, filesAt("c")...), slices.Collect(tr.Files())); diff != "" || !tr.IsDir("empty") {
		t.Errorf("empty directory kept: %v\n%s", tr.IsDir("empty"), diff)
	}
	if diff := cmp.Diff(filesAt("a", "c"), slices.Collect(old.Files())); diff != "" {
		t.Error(diff)
	}
	_, err = old.With(File{Path: "empty"})
	wantError(t, err, "both a directory and a file")
}

func TestReaders(t *testing.T) {
	index, err := NewIndex([]Item{
		{Path: "./a/z", Data: []byte("z"), Executable: true},
		{Path: "a/d/e", Load: func() ([]byte, error) { return []byte("e"), nil }},
		{Path: "a/", Kind: KindDir},
		{Path: "a-b/", Kind: KindDir},
	})
	if err != nil {
		t.Fatal(err)
	}
	tr := mustNew(t, []File{{Path: "a/z", Data: []byte("z"), Executable: true}, {Path: "a/d/e", Data: []byte("e")}}, "a-b")

	for name, r := range map[string]Reader{"Index": index, "Tree": tr} {
		t.Run(name, func(t *testing.T) {
			for dir, want := range map[string][]Entry{
				".":   {{Name: "a", Kind: KindDir}, {Name: "a-b", Kind: KindDir}},
				"a":   {{Name: "d", Kind: KindDir}, {Name: "z", Executable: true}},
				"a-b": nil,
			} {
				if got, err := r.List(dir); err != nil || !cmp.Equal(got, want) {
					t.Errorf("List(%q) = %v, %v; want %v", dir, got, err, want)
				}
			}
			for file, want := range map[string]string{"a/z": "z", "a/d/e": "e"} {
				if got, err := r.Read(file); err != nil || string(got) != want {
					t.Errorf("Read(%q) = %q, %v", file, got, err)
				}
			}
			for _, notDir := range []string{"a/z", "nowhere"} {
				if _, err := r.List(notDir); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("List(%q): %v", notDir, err)
				}
			}
			for _, notFile := range []string{"a", "nowhere"} {
				if _, err := r.Read(notFile); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("Read(%q): %v", notFile, err)
				}
			}
		})
	}
}

func TestNewIndexRefuses(t *testing.T) {
	for _, tc := range []struct {
		items []Item
		want  string
	}{
		{[]Item{{Path: "a/../../b"}}, "leaves its root"},
		{[]Item{{Path: "a"}, {Path: "./a"}}, "listed twice"},
		{[]Item{{Path: "a", Kind: KindLink}, {Path: "a/b"}}, "both a file and a directory"},
		{[]Item{{Path: "a/b"}, {Path: "a"}}, "both a file and a directory"},
		{[]Item{{Path: "."}}, "both a file and a directory"},
	} {
		_, err := NewIndex(tc.items)
		wantError(t, err, tc.want)
	}
}
