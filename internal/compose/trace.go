package compose

import (
	"fmt"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// tracer follows the references of kustomizations. All its paths are the artifact's.
type tracer struct {
	// laid is the files that are in the artifact already.
	laid *layout
	// sources keeps what was parsed, for the other artifacts of the run.
	sources map[string]*Source
	// mount supplies what laid lacks. Without one the tracer only finds remotes.
	mount *mount

	visited map[visit]bool
	// open is the real directories of the mount that are being followed.
	open    []string
	remotes []link
	errs    []error
}

// visit is a kustomization's directory, and the purpose for which it is built.
type visit struct {
	dir string
	// configures is set when its resources are plugin configs. It is the
	// directory of the kustomization that runs them, where their paths start.
	configures string
}

// link is one reference, and the file that makes it.
type link struct {
	kustomize.Reference
	// holder is zero for a reference in the config.
	holder tree.File
	// index counts among the references of holder.
	index int
	// inPlugin says that holder is a plugin config, not a kustomization.
	inPlugin bool
	// from is the kustomization at whose directory the path starts.
	from visit
	// settled says that an earlier include brought that kustomization, and so
	// answers for its local references.
	settled bool
	at      report.Place
}

func newTracer(laid *layout, sources map[string]*Source, m *mount) *tracer {
	return &tracer{laid: laid, sources: sources, mount: m, visited: map[visit]bool{}}
}

func (t *tracer) err() error { return joinErrors(t.errs) }

// enterLaid follows the kustomization that v.dir has in the artifact, and
// reports whether it has one.
func (t *tracer) enterLaid(v visit) bool {
	found, again := false, t.visited[v]
	for _, name := range kustomize.KustomizationNames() {
		if f, ok := t.laid.files[path.Join(v.dir, name)]; ok {
			found, t.visited[v] = true, true
			if !again {
				t.followAll(link{holder: f, from: v, settled: true})
			}
		}
	}
	return found
}

// enter takes the kustomization in dir, a directory of the mount, and follows it.
func (t *tracer) enter(v visit, dir *node) error {
	if slices.Contains(t.open, dir.real) {
		return report.Errorf(report.RuleReference, report.Place{}, "it leads back to %s, which makes a cycle", dir.path).Fix("remove one reference of the cycle")
	}
	if t.visited[v] {
		return nil
	}
	if err := t.laid.limits.Check(limit.Nesting, int64(len(t.open))+1, "the chain of kustomizations"); err != nil {
		return err
	}
	files, err := t.mount.takeKustomizations(dir)
	if err != nil {
		return err
	}
	t.visited[v], t.open = true, append(t.open, dir.real)
	for _, f := range files {
		t.followAll(link{holder: f, from: v})
	}
	t.open = t.open[:len(t.open)-1]
	return nil
}

// followAll follows each reference of l.holder.
func (t *tracer) followAll(l link) {
	src := t.sources[l.holder.Origin.Source]
	if !l.settled && src == nil {
		src = t.mount.src
	}
	refs, err := src.references(l.holder.Data, l.inPlugin, t.laid.limits)
	// What an earlier include brought is judged once the artifact is complete.
	if err != nil && (!l.settled || t.mount == nil || report.IsLimit(err)) {
		t.errs = append(t.errs, report.Errorf(report.RuleReference, placeOf(l.holder.Origin), "cannot tell which files this one refers to: %w", err).
			Fix("%s", yamldoc.RemedyFor(err, "mend the file")))
	}
	for i, ref := range refs {
		l.Reference, l.index, l.at = ref, i, placeOf(l.holder.Origin)
		l.at.Line, l.at.Column = ref.Line, ref.Column
		t.follow(l)
	}
}

func (t *tracer) follow(l link) {
	var err error
	switch {
	case l.Kind == kustomize.RefHelmDir: // Flux runs no Helm, and so reads none
	case l.Remote && !t.isLocalFile(l):
		t.remotes = append(t.remotes, l)
	default:
		err = t.followLocal(l)
	}
	if err != nil {
		t.errs = append(t.errs, report.Locate(fmt.Errorf("%s refers to %q: %w", l.Field, l.Path, err), l.at))
	}
}

// isLocalFile reports whether a path that looks like a Git address, such as
// app@v2/web.yaml, names a file. kustomize tries that first.
func (t *tracer) isLocalFile(l link) bool {
	target := path.Join(l.from.dir, l.Path)
	if l.IsDownload() || l.Kind == kustomize.RefComponent {
		return false
	}
	if _, ok := t.laid.files[target]; ok || l.settled {
		return ok
	}
	n, err := t.mount.lookup(target)
	return err == nil && !n.isDir()
}

func (t *tracer) followLocal(l link) error {
	target := path.Join(l.from.dir, l.Path)
	if path.IsAbs(l.Path) {
		target = l.Path
	}
	next := visit{dir: target}
	switch l.Kind {
	case kustomize.RefPlugin:
		next.configures = l.from.dir
	case kustomize.RefResource, kustomize.RefComponent:
		next.configures = l.from.configures
	default:
	}

	f, isFile := t.laid.files[target]
	if !isFile {
		if l.Kind.MayBeKustomization() && t.enterLaid(next) || l.settled {
			return nil
		}
		n, err := t.mount.lookup(target)
		switch {
		case err != nil:
			return err
		case n.isDir() && l.Kind.MayBeKustomization():
			return t.enter(next, n)
		case n.isDir():
			return report.Errorf(report.RuleReference, report.Place{}, "it is a directory, where kustomize needs a file").Fix("name each file")
		}
		if f, err = t.mount.take(n); err != nil {
			return err
		}
	}
	if l.Kind == kustomize.RefComponent && !l.settled {
		return report.Errorf(report.RuleReference, report.Place{}, "it is a file, where kustomize needs a directory").Fix("name the directory of the component")
	}
	if next.configures != "" && !t.visited[next] {
		t.visited[next] = true
		// The config's files are the mount's to supply if their kustomization is.
		owned := t.mount != nil && t.mount.kustomized[next.configures]
		t.followAll(link{holder: f, inPlugin: true, from: visit{dir: next.configures}, settled: !owned})
	}
	return nil
}

// referenceParser reads a plugin config, or else a kustomization.
func referenceParser(isPlugin bool, limits limit.Limits) func([]byte) ([]kustomize.Reference, error) {
	return func(data []byte) ([]kustomize.Reference, error) {
		if isPlugin {
			return manifest.PluginReferences(data, limits)
		}
		k, err := manifest.ParseKustomization(data, limits)
		return k.References, err
	}
}

// references parses each text once. It goes by content, since a file may have
// been converted, merged or repointed since it was read. A nil s keeps nothing.
func (s *Source) references(data []byte, isPlugin bool, limits limit.Limits) ([]kustomize.Reference, error) {
	parse := func() ([]kustomize.Reference, error) { return referenceParser(isPlugin, limits)(data) }
	if s == nil {
		return parse()
	}
	return s.parsed.Get(fmt.Sprintf("%t %s", isPlugin, data), parse)
}
