package render

import (
	"bytes"
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// patchings pairs each patch in files that sets a sourceRef with each Flux Kustomization that it applies to.
// It reads the patches of kustomizations, of their builtin plugins, and of Flux Kustomizations.
func (r *replacer) patchings(files *tree.Tree) []patching {
	s := patchSearch{replacer: r, files: files, graph: kustomize.GraphOfTree(files, r.parser)}
	for _, d := range s.graph.Dirs {
		s.inKustomization(d)
	}
	for f := range files.Files() {
		for _, c := range r.kustomizations(files, f) {
			s.inSpec(f, c)
		}
	}
	return s.found
}

// kustomizations returns the consumers in f that are Flux Kustomizations.
func (r *replacer) kustomizations(files *tree.Tree, f tree.File) []consumer {
	return slices.DeleteFunc(r.consumers(files, f), func(c consumer) bool { return !flux.IsKustomization(kube.HeaderOf(c.object)) })
}

// patchSearch collects the patchings of an artifact.
type patchSearch struct {
	*replacer
	files *tree.Tree
	graph *kustomize.Graph
	found []patching
}

// scope returns the references to all that a patch can apply to. It is called only for a patch that sets a sourceRef.
type scope func() []kustomize.Edge

func (s *patchSearch) inKustomization(d *kustomize.Dir) {
	in := func() []kustomize.Edge { return s.builtWith(cmp.Or(d.ConfigsFor, d.Path)) }
	own, _ := s.files.File(d.Names[0])
	for _, key := range []string{"patches", "patchesJson6902", "patchesStrategicMerge"} {
		for _, entry := range yamldoc.Items(yamldoc.FieldFold(d.Kustomization.Root, key)) {
			s.add(own, cmp.Or(yamldoc.FieldFold(entry, "patch"), entry), entry, in)
		}
	}
	for _, e := range d.Edges {
		f, isFile := s.files.File(e.Target)
		switch {
		case !isFile:
		case e.Kind == kustomize.RefPatch:
			s.add(f, nil, e.Parent, in)
		case e.Kind == kustomize.RefPlugin || d.ConfigsFor != "":
			for _, plugin := range s.parser.Parse(f.Data).Objects() {
				s.add(f, cmp.Or(yamldoc.FieldFold(plugin, "patch"), plugin), plugin, in)
			}
		}
	}
}

// builtWith returns the references below dir. A Component's patches also apply to what the kustomizations that list it have.
func (s *patchSearch) builtWith(dir string) []kustomize.Edge {
	g := kustomize.NewGraph(s.files, s.parser)
	for dirs := []string{dir}; len(dirs) > 0; dirs = dirs[1:] {
		g.Add(dirs[0])
		for e := range s.graph.Edges() {
			if e.Kind == kustomize.RefComponent && e.Leads == kustomize.ToKustomization && e.Target == dirs[0] {
				dirs = append(dirs, e.Base)
			}
		}
	}
	return slices.Collect(g.Edges())
}

// inSpec reads spec.patches of c, if c builds a directory of this artifact.
func (s *patchSearch) inSpec(f tree.File, c consumer) {
	in := func() []kustomize.Edge {
		spec, _ := flux.ReadKustomization(yamldoc.Field(c.object, "spec")) // the check reports fields of the wrong type
		if c.sourceRef != nil && s.follow(c.source()) != s.settings.Self() || !s.files.IsDir(spec.Dir()) {
			return nil
		}
		return slices.Collect(kustomize.GraphOfPath(s.files, s.parser, spec.Dir(), spec.BuildSpec).Edges())
	}
	for _, entry := range yamldoc.Items(c.object, "spec", "patches") {
		s.add(f, cmp.Or(yamldoc.Field(entry, "patch"), entry), entry, in)
	}
}

// add reads the patches in the string text of f, or in all of f if text is nil. entry is the map that may have their target.
func (s *patchSearch) add(f tree.File, text, entry *yaml.Node, in scope) {
	data := f.Data
	if text != nil {
		data = []byte(yamldoc.Scalar(text))
	}
	if !bytes.Contains(data, []byte("sourceRef")) {
		return
	}
	for _, root := range s.parser.Parse(data).Objects() {
		p := patch{file: f, text: text, root: root, values: sourceRefValues(root)}
		if len(p.values) == 0 {
			continue
		}
		for _, e := range in() {
			resource, isFile := s.files.File(e.Target)
			if !isFile || e.Kind != kustomize.RefResource {
				continue
			}
			for _, c := range s.kustomizations(s.files, resource) {
				if selects(root, yamldoc.FieldFold(entry, "target"), c.object) {
					s.found = append(s.found, patching{patch: p, target: c})
				}
			}
		}
	}
}

// selects reports whether a patch applies to an object as that is written in its file.
// A patch with no target names its object itself. An object with no namespace may be given any by a kustomization.
func selects(patch, target, object *yaml.Node) bool {
	h := kube.HeaderOf(object)
	if target == nil {
		named := kube.HeaderOf(patch)
		return flux.IsKustomization(named) && named.Name == h.Name && cmp.Or(named.Namespace, h.Namespace) == cmp.Or(h.Namespace, named.Namespace)
	}
	var selector types.Selector
	if target.Decode(&selector) != nil {
		return false
	}
	regex, err := types.NewSelectorRegex(&selector)
	if err != nil {
		return false
	}
	// A selector that is not valid matches nothing here, and fails the build.
	node := kyaml.NewRNode(object)
	labelled, _ := node.MatchesLabelSelector(selector.LabelSelector)
	annotated, _ := node.MatchesAnnotationSelector(selector.AnnotationSelector)
	inNamespace := h.Namespace == "" || regex.MatchNamespace(h.Namespace)
	return labelled && annotated && inNamespace && regex.MatchName(h.Name) && regex.MatchGvk(resid.GvkFromNode(node))
}
