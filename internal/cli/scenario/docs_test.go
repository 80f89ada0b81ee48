package scenario

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestConfigsInTheManualLoad(t *testing.T) {
	pages, err := filepath.Glob("../../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	configRE := regexp.MustCompile("(?s)```yaml\n(version: [0-9]+\n.*?)```")
	file, found := filepath.Join(t.TempDir(), config.DefaultFile), 0
	for _, page := range append(pages, "../../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range configRE.FindAllSubmatch(text, -1) {
			found++
			if err := os.WriteFile(file, m[1], 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := config.Load(file, func(string) (string, bool) { return "", false }, limit.Limits{}); err != nil {
				t.Errorf("%s: %+v", page, report.Findings(err))
			}
		}
	}
	if found == 0 {
		t.Error("the manual shows no config")
	}
}

func TestManualListsEveryFolder(t *testing.T) {
	text, err := os.ReadFile("../../../docs/development.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(text), "| Folder in `internal/` |")
	table, _, _ = strings.Cut(table, "\n\n")
	var listed, folders []string
	for _, m := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllStringSubmatch(table, -1) {
		listed = append(listed, m[1])
	}
	entries, err := os.ReadDir("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		if e.IsDir() {
			folders = append(folders, e.Name())
		}
	}
	if slices.Sort(listed); !slices.Equal(listed, folders) {
		t.Errorf("docs/development.md lists %v, but internal/ has %v", listed, folders)
	}
}
