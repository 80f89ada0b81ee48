package sops

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// FuzzGuard checks that the findings about any file have a line within it.
func FuzzGuard(f *testing.F) {
	for _, seed := range []string{
		"kind: Secret\nstringData: {a: '${A:-${B}}', b: '{{ .p | default \"x\" }}', c: d}\n",
		"A=ENC[AES256_GCM,data:a]\nsops_mac=ENC[a]\n",
		"[a]\nb = c\n[sops]\nmac = ENC[a]\n",
		"a: b\nsops: {mac: 'ENC[a]', version: 3.9.0, lastmodified: '2020-01-01T00:00:00Z', age: [{recipient: a, enc: b}]}\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		files, err := tree.New([]tree.File{{Path: "a.yaml", Data: data}})
		if err != nil {
			t.Fatal(err)
		}
		for _, finding := range NewGuard(files, yamldoc.NewParser(limit.Limits{}.With(limit.Aliases, 1000)), Options{}).Findings() {
			if finding.File != "a.yaml" || finding.Line < 0 || finding.Line > len(data) {
				t.Fatalf("got %+v", finding)
			}
		}
	})
}

func TestWhatIsTooLongToTakeApartIsReadable(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("${A:-", depth) + strings.Repeat("}", depth) }
	if isReadable("a", nested(maxNesting)) || !isReadable("a", nested(100_000)) {
		t.Error("the limit on nested variables is misplaced")
	}
	if words := strings.Repeat("_a", 100_000); !namesCredential("token"+words) || namesCredential(words) {
		t.Error("a long name is misjudged")
	}
}
