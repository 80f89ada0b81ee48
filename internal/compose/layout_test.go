package compose

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestAnOverwrittenDirectoryNoLongerCounts(t *testing.T) {
	l := newLayout(yamldoc.NewParser(limit.Limits{}))
	if err := l.add([]tree.File{{Path: "a/b/c.yaml"}, {Path: "a"}}, config.ConflictOverwrite); err != nil {
		t.Fatal(err)
	}
	if len(l.files) != 1 || len(l.dirs) != 0 {
		t.Errorf("the limit on files counts %v and %v, want one file", l.files, l.dirs)
	}
}
