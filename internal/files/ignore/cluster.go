package ignore

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// Cluster returns what is left of an artifact once source-controller has
// unpacked and filtered it for an OCIRepository that sets no spec.ignore.
func Cluster(t *tree.Tree) *tree.Tree {
	drops := clusterFilter(t)
	var files []tree.File
	var dirs []string
	dropped := false
	for f := range t.Files() {
		if drops(f.Path, false) {
			dropped = true
		} else {
			files = append(files, f)
		}
	}
	for dir := range t.Dirs() {
		if drops(dir, true) {
			dropped = true
		} else {
			dirs = append(dirs, dir)
		}
	}
	if !dropped {
		return t
	}
	left, err := tree.New(files, dirs...)
	if err != nil {
		panic(fmt.Sprintf("a part of a valid tree is invalid: %v", err))
	}
	return left
}

// clusterFilter mirrors source-controller, where one pattern in any
// .sourceignore switches off all defaults but those for version control.
func clusterFilter(t *tree.Tree) (drops func(name string, isDir bool) bool) {
	var files []tree.File
	for f := range t.Files() {
		if path.Base(f.Path) == FileName && !slices.Contains(segments(f.Path), ".git") {
			files = append(files, f)
		}
	}
	// A parent's path is shorter than its child's, and no other order matters.
	slices.SortStableFunc(files, func(a, b tree.File) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	var patterns []gitignore.Pattern
	for _, f := range files {
		patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(f.Data), segments(path.Dir(f.Path)))...)
	}
	if len(patterns) == 0 {
		return func(name string, isDir bool) bool {
			_, hidden := Defaults().Hides(name, isDir)
			return hidden
		}
	}
	matcher := sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...))
	return func(name string, isDir bool) bool { return matcher.Match(segments(name), isDir) }
}

// Keep returns t, with a .sourceignore at its root if the cluster would
// otherwise drop any of it. t must hold no .sourceignore of its own.
func Keep(t *tree.Tree) (*tree.Tree, error) {
	lost := lostInCluster(t)
	if len(lost) == 0 {
		return t, nil
	}
	// These bytes are part of the content digest: a change republishes artifacts.
	text := []byte("# Written by fluxpack: Flux would drop these files by default.\n")
	for _, name := range lost {
		text = fmt.Appendf(text, "!/%s\n", Escape(name))
	}
	t, err := t.With(tree.File{Path: FileName, Data: text})
	if err != nil {
		return nil, err
	}
	if lost := lostInCluster(t); len(lost) > 0 {
		return nil, fmt.Errorf("the cluster would drop %q, whatever %s says", lost[0], FileName)
	}
	return t, nil
}

// lostInCluster lists the files and the empty directories that Cluster drops.
func lostInCluster(t *tree.Tree) []string {
	left := Cluster(t)
	if left == t {
		return nil
	}
	var lost []string
	for f := range t.Files() {
		if _, ok := left.File(f.Path); !ok {
			lost = append(lost, f.Path)
		}
	}
	for dir := range t.Dirs() {
		if left.IsDir(dir) {
			continue
		}
		if entries, _ := t.List(dir); len(entries) == 0 {
			lost = append(lost, dir)
		}
	}
	return lost
}
