package limit

import (
	"context"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/report"
)

func countNodes(n *yaml.Node) int64 {
	nodes := int64(1)
	for _, child := range n.Content {
		nodes += countNodes(child)
	}
	return nodes
}

// FuzzMostNodes holds the bound to what the parser makes.
func FuzzMostNodes(f *testing.F) {
	for _, seed := range []string{"a: b\nc:\n- d\n- e: f\n-\n", "{a, b, ? c}", "[a: b, c: d, [e]: f]", `{"a":1,"b":[{}]}`, "? - a\n: - b", "{a}: b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var doc yaml.Node
		if yaml.Unmarshal(text, &doc) != nil || len(doc.Content) == 0 {
			return
		}
		if made, most := countNodes(doc.Content[0]), mostNodes(text); made > most {
			t.Fatalf("%q has %d nodes, and the bound is %d", text, made, most)
		}
	})
}

func TestTheBoundIsExactForBlockStyle(t *testing.T) {
	const items = 100
	if got := mostNodes([]byte(strings.Repeat("- name: a-b\n  port: -1\n", items))); got != 1+5*items {
		t.Errorf("got %d", got)
	}
}

func TestTotalNodesEndTheRun(t *testing.T) {
	limits, ctx, end := Limits{}.With(TotalNodes, 10).StartRun(t.Context())
	defer end()
	if err := limits.With(Files, 1).TakeNodes(10); err != nil || ctx.Err() != nil {
		t.Fatalf("at the limit: %v, %v", err, ctx.Err())
	}
	if !report.IsLimit(limits.TakeNodes(1)) || !report.IsLimit(limits.TakeNodes(0)) || !report.IsLimit(context.Cause(ctx)) {
		t.Errorf("past the limit, the run has the cause %v", context.Cause(ctx))
	}
	if limits.String() != (Limits{}).With(TotalNodes, 10).String() {
		t.Error("the values differ from run to run")
	}
}

// FuzzSet checks that a value which is accepted is positive, and is read back as it is written in a remedy.
func FuzzSet(f *testing.F) {
	f.Add("source-size=8GiB, files=1000 nodes=7")
	f.Fuzz(func(t *testing.T, text string) {
		var limits, again Limits
		if limits.Set(text) != nil {
			return
		}
		for n := range count {
			if err := again.Set(n.String() + "=" + format(n, limits.Max(n))); err != nil || again.Max(n) != limits.Max(n) || again.Max(n) <= 0 {
				t.Fatalf("%s is %d, and then %d: %v", n, limits.Max(n), again.Max(n), err)
			}
		}
	})
}
