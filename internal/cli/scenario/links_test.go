package scenario

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenceRE   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	linkRE    = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	headingRE = regexp.MustCompile(`(?m)^#+ (.*)`)
	// punctuationRE matches what GitHub drops from a heading to make its anchor.
	punctuationRE = regexp.MustCompile(`[^\w -]`)
)

// prose returns a page without its fenced blocks.
func prose(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return fenceRE.ReplaceAllString(string(text), "")
}

func anchors(text string) (all []string) {
	for _, m := range headingRE.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(punctuationRE.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksInTheManual(t *testing.T) {
	t.Parallel()
	reference, _ := filepath.Glob("../../../docs/*.md")
	guides, _ := filepath.Glob("../../../docs/guides/*.md")
	for _, page := range slices.Concat(reference, guides, []string{"../../../README.md"}) {
		for _, link := range linkRE.FindAllStringSubmatch(prose(t, page), -1) {
			target := page
			file, anchor, _ := strings.Cut(link[1], "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s: the link %s leads nowhere", page, link[1])
			}
		}
	}
}
