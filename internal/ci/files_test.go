package ci

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
)

func TestReportAsShellsSaveIt(t *testing.T) {
	texttest.EachFile(t, "{\n  \"artifacts\": [{\"name\": \"shop\", \"tags\": [\"1.10\"]}]\n}\n", func(t *testing.T, file string) {
		saved, err := ReadReport(file)
		if err != nil || len(saved.Artifacts) != 1 || saved.Artifacts[0].Name != "shop" {
			t.Errorf("got %+v, %v", saved, err)
		}
	})
}
