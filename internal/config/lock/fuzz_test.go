package lock

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

// FuzzRead checks that any lock is read, or is refused with a remedy.
func FuzzRead(f *testing.F) {
	f.Add([]byte("version: 1\npins:\n- {url: 'https://git.example.com/a', selector: branch=main, revision: 'main@sha1:a'}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := ReadWith(func(string) ([]byte, error) { return data, nil }, "fluxpack.lock", limit.Limits{}.With(limit.Aliases, 1000))
		for _, finding := range report.Findings(err) {
			if finding.File != "fluxpack.lock" || finding.Remedy == "" {
				t.Fatalf("got %+v", finding)
			}
		}
	})
}
