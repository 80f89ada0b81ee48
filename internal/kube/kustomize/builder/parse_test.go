package builder

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

// A YAML parser stops at the text after "...", which kustomize never reads.
func TestLimitsHoldAfterASyntaxError(t *testing.T) {
	deep := "deep: " + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "\n"
	text := cm("a") + "...\nlost: text\n---\n" + cm("b") + deep
	inFile := buildApp(t, files{"app/a.yaml": text}, "").Err()
	inSpec := buildApp(t, files{"app/a.yaml": cm("a"), "app/b.yaml": cm("b")}, fmt.Sprintf("patches: [{patch: %q}]", text)).Err()
	if !report.IsLimit(inFile) || !report.IsLimit(inSpec) {
		t.Errorf("got %v, and %v", inFile, inSpec)
	}
}
