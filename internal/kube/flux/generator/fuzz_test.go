package generator

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// FuzzCopy checks that any copy has a fault, or gives files that stay within the artifact and have an origin.
func FuzzCopy(f *testing.F) {
	f.Add("@s/a/**", "@artifact/b/", "{sub,x}/*.png", uint8(0))
	f.Add("@s/a/*/f.yaml", "@artifact/f.yaml", "", uint8(1))
	f.Add("@s/dist/**/*.tgz", "@artifact/", "", uint8(2))
	f.Fuzz(func(t *testing.T, from, to, exclude string, strategy uint8) {
		strategies := []flux.Strategy{flux.Overwrite, flux.Merge, flux.Extract}
		c := flux.Copy{From: flux.AliasPath(from), To: flux.AliasPath(to), Exclude: []string{exclude}, Strategy: strategies[strategy%3]}
		if _, ok := c.Target(); !ok {
			return // Expand refuses it
		}
		b := Builder{Sources: map[string]*tree.Tree{"s": sample(t)}, Parser: yamldoc.NewParser(limit.Limits{})}
		result := b.Build([]flux.Copy{c, c})
		if result.Files == nil {
			return
		}
		for file := range result.Files.Files() {
			if len(result.Faults) > 0 || tree.Escapes(file.Path) || len(result.From[file.Path]) == 0 {
				t.Fatalf("%q comes from %v, with the faults %v", file.Path, result.From[file.Path], result.Faults)
			}
		}
	})
}
