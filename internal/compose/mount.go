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
	// ownsAll says that the source supplies the kustomizations of other includes too.
	ownsAll bool
	// rules come after the source's own ignore rules.
	rules ignore.List
	// earlier is what the includes before an overlay have brought. It explains a path that neither has.
	earlier earlierIncludes

	// laid is the files that are in the artifact already.
	laid *layout
	// taken has the files by their paths in the source.
	taken *layout
	// chains has the directory, in the artifact, of each kustomization among them. Its value is the directories of the
	// source, with links resolved, through which the references led there.
	chains   map[string][]string
	warnings []report.Finding
	// hidden has the files that were asked for, and that a rule keeps out.
	hidden []hiddenFile
}

func newMount(src *Source, root string, laid *layout) *mount {
	return &mount{src: src, root: root, laid: laid, taken: newLayout(laid.parser), chains: map[string][]string{}}
}

// File and IsDir make a mount a kustomize.Files, which has the files taken so far over those of the artifact.
func (m *mount) File(name string) (tree.File, bool) {
	if tree.Within(m.root, name) {
		if f, ok := m.taken.File(tree.Rel(m.root, name)); ok {
			f.Path = name
			return f, true
		}
	}
	return m.laid.File(name)
}

func (m *mount) IsDir(name string) bool {
	return m.laid.IsDir(name) || tree.Within(m.root, name) && m.taken.IsDir(tree.Rel(m.root, name))
}

// owns reports whether the kustomization in dir was taken from the source, which must then supply what it refers to.
func (m *mount) owns(dir string) bool { return m.ownsAll || m.chains[dir] != nil }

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

// takeKustomizations takes the kustomization file of dir, to which the directories of chain led.
// If there are several it takes them all, so that the build fails as it does in the source.
func (m *mount) takeKustomizations(dir *node, chain []string) error {
	nodes, err := m.src.children(dir, kustomize.IsKustomization)
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, (*node).isDir)
	if len(nodes) == 0 {
		return report.Errorf(report.RuleMissingPath, report.Place{}, "%s in %s %w", dir.path, m.src, errNoKustomization).
			Fix("add a kustomization.yaml there, or name its files one by one")
	}
	for _, n := range nodes {
		if err := m.take(n); err != nil {
			return err
		}
	}
	m.chains[path.Join(m.root, dir.path)] = append(slices.Clip(chain), dir.real)
	return nil
}

// take adds the file n. Flux's default list does not hide what is asked for by name.
func (m *mount) take(n *node) error {
	if m.taken.has(n.path) {
		return nil
	}
	if !m.remote {
		scope, err := m.src.scope(n.parent)
		if err != nil {
			return err
		}
		m.warnings = append(m.warnings, scope.warnings...)
		if rule, hidden := hides(slices.Concat(scope.rules, m.rules), n, false); hidden && !rule.IsDefault() {
			m.hidden = append(m.hidden, hiddenFile{n.path, rule})
			return report.Errorf(report.RuleMissingPath, report.Place{}, "%s is hidden by %s", n.path, rule).
				Fix("remove that rule, or bring the file back with a !pattern in that %s", ignore.FileName)
		}
	}
	if err := m.src.unshippable(n); err != nil {
		return err
	}
	data, err := m.src.read(n.real)
	if err != nil {
		return err
	}
	isGenerated := m.generated != "" && tree.Within(m.generated, n.real)
	if ignored := m.src.opts.GitIgnored; ignored != nil && !isGenerated && ignored(n.real, false) {
		m.warnings = append(m.warnings, report.Warningf(report.RuleGitIgnored, m.src.place(n.real), "Git ignores this file, but it ships").
			Fix("remove the kustomization's reference to it, unless it belongs in the artifact"))
	}
	m.taken.put(tree.File{Path: n.path, Data: data, Executable: n.executable, Origin: m.src.origin(n.real)})
	return nil
}

// partAt returns the files that were taken, below dir.
func (m *mount) partAt(dir string) (*part, error) {
	p := &part{files: slices.SortedFunc(maps.Values(m.taken.files), byPath), warnings: m.warnings}
	if err := p.moveTo(dir); err != nil {
		return nil, err
	}
	return p, nil
}
