package kustomize

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// FuzzParseRemoteBase checks that a base which is accepted has a repository, and a directory within it.
func FuzzParseRemoteBase(f *testing.F) {
	for _, seed := range []string{"https://h/a/b//c?ref=v1", "git@github.com:a/b.git/c", "ssh://u@h:22/a/_git/b/c", "file:///a//../b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if base, err := ParseRemoteBase(address); err == nil && (base.Repo == "" || base.Dir == "" || tree.Escapes(base.Dir)) {
			t.Fatalf("got %+v", base)
		}
	})
}

// FuzzRepoint checks that an edit of any kustomization fails, or gives the reference its new path.
func FuzzRepoint(f *testing.F) {
	f.Add([]byte("resources: [&x \"https://h/\\u0061\", b]\nbases: [*x]\nconfigMapGenerator: [{files: [k=c]}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		parser := yamldoc.NewParser(limit.Limits{}.With(limit.Aliases, 1000))
		for i := range Parse(parser, data).References {
			edited, err := Repoint(parser, data, Edge{Index: i}, "copy")
			if err == nil && Parse(parser, edited).References[i].Path != "copy" {
				t.Fatalf("reference %d is not replaced in %q", i, edited)
			}
		}
	})
}
