package ci

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// GitHub keeps one pending run in a group, and cancels the one that was waiting.
func TestExampleWorkflowsShareNoConcurrencyGroup(t *testing.T) {
	files, err := filepath.Glob("../../examples/github/*.yml")
	if err != nil {
		t.Fatal(err)
	}
	groupRE, owners := regexp.MustCompile(`(?m)^ *concurrency:\s+(?:group: )?(.+)$`), map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		groups := groupRE.FindAllStringSubmatch(string(text), -1)
		if len(groups) == 0 && filepath.Base(file) != "diff.yml" {
			t.Errorf("%s writes to a registry, but has no group", file)
		}
		for _, group := range groups {
			if other, taken := owners[group[1]]; taken {
				t.Errorf("%s and %s share the group %s", other, file, group[1])
			}
			owners[group[1]] = file
		}
	}
	if len(owners) == 0 {
		t.Error("found no group")
	}
}
