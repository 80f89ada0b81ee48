package render

import (
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The files of a bootstrap.
const (
	ComponentsFile    = "gotk-components.yaml"
	SyncFile          = "gotk-sync.yaml"
	KustomizationFile = "kustomization.yaml"
)

// Bootstrap is the directory from which Flux manages itself.
type Bootstrap struct {
	// Dir is Flux's namespace below the path that it syncs, as in clusters/prod/flux-system.
	Dir              string
	Components, Sync []byte
	// Patches are entries of a kustomization's patches.
	Patches []*yaml.Node
}

// Files returns the files to lay over existing, which may be nil. The components
// and the sync replace what is there. A kustomization that is there is returned
// only when it does not end in the patches, with those at its end.
func (b Bootstrap) Files(existing *tree.Tree, parser *yamldoc.Parser) ([]tree.File, []report.Finding, error) {
	if existing == nil {
		existing = new(tree.Tree)
	}
	files := []tree.File{
		{Path: path.Join(b.Dir, ComponentsFile), Data: b.Components},
		{Path: path.Join(b.Dir, SyncFile), Data: b.Sync},
	}
	var warnings []report.Finding
	if old, ok := existing.File(path.Join(b.Dir, SyncFile)); ok {
		warnings = b.replaced(old, parser)
	}
	if names := kustomize.KustomizationsIn(existing, b.Dir); len(names) > 0 {
		old, _ := existing.File(names[0])
		changed, err := b.extend(old, parser)
		if err != nil {
			return nil, nil, err
		}
		return append(files, changed...), warnings, nil
	}
	data, err := BootstrapKustomization(b.Patches)
	if err != nil {
		return nil, nil, err
	}
	return append(files, tree.File{Path: path.Join(b.Dir, KustomizationFile), Data: data}), warnings, nil
}

// BootstrapKustomization returns a kustomization of the components and the sync.
func BootstrapKustomization(patches []*yaml.Node) ([]byte, error) {
	return document(mapping(
		field{"apiVersion", text("kustomize.config.k8s.io/v1beta1")},
		field{"kind", text("Kustomization")},
		field{"resources", sequence(text(ComponentsFile), text(SyncFile))},
		field{"patches", sequence(patches...)},
	))
}

// extend returns the kustomization f if it had to change.
func (b Bootstrap) extend(f tree.File, parser *yamldoc.Parser) ([]tree.File, error) {
	const remedy = "mend it, or remove it to have one written"
	parsed := parser.Parse(f.Data)
	docs, err := parsed.Documents, parsed.Err()
	if err != nil {
		return nil, report.Errorf(report.RuleRender, placeOf(f), "cannot read the kustomization: %w", err).Fix(remedy)
	}
	var k struct {
		Resources, Bases []string
		Patches          []yaml.Node
	}
	if len(docs) != 1 || docs[0].Root.Decode(&k) != nil {
		return nil, report.Errorf(report.RuleRender, placeOf(f), "this is not one kustomization with lists of resources and patches").
			Fix(remedy)
	}
	var errs []error
	for _, name := range []string{ComponentsFile, SyncFile} {
		if !slices.ContainsFunc(slices.Concat(k.Resources, k.Bases), func(r string) bool { return path.Clean(r) == name }) {
			errs = append(errs, report.Errorf(report.RuleRender, placeOf(f),
				"the kustomization does not list %s, so Flux would prune part of itself", name).
				Fix("add %s to its resources", name))
		}
	}
	// A later patch overrides an earlier one, so the bootstrap's patches must be the last in the list.
	last := k.Patches[max(0, len(k.Patches)-len(b.Patches)):]
	if len(errs) > 0 || slices.EqualFunc(last, b.Patches, func(own yaml.Node, p *yaml.Node) bool { return sameValue(&own, p) }) {
		return nil, errors.Join(errs...)
	}

	doc := clone(docs[0].Node)
	root := doc.Content[0]
	list := writtenValue(root, "patches")
	if list == nil {
		list = new(yaml.Node)
		root.Content = append(root.Content, text("patches"), list)
	}
	if list.Kind != yaml.SequenceNode {
		// The key is new, empty or an alias, or its entries come from a merge key.
		list.Kind, list.Tag, list.Value, list.Alias = yaml.SequenceNode, "!!seq", "", nil
		for i := range k.Patches {
			list.Content = append(list.Content, &k.Patches[i])
		}
	}
	list.Content = slices.DeleteFunc(list.Content, func(own *yaml.Node) bool {
		return own.Anchor == "" && slices.ContainsFunc(b.Patches, func(p *yaml.Node) bool { return sameValue(own, p) })
	})
	list.Style, list.Content = 0, append(list.Content, b.Patches...)
	f.Data, err = document(doc)
	return []tree.File{f}, err
}

// replaced warns that the objects of old give way to others, and says what they alone had.
func (b Bootstrap) replaced(old tree.File, parser *yamldoc.Parser) []report.Finding {
	parsed := parser.Parse(old.Data)
	before, after := parsed.Roots(), parser.Parse(b.Sync).Roots()
	if parsed.Err() == nil && (len(before) == 0 || slices.EqualFunc(before, after, sameValue)) {
		return nil
	}
	var losses []string
	for _, object := range before {
		was := kube.HeaderOf(object)
		name := was.Kind + " " + was.Name
		// A source counts as replaced by a source of the same name and any kind.
		i := slices.IndexFunc(after, func(n *yaml.Node) bool {
			is := kube.HeaderOf(n)
			return is.Name == was.Name && (is.Kind == was.Kind || IsSource(was.Kind) && IsSource(is.Kind))
		})
		if i < 0 {
			losses = append(losses, name)
		} else if lost := missingKeys(yamldoc.Field(object, "spec"), yamldoc.Field(after[i], "spec")); len(lost) > 0 {
			losses = append(losses, strings.Join(lost, " and ")+" of "+name)
		}
	}
	if len(losses) == 0 {
		return []report.Finding{report.Warningf(report.RuleReplacedSource, placeOf(old), "the bootstrap replaces the objects of %s", old.Path)}
	}
	return []report.Finding{report.Warningf(report.RuleReplacedSource, placeOf(old),
		"the bootstrap replaces the objects of %s, and drops %s", old.Path, strings.Join(losses, "; ")).
		Fix("set what the cluster still needs with flux.source, flux.kustomization or a patch")}
}

// IsSource reports whether a kind is one of the sources that hold a repository as it is.
func IsSource(kind string) bool { return kind == KindGit || kind == KindOCI || kind == KindBucket }

func missingKeys(before, after *yaml.Node) []string {
	var keys []string
	for _, entry := range yamldoc.Entries(before) {
		if key := entry.Key.Value; yamldoc.Field(after, key) == nil {
			keys = append(keys, "spec."+key)
		}
	}
	return keys
}

func placeOf(f tree.File) report.Place {
	if f.Origin.Path == "" {
		return report.Place{File: f.Path}
	}
	return report.Place{Source: f.Origin.Source, File: f.Origin.Path}
}

// Dropped returns the controllers and CRDs that one text of Flux's components has, and the next one lacks.
func Dropped(before, after []byte, parser *yamldoc.Parser) []string {
	kept := map[kube.ID]bool{}
	for _, object := range parser.Parse(after).Objects() {
		kept[kube.HeaderOf(object).ID()] = true
	}
	var controllers, crds []string
	for _, object := range parser.Parse(before).Objects() {
		switch h := kube.HeaderOf(object); {
		case kept[h.ID()]:
		case h.Is("apps", "Deployment"):
			controllers = append(controllers, h.ID().String())
		case h.Is("apiextensions.k8s.io", "CustomResourceDefinition"):
			crds = append(crds, h.ID().String())
		}
	}
	return append(controllers, crds...)
}
