package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// All commits of a test repository are of one second, so only ancestry can order them.
func TestPrecedesWithinOneSecond(t *testing.T) {
	repo := newRepo(t)
	var commits []string
	for i := range 4 {
		commits = append(commits, repo.Commit(version(fmt.Sprint(i))))
	}
	url := sourcetest.StartGit(t, sourcetest.GitOptions{Root: repo.Dir}).URL + "/.git"
	for line, url := range map[string]string{"git: " + url: url, "git: " + repo.Dir: "", "path: " + repo.Dir: ""} {
		spec, opts := parse(t, line), options(t)
		for _, pair := range [][2]int{{0, 1}, {1, 0}, {0, 3}, {3, 0}, {3, 1}} {
			got, err := source.Precedes(t.Context(), spec, opts, url, commits[pair[0]], commits[pair[1]])
			if err != nil || got != (pair[0] < pair[1]) {
				t.Errorf("%s: %d precedes %d = %t, %v", line, pair[0], pair[1], got, err)
			}
		}
		got, err := source.Precedes(t.Context(), spec, opts, url, commits[0], strings.Repeat("1", 40))
		if got || (err == nil) != (spec.Path != "") {
			t.Errorf("%s: with a lost commit: %t, %v", line, got, err)
		}
	}
}
