package yamldoc

import (
	"maps"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

const merging = `base: &base {a: 1, b: 1, list: &list [&item x, y]}
more: &more {<<: *base, b: 2, c: 2}
top:
  <<: [*more, {c: 3, D: 3}]
  a: 4
  *item : keyed
  alias: *base
  items: [*item, *list]
  none: null
`

func TestLookUps(t *testing.T) {
	root := NewParser(limit.Limits{}).Parse([]byte(merging)).Roots()[0]
	top := Field(root, "top")
	list := func(entries []Entry) string {
		var words []string
		for _, e := range entries {
			words = append(words, e.Key.Value+"="+e.Value.Value)
		}
		return strings.Join(words, " ")
	}
	for name, c := range map[string]struct{ got, want string }{
		"own key wins":       {Scalar(top, "a"), "4"},
		"nearer merge wins":  {Scalar(top, "b"), "2"},
		"earlier merge wins": {Scalar(top, "c"), "2"},
		"alias as a key":     {Scalar(top, "x"), "keyed"},
		"through an alias":   {Scalar(top, "alias", "a"), "1"},
		"exact case":         {Scalar(top, "d"), ""},
		"any case":           {ScalarFold(root, "TOP", "d"), "3"},
		"null":               {Scalar(top, "none"), ""},
		"below a scalar":     {Scalar(top, "a", "b"), ""},
		"nil":                {Scalar(nil, "a"), ""},
		"aliased item":       {Items(top, "items")[0].Value, "x"},
		"merged list":        {ItemsFold(top, "LIST")[1].Value, "y"},
		"path":               {Keys("top", "items").Item(1).Item(1).In(root).Value, "y"},
		"entries":            {list(Entries(Field(root, "more"))), "b=2 c=2 a=1 list="},
		"written entries":    {list(WrittenEntries(Field(root, "more"))), "b=2 c=2 a=1 b=1 list="},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}
}

func TestExpandAgreesWithTheLookUps(t *testing.T) {
	for _, text := range []string{merging, "a: {'<<': {b: 1}}"} {
		root := NewParser(limit.Limits{}).Parse([]byte(text)).Roots()[0]
		expanded, err := Expand(root)
		if err != nil {
			t.Fatal(err)
		}
		fields := func(n *yaml.Node) map[string]string {
			all := map[string]string{}
			for path, field := range Walk(n) {
				all[path.String()] = field.Value
			}
			return all
		}
		if got, want := fields(expanded), fields(root); !maps.Equal(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
	}
}
