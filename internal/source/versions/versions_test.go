package versions_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

func TestHighest(t *testing.T) {
	for _, c := range []struct{ tags, constraint, filter, want, says string }{
		{tags: "1.9.0 v1.10.0 2.0.0 latest", constraint: "1.x", want: "v1.10.0"},
		{tags: "1.0.0 1.2 20240101 1.3.0_x app/v1.4.0", constraint: "*", want: "1.0.0"},
		{tags: "1.0.0 1.1.0-rc.1", constraint: "1.x", want: "1.0.0"},
		{tags: "1.0.0 1.1.0-rc.2 1.1.0-rc.10", constraint: ">=1.0.0-0", want: "1.1.0-rc.10"},
		{tags: "1.1.0-rc.1 1.2.0-dev.1 1.3.0", constraint: ">=1.0.0-0", filter: "-rc", want: "1.1.0-rc.1"},
		{tags: "1.0.0 v1.0.0 1.0.0+b", constraint: "1.x", want: "v1.0.0"},
		{tags: "1.9.0 1.10.0 latest", constraint: "2.x", says: "one of: 1.10.0, 1.9.0"},
		{tags: "1.0.0-rc.1", constraint: "1.x", says: "pre-release"},
		{tags: "1.0.0", constraint: "1.x", filter: "rc", says: `the filter "rc"`},
		{tags: "a b c d e f g h i j k v1", constraint: "1.x", says: "i, j and 2 more"},
		{constraint: "1.x", says: "no tags yet"},
		{tags: "1.0.0", constraint: "newest", says: "not a version range"},
		{tags: "1.0.0", constraint: "1.x", filter: "(", says: "not a regular expression"},
	} {
		tags := strings.Fields(c.tags)
		for range 2 {
			slices.Reverse(tags)
			got, err := versions.Highest(tags, c.constraint, c.filter)
			if got != c.want || (err == nil) != (c.says == "") {
				t.Fatalf("%+v: got %q, %v", c, got, err)
			}
			for _, f := range report.Findings(err) {
				if f.Rule != report.RuleSource || !strings.Contains(f.String(), c.says) {
					t.Errorf("%+v: got %s", c, f)
				}
			}
		}
	}
}
