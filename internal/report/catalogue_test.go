package report

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

const rulesPageHead = `# Rules

<!-- Written by make generate, from internal/report/catalogue.go. -->

Every finding names its rule: in brackets in text, and as "rule" in the [report](publishing.md#the-report). The names are
stable. An error fails the run, and a warning does not. [Checks](checks.md#skip-raise-or-lower-a-rule) says how to skip a rule or change its severity.

| Rule | Severity | Can be skipped | Meaning |
|---|---|---|---|
`

func TestGeneratedRulesPage(t *testing.T) {
	const file = "../../docs/rules.md"
	var want strings.Builder
	want.WriteString(rulesPageHead)
	answers := map[bool]string{true: "yes", false: "no"}
	for _, info := range catalogue {
		fmt.Fprintf(&want, "| `%s` | %s | %s | %s |\n", info.Rule, info.Level, answers[info.Skippable], info.Meaning)
	}
	if *update {
		if err := os.WriteFile(file, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(file)
	if err != nil || string(got) != want.String() {
		t.Errorf("%s is stale: run make generate (%v)", file, err)
	}
}

func TestCatalogueIsWellFormed(t *testing.T) {
	kebabCase := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`)
	for i, info := range catalogue {
		if !kebabCase.MatchString(string(info.Rule)) {
			t.Errorf("%q is not in kebab case", info.Rule)
		}
		if i > 0 && catalogue[i-1].Rule >= info.Rule {
			t.Errorf("%s is listed twice or out of order", info.Rule)
		}
		if !strings.HasSuffix(info.Meaning, ".") || strings.ContainsAny(info.Meaning, "|\n") {
			t.Errorf("the meaning of %s is not a sentence that fits a table's cell", info.Rule)
		}
	}
}
