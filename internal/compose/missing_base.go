package compose

import (
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// earlierIncludes is the includes that come before an overlay.
type earlierIncludes []laidInclude

// laidInclude is an include that took files from a source.
type laidInclude struct {
	src    *Source
	toPath string
	files  []tree.File
}

// closest returns the deepest directory at or above target in which the includes have files, and the sources of those
// files. It considers only the includes whose toPath holds target, and none that reads the source except.
func (e earlierIncludes) closest(target string, except *Source) (dir string, sources []string) {
	for dir = target; ; dir = path.Dir(dir) {
		inDir := func(f tree.File) bool { return tree.Within(dir, f.Path) }
		for _, inc := range e {
			name := inc.src.String()
			if inc.src != except && tree.Within(inc.toPath, target) && slices.ContainsFunc(inc.files, inDir) && !slices.Contains(sources, name) {
				sources = append(sources, name)
			}
		}
		if len(sources) > 0 || dir == "." {
			return dir, sources
		}
	}
}

// missingFromBase explains a reference to target, which the overlay's own source lacks, where an earlier include from
// another source was to supply it. The usual cause is a new version of a base, so the error names that version.
// It returns nil if there is no such include, or if the overlay's own source has more of target's directories.
func (m *mount) missingFromBase(target string) error {
	dir, sources := m.earlier.closest(target, m.src)
	if len(sources) == 0 {
		return nil
	}
	var nowhere report.Place
	base := strings.Join(sources, " and ")
	remedy := "use a version of that source that has it, or correct the reference; if it is there, check the include's fromPath and ignore"
	if dir == target {
		return report.Errorf(report.RuleMissingPath, nowhere, "%s, from %s, is a directory with no kustomization", target, base).
			Fix("use a version of that source that has one there, or name the files one by one")
	}
	child, _, _ := strings.Cut(tree.Rel(dir, target), "/")
	hasOwn := func(name string) bool { return tree.Within(name, m.root) || !m.lacks(name) }
	switch {
	case hasOwn(path.Join(dir, child)):
		return nil
	case hasOwn(dir) && tree.Within(m.root, target):
		// Both have files in dir, so either could have been meant.
		return report.Errorf(report.RuleMissingPath, nowhere, "%s is not included from %s, and the overlay's own source lacks it too",
			target, base).Fix("%s", remedy)
	}
	return report.Errorf(report.RuleMissingPath, nowhere, "%s is not among the files included from %s", target, base).Fix("%s", remedy)
}
