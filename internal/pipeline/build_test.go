package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/output"
)

func TestBuildDoesNotWriteAmongItsInputs(t *testing.T) {
	files := appFiles("ab", "apps/@/cm.yaml", "apps/@/kustomization.yaml")
	files["apps/b/kustomization.yaml"], files["out/notes.txt"] = "resources: [cm.yaml, ../a]", "notes"
	for _, c := range []struct {
		include, dir string
		refused      bool
	}{
		{"fromPath: apps", "apps", true},
		{"fromPath: apps", "apps/a", true},
		{"fromPath: 'apps/*/cm.yaml'", "apps", true},
		{"fromPath: .", ".", true},
		{"overlay: apps/b", "apps/a", true},
		{"overlay: apps/b", ".", false},
		{"fromPath: apps", ".", false},
		{"fromPath: .", "new", false},
		{"fromPath: .", "out", false},
	} {
		req := newSite(t, "{name: shop, check: false, include: [{"+c.include+"}]}").request(files)
		dir := filepath.Join(req.Config.Dir, c.dir)
		rep := Build(t.Context(), req, Outputs{Dir: dir})
		_, err := os.Stat(filepath.Join(dir, output.Marker))
		if strings.Contains(fmt.Sprint(rep.Findings), "is an input") != c.refused || (err != nil) != c.refused {
			t.Errorf("%+v: findings %v, marker: %v", c, rep.Findings, err)
		}
	}
}
