package ci

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestPrintedTextStaysInItsBlock(t *testing.T) {
	var printed Printed
	for range 40_000 {
		_, _ = fmt.Fprint(&printed, "```\n# @everyone\r<img src=x> | a\n")
	}
	var summary strings.Builder
	if err := WriteSummary(&summary, "fluxpack history", report.New(), nil, &printed, 0); err != nil {
		t.Fatal(err)
	}
	block, hasHead := strings.CutPrefix(summary.String(), "\n### fluxpack history\n\n")
	block, isCut := strings.CutSuffix(block, "\n\nThe rest is in the log.\n")
	if !hasHead || !isCut || summary.Len() >= maxSummary/2 {
		t.Fatalf("the summary has %d bytes: %.100q", summary.Len(), summary.String())
	}
	for line := range strings.Lines(strings.ReplaceAll(block, "\r", "\n")) {
		if !strings.HasPrefix(line, "    ") {
			t.Fatalf("%q is outside the block", line)
		}
	}
}
