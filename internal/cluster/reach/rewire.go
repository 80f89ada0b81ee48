package reach

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Builds tells flux.replaces what the cluster makes of the objects that it edits.
func (c *Cluster) Builds() render.Builds {
	builds := render.Builds{}
	for _, d := range c.applied {
		if d.object == nil || d.Namespace == "" || !flux.IsKustomization(d.Header) && !flux.IsGenerator(d.Header) {
			continue
		}
		built := &render.Outcome{Namespace: d.Namespace, Filled: map[string]string{}}
		for _, e := range yamldoc.Entries(yamldoc.Field(d.object.Unsubstituted(), "spec", "sourceRef")) {
			if strings.Contains(e.Value.Value, "${") {
				built.Filled[e.Value.Value] = yamldoc.Scalar(d.node, "spec", "sourceRef", e.Key.Value)
			}
		}
		at := render.Declaration{File: d.file(), Line: d.object.Place().Line}
		builds[at] = append(builds[at], built)
	}
	return builds
}

// Rewire makes the files describe a cluster that reads the artifact, so that applying them does not undo the move.
// flux.replaces has edited the Kustomizations. What is left is their new source, and the old one where something needs it.
// sync has the artifact's OCIRepository, and is nil for an artifact with no url.
func (c *Cluster) Rewire(files *tree.Tree, sync *render.Sync) (*tree.Tree, []report.Finding, error) {
	w := &rewiring{Cluster: c, files: files}
	var err error
	switch {
	case c.Spec.Bootstrap() != nil:
		err = w.keepFromBootstrap()
	case sync == nil:
	case c.Root.Instance != nil:
		err = w.moveInstance(*sync)
	default:
		err = w.addSource(*sync)
	}
	return w.files, w.warnings, report.Locate(err, c.Spec.Cluster().Of("cluster"))
}

type rewiring struct {
	*Cluster
	files    *tree.Tree
	warnings []report.Finding
}

// addSource puts the OCIRepository beside a root that the cluster applies itself. The old source stays as it is written.
func (w *rewiring) addSource(sync render.Sync) (err error) {
	if w.Root.IsApplied && w.Spec.Flux.Has("kustomization") {
		w.warnings = append(w.warnings, report.Warningf(report.RuleRender, w.Spec.Flux.Of("kustomization"),
			"flux.kustomization has no lasting effect, since the cluster applies its own root from %s", w.Root.At.File).
			Fix("make the settings in that file"))
	}
	if defined := definitionOf(w.Spec.Flux.Self(), w.applied); defined != nil {
		w.warnOfOtherAddress(yamldoc.Scalar(defined.node, "spec", "url"), w.Root.At)
		w.warnOfUnheeded(yamldoc.Field(defined.node, "spec"))
		for _, former := range w.Spec.Flux.Replaces {
			if reader := w.readerOf(former); reader != nil && w.Root.Source != former && definitionOf(former, w.applied) == nil {
				w.warnOfMissing(former, *reader)
			}
		}
		return nil
	}
	if !w.Root.IsApplied || w.Root.Source == w.Spec.Flux.Self() {
		return nil // The root is made outside the cluster's files, as by Terraform, and its new source must be too.
	}
	if w.tooOld != nil {
		return w.tooOld
	}
	sync.Kustomizations = nil
	objects, err := sync.Objects()
	if err != nil {
		return err
	}
	return w.append(w.Root.document.file(), objects...)
}

// warnOfOtherAddress warns if url, which the cluster's own files give its source, is not that of the artifact.
func (w *rewiring) warnOfOtherAddress(url string, at report.Place) {
	if own := w.Spec.ClusterRepository(); !strings.Contains(url, "${") && !(flux.OCIRepository{URL: url}).HasPath(own.Path) {
		w.warnings = append(w.warnings, report.Warningf(report.RuleReplacedSource, at,
			"the cluster's own files point it at another repository than %s, so it would not stay on this artifact", own.URL()).
			Fix("give both the same address"))
	}
}

// warnOfUnheeded warns of each key of flux.source that differs in spec, which the cluster's own files give its source.
func (w *rewiring) warnOfUnheeded(spec *yaml.Node) {
	for _, e := range yamldoc.Entries(w.given.Node()) {
		written := yamldoc.Field(spec, e.Key.Value)
		hasVariable := len(yamldoc.Search(written, func(text string) bool { return strings.Contains(text, "${") })) > 0
		if !hasVariable && !yamldoc.Equal(written, e.Value) {
			w.warnings = append(w.warnings, report.Warningf(report.RuleRender, w.given.Of(e.Key.Value),
				"flux.source.%s does not reach the cluster, whose own files define %s otherwise", e.Key.Value, w.Spec.Flux.Self()).
				Fix("make the same setting there"))
		}
	}
}

// moveInstance points Flux Operator's sync at the artifact. The operator then deletes the Git source that it made.
func (w *rewiring) moveInstance(sync render.Sync) (err error) {
	root, self := w.Root, w.Spec.Flux.Self()
	if root.Source.Name != self.Name || root.Source.Namespace != self.Namespace {
		return report.Errorf(report.RuleConfig, w.Spec.Flux.At, "Flux Operator names the cluster's source %s/%s, and cannot rename it",
			root.Source.Namespace, root.Source.Name).Fix("remove flux.name and flux.namespace")
	}
	git := flux.Ref{Kind: flux.KindGitRepository, Namespace: self.Namespace, Name: self.Name}
	reader := w.readerOf(git)
	isMissing := reader != nil && definitionOf(git, w.applied) == nil
	if root.Source == self {
		w.warnOfOtherAddress(yamldoc.Scalar(root.Instance.Sync, "url"), root.At)
		if isMissing {
			w.warnOfMissing(git, *reader)
		}
		return nil
	}
	if render.NeedsSource(*root.Instance, root.Source.Kind, w.parser) {
		return report.Errorf(report.RuleRender, root.At, "a patch of this instance would fail once Flux Operator makes no %s", root.Source.Kind).
			Fix("give that patch a target, as in target: {kind: %s}", root.Source.Kind)
	}
	var warnings []report.Finding
	if w.files, warnings, err = render.MoveInstance(w.files, root.Dir, sync.Source, w.parser); err != nil {
		return err
	}
	w.warnings = append(w.warnings, warnings...)
	if !isMissing || root.Source != git {
		return nil
	}
	return w.keepFromOperator(git, *reader)
}

// keepFromOperator adds the Git source that the operator has made so far. It must reach the cluster with the new sync,
// so it goes in the same file if it can. Any other must be one that is applied in the source's namespace.
func (w *rewiring) keepFromOperator(git flux.Ref, reader document) error {
	own := *w.Root.document
	files := append([]document{own}, w.applied...)
	i := slices.IndexFunc(files, func(d document) bool {
		return d.object != nil && d.Group() != "" && d.Namespace == git.Namespace && (d.object == own.object || flux.IsFlux(d.Header))
	})
	if i < 0 {
		w.warnOfMissing(git, reader)
		return nil
	}
	name := files[i].file()
	if name != own.file() {
		w.warnings = append(w.warnings, report.Warningf(report.RuleReplacedSource, w.Root.At,
			"%s %s reads %s, which Flux Operator would delete, so the artifact has it in %s", reader.Kind, reader.Name, git, name).
			Fix("when you move the cluster, add that GitRepository to the same file in Git"))
	}
	return w.append(name, render.GitSourceOf(*w.Root.Instance, git, w.parser))
}

func (w *rewiring) warnOfMissing(git flux.Ref, reader document) {
	w.warnings = append(w.warnings, report.Warningf(report.RuleReplacedSource, w.Root.At,
		"%s %s reads %s, which the cluster's files do not keep once it syncs from OCI", reader.Kind, reader.Name, git).
		Fix("add that GitRepository to the cluster's manifests"))
}

// keepFromBootstrap brings back a source that something needs, and whose file the bootstrap has replaced.
func (w *rewiring) keepFromBootstrap() error {
	in := w.Spec.Bootstrap()
	file := path.Join(in.ToPath, in.Bootstrap.Namespace, render.SyncFile)
	for _, source := range w.Spec.Flux.Replaces {
		if defined := definitionOf(source, w.applied); defined != nil && defined.file() == file && w.readerOf(source) != nil {
			if err := w.append(file, defined.node); err != nil {
				return err
			}
		}
	}
	return nil
}

// readerOf returns an object that goes on reading a source after the move, such as an ImageUpdateAutomation, or nil.
func (c *Cluster) readerOf(source flux.Ref) *document {
	for i, d := range c.applied {
		isRepointed := flux.IsKustomization(d.Header) || flux.IsGenerator(d.Header) && c.Spec.RepointsGenerators()
		if !isRepointed && d.reads(source) {
			return &c.applied[i]
		}
	}
	return nil
}

func (w *rewiring) append(name string, objects ...*yaml.Node) (err error) {
	w.files, err = render.Append(w.files, name, objects, w.parser)
	return err
}
