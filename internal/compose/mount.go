package compose

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

var errNoKustomization = errors.New("holds no kustomization")

// mount is a source whose root lies at a directory of the artifact, and from
// which files are taken one by one.
type mount struct {
	src  *Source
	root string
	// remote marks the repository of a remote base. Its .sourceignore files do
	// not count, as they do not when kustomize clones it.
	remote bool
	// generated is a directory that Git ignores as a whole, or "".
	generated string
	// earlier is what the includes before an overlay have brought. It explains a path that neither has.
	earlier earlierIncludes

	// taken has the files by their paths in the source.
	taken map[string]tree.File
	// kustomized has the directories, in the artifact, of the kustomizations among them.
	kustomized map[string]bool
	warnings   []report.Finding
}

func newMount(src *Source, root string) *mount {
	return &mount{src: src, root: root, taken: map[string]tree.File{}, kustomized: map[string]bool{}}
}

// lookup finds what belongs at a path of the artifact.
func (m *mount) lookup(target string) (*node, error) {
	var nowhere report.Place
	switch {
	case m.remote && tree.Escapes(target):
		return nil, report.Errorf(report.RuleReference, nowhere, "it lies outside the repository").
			Fix("use a version of the base that stays inside its repository")
	case path.IsAbs(target):
		return nil, report.Errorf(report.RuleReference, nowhere, "it is an absolute path").Fix("write it relative to the kustomization")
	case tree.Escapes(target):
		return nil, report.Errorf(report.RuleReference, nowhere, "it lies outside the artifact").
			Fix("take the overlay from a source whose root holds both, or set toPath and let an earlier include supply it")
	case !tree.Within(m.root, target):
		if err := m.missingFromBase(target); err != nil {
			return nil, err
		}
		return nil, report.Errorf(report.RuleReference, nowhere, "it lies outside %s, and no earlier include supplies %s", m.src, target).
			Fix("add an include for it before the overlay")
	}
	n, err := m.src.lookup(tree.Rel(m.root, target))
	if absent, ok := err.(*absentError); ok && !m.remote { //nolint:errorlint // as in explainLookup
		if err := m.missingFromBase(target); err != nil {
			return nil, err
		}
		if m.src.nearest(absent) == "" {
			return nil, report.Errorf(report.RuleMissingPath, nowhere, "it is not in %s: %w", m.src, err).
				Fix("correct the path, or add an include that supplies %s before the overlay", target)
		}
	}
	if err != nil {
		return nil, m.src.explainLookup("it", err)
	}
	return n, nil
}

// lacks reports whether the source has nothing at a path of the artifact.
func (m *mount) lacks(target string) bool {
	if !tree.Within(m.root, target) {
		return true
	}
	_, err := m.src.lookup(tree.Rel(m.root, target))
	_, absent := errors.AsType[*absentError](err)
	return absent
}

// takeKustomizations takes the kustomization file of dir. If there are several
// it takes them all, so that the build fails as it does in the source.
func (m *mount) takeKustomizations(dir *node) ([]tree.File, error) {
	nodes, err := m.src.children(dir, kustomize.IsKustomization)
	if err != nil {
		return nil, err
	}
	var files []tree.File
	for _, n := range slices.DeleteFunc(nodes, (*node).isDir) {
		f, err := m.take(n)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	if len(files) == 0 {
		return nil, report.Errorf(report.RuleMissingPath, report.Place{}, "%s in %s %w", dir.path, m.src, errNoKustomization).
			Fix("add a kustomization.yaml there, or name its files one by one")
	}
	m.kustomized[path.Join(m.root, dir.path)] = true
	return files, nil
}

// take adds the file n. Flux's default list does not hide what is asked for by name.
func (m *mount) take(n *node) (tree.File, error) {
	if f, ok := m.taken[n.path]; ok {
		return f, nil
	}
	if !m.remote {
		scope, err := m.src.scope(n.parent)
		if err != nil {
			return tree.File{}, err
		}
		m.warnings = append(m.warnings, scope.warnings...)
		if rule, hidden := hides(scope.rules, n, false); hidden && !rule.IsDefault() {
			return tree.File{}, report.Errorf(report.RuleMissingPath, report.Place{}, "%s is hidden by %s", n.path, rule).
				Fix("remove that rule, or bring the file back with a !pattern in that %s", ignore.FileName)
		}
	}
	if err := m.src.unshippable(n); err != nil {
		return tree.File{}, err
	}
	data, err := m.src.read(n.real)
	if err != nil {
		return tree.File{}, err
	}
	isGenerated := m.generated != "" && tree.Within(m.generated, n.real)
	if ignored := m.src.opts.GitIgnored; ignored != nil && !isGenerated && ignored(n.real, false) {
		m.warnings = append(m.warnings, report.Warningf(report.RuleGitIgnored, m.src.place(n.real), "Git ignores this file, but it ships").
			Fix("remove the kustomization's reference to it, unless it belongs in the artifact"))
	}
	m.taken[n.path] = tree.File{Path: n.path, Data: data, Executable: n.executable, Origin: m.src.origin(n.real)}
	return m.taken[n.path], nil
}

// partAt returns the files that were taken, below dir.
func (m *mount) partAt(dir string) (*part, error) {
	p := &part{files: slices.SortedFunc(maps.Values(m.taken), byPath), warnings: m.warnings}
	if err := p.moveTo(dir); err != nil {
		return nil, err
	}
	return p, nil
}
