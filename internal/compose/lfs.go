package compose

import (
	"regexp"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// maxPointerSize is the bound that the Git LFS specification sets.
const maxPointerSize = 1024

var pointerRE = regexp.MustCompile(
	`\Aversion https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*\z`)

// lfsPointers warns of each file that only stands for content in Git LFS. Such
// a file may come from any kind of source: a checkout without LFS leaves them.
func lfsPointers(files *tree.Tree) []report.Finding {
	var warnings []report.Finding
	for f := range files.Files() {
		if len(f.Data) < maxPointerSize && pointerRE.Match(f.Data) {
			warnings = append(warnings, report.Warningf(report.RuleLFSPointer, placeOf(f.Origin),
				"this file is a Git LFS pointer, which ships in place of its content").
				Fix("run git lfs pull in a checkout and include that as a path, store the file outside LFS, or ignore it"))
		}
	}
	return warnings
}
