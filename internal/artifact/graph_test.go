package artifact

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// pinsByPath resolves each repository path to an artifact with those pins. It does not follow other paths.
type pinsByPath map[string][]string

func (r pinsByPath) Resolve(_ context.Context, pin ociref.Ref, _ Stored) (Stored, error) {
	pins, known := r[pin.Path]
	if !known {
		return Stored{}, nil
	}
	list, err := json.Marshal(pins)
	return Stored{Name: pin.Path, Manifest: &registry.Manifest{Annotations: map[string]string{pack.PinnedAnnotation: string(list)}}}, err
}

func TestWalk(t *testing.T) {
	byDigest := func(path string) string { return "example.com/" + path + "@" + ociref.DigestOf([]byte(path)) }
	byTag := func(path string) string { return "example.com/" + path + ":v1" }
	for name, c := range map[string]struct {
		pins           pinsByPath
		levels, frozen string
	}{
		"diamond": {
			pinsByPath{"root": {byDigest("app"), byDigest("mid")}, "mid": {byDigest("app")}, "app": nil}, "root=2 app=0 mid=1", "app mid",
		},
		"below a tag":  {pinsByPath{"root": {byTag("mid")}, "mid": {byDigest("app")}, "app": nil}, "root=2 mid=1 app=0", ""},
		"not followed": {pinsByPath{"root": {byTag("other")}}, "root=0", ""},
		"cycle":        {pinsByPath{"root": {byTag("a")}, "a": {byTag("b")}, "b": {byTag("a")}}, "root=3 a=2 b=1", ""},
	} {
		root, _ := c.pins.Resolve(t.Context(), ociref.Repository{Path: "root"}.WithTag("v1"), Stored{})
		graph, err := Walk(t.Context(), c.pins, root)
		if err != nil {
			t.Fatal(err)
		}
		var levels, frozen []string
		for _, n := range graph {
			levels = append(levels, fmt.Sprintf("%s=%d", n.Name, n.Level))
		}
		for _, n := range graph[0].PinnedByDigest() {
			frozen = append(frozen, n.Name)
		}
		if strings.Join(levels, " ") != c.levels || strings.Join(frozen, " ") != c.frozen {
			t.Errorf("%s: the levels are %v, and the root pins %v by digest", name, levels, frozen)
		}
	}
}
