package render

import (
	"testing"
	"unicode/utf8"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// FuzzRepointSourceRef edits the text of any sourceRef. Its caller parses the result again, and refuses one that is wrong.
// So an edit must not panic, and one that changes nothing must keep every byte.
func FuzzRepointSourceRef(f *testing.F) {
	f.Add([]byte("\ufeffx: &n a\r\nsourceRef:\r\n  kind: 'GitRepository' # é\r\n  name: *n\r\n"))
	f.Add([]byte(`{"sourceRef": {"kind": "GitRepository", "name": "a", "namespace": "b"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, root := range yamldoc.NewParser(limit.Limits{}.With(limit.Aliases, 1000)).Parse(data).Roots() {
			ref := yamldoc.Field(root, "sourceRef")
			from := flux.Ref{Kind: yamldoc.Scalar(ref, "kind"), Name: yamldoc.Scalar(ref, "name"), Namespace: yamldoc.Scalar(ref, "namespace")}
			if from.Kind == "" || from.Name == "" {
				continue
			}
			applyEdits(data, repoint(ref, from, flux.Ref{Kind: "OCIRepository", Name: "no", Namespace: "c"}))
			if same, ok := applyEdits(data, repoint(ref, from, from)); !ok || string(same) != string(data) {
				t.Fatalf("got %q", same)
			}
		}
	})
}

// FuzzTextStaysText checks that a string which is written into a manifest or into user data is read back as it was.
func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"no", "0600", "NULL", "a: b # c", " a\n\tb\n", "\tb\n", "<<", "'\"$(a)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if value == "" || !utf8.ValidString(value) { // an empty text is left out
			return
		}
		written, err := document(mapping(field{"a", text(value)}, field{"b", words(value)}))
		if err != nil {
			t.Fatal(err)
		}
		written = append(written, "c: ["+spell(value)+"]\n"...)
		roots := yamldoc.NewParser(limit.Limits{}).Parse(written).Roots()
		if len(roots) != 1 {
			t.Fatalf("%q is no YAML", written)
		}
		for _, at := range []yamldoc.Path{yamldoc.Keys("a"), yamldoc.Keys("b").Item(0), yamldoc.Keys("c").Item(0)} {
			if n := at.In(roots[0]); n == nil || n.ShortTag() != "!!str" || n.Value != value {
				t.Fatalf("%s of %q is not %q", at, written, value)
			}
		}
	})
}
