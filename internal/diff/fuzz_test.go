package diff

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// FuzzCredentialSpans checks that the spans lie within any text, and that what is hidden and shown make it up again.
func FuzzCredentialSpans(f *testing.F) {
	for _, seed := range []string{
		"password: |\n  a\nb: c", `[{"token":"a\"b"},{"token":null}]`, "db --password 'a b' A_TOKEN=[x]y", "<token><![CDATA[a]]></token><![",
		"https://a:b@c Bearer d", "name: TOKEN\nvalue: \"a\\", `{\"secret\":\"a\\\"b\"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, ok := redact(text, credentialSpans(text)).(redacted)
		if !ok || strings.Contains(text, "(") {
			return
		}
		whole := strings.Split(r.shown, maskedText)
		for i, hidden := range r.hidden {
			whole[i] += hidden
		}
		if got := strings.Join(whole, ""); got != text {
			t.Fatalf("%q comes back as %q", text, got)
		}
	})
}

// FuzzLongestPrefix holds the search to one that tries every value.
func FuzzLongestPrefix(f *testing.F) {
	f.Add("a ab abd abda b", "abdb")
	f.Add("a abb abc", "abd")
	f.Fuzz(func(t *testing.T, list, text string) {
		values, want := slices.Compact(slices.Sorted(strings.FieldsSeq(list))), 0
		for _, value := range values {
			if strings.HasPrefix(text, value) {
				want = max(want, len(value))
			}
		}
		if got := longestPrefix(values, text); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

// FuzzValueOf holds valueOf to the library, wherever both succeed and all keys are strings.
func FuzzValueOf(f *testing.F) {
	f.Add([]byte("a: &a {b: 1, c: [2.5, null, 2001-01-01, !!binary aGk=]}\nd: {<<: *a, b: '3'}\ne: [*a]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, root := range yamldoc.NewParser(limit.Limits{}.With(limit.Aliases, 1000)).Parse(text).Roots() {
			got, ok := valueOf(root)
			var want any
			if !ok || !hasTextKeys(root) || root.Decode(&want) != nil || strings.Contains(strings.ToLower(string(text)), ".nan") {
				continue
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("got %#v, want %#v", got, want)
			}
		}
	})
}

func hasTextKeys(n *yaml.Node) bool {
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if isKey && child.Tag != "!!str" && child.Tag != "!!merge" || !hasTextKeys(child) {
			return false
		}
	}
	return true
}

func TestARepeatedKeyMasksItsObject(t *testing.T) {
	root := yamldoc.NewParser(limit.Limits{}).Parse([]byte("{a: 1, a: 2}")).Roots()[0]
	if v := decode(root); !isMasked(v) {
		t.Errorf("got %v", v)
	}
}
