package render

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// editPatches rewrites the patches in edited that would lead a Kustomization elsewhere than flux.replaces means it to go.
// original is the artifact before any edit. A patch that no change of its values can mend is an error: one that
// sets only the name of another GitRepository, for example, would inherit the kind OCIRepository from its target.
func (r *replacer) editPatches(original, edited *tree.Tree) (*tree.Tree, error) {
	before := r.patchings(original)
	if len(before) == 0 {
		return edited, nil
	}
	// The edits change only values, so each version of the artifact has the same patchings in the same order.
	edits := map[string][]edit{}
	for i, p := range r.patchings(edited) {
		r.named = append(r.named, before[i].source())
		if !r.isRight(before, i, p) {
			edits[p.file.Path] = append(edits[p.file.Path], p.edits(r.follow(before[i].source()))...)
		}
	}
	var changed []tree.File
	for name, inFile := range edits {
		f, _ := edited.File(name)
		if data, ok := applyEdits(f.Data, inFile); ok && !sops.IsEncrypted(r.parser, f.Data) {
			f.Data = data
			changed = append(changed, f)
		}
	}
	result, err := edited.With(changed...)
	if err != nil {
		return nil, err
	}
	after := r.patchings(result)
	if len(after) != len(before) { // an edit broke the quoting of a patch, so report the patches as they were
		after = r.patchings(edited)
	}
	var errs []error
	for i, p := range after {
		if want := r.follow(before[i].source()); !r.isRight(before, i, p) {
			errs = append(errs, report.Errorf(report.RuleRender, p.place(),
				"with flux.replaces, this patch would point Kustomization %s at %s, and not at %s",
				kube.HeaderOf(p.target.object).Name, p.source(), want).
				Fix("set kind: %s, namespace: %s and name: %s together in the patch's sourceRef", want.Kind, want.Namespace, want.Name))
		}
	}
	return result, errors.Join(errs...)
}

// isRight reports whether now, the edited form of before[i], can stay as it is.
func (r *replacer) isRight(before []patching, i int, now patching) bool {
	was, self := before[i], r.settings.Self()
	if now.source() == r.follow(was.source()) {
		return true
	}
	if now.source() == self && yamldoc.Scalar(was.values["name"]) == self.Name {
		return true // the patch was written for the artifact
	}
	// Where one patch sets the kind and another the name, neither tells by itself what the source is.
	sets := func(p patching) (kind, name bool) { return p.values["kind"] != nil, p.values["name"] != nil }
	kind, name := sets(was)
	return kind != name && slices.ContainsFunc(before, func(other patching) bool {
		otherKind, otherName := sets(other)
		return other.target == was.target && otherKind == name && otherName == kind
	})
}

// patch is one document of a strategic merge patch or a JSON patch.
type patch struct {
	file tree.File
	// text is the string in file that holds the patch, or nil if the patch is the file itself.
	text *yaml.Node
	root *yaml.Node
	// values has what the patch puts in spec.sourceRef, by key. Those that it removes are nil or null.
	values map[string]*yaml.Node
}

// patching is a patch that changes the sourceRef of a Flux Kustomization, with that Kustomization.
type patching struct {
	patch
	target consumer
}

func fieldsOf(ref *flux.Ref) map[string]*string {
	return map[string]*string{"kind": &ref.Kind, "namespace": &ref.Namespace, "name": &ref.Name}
}

// source returns what the Kustomization names once it is patched.
func (p patching) source() flux.Ref {
	ref := p.target.written()
	for key, field := range fieldsOf(&ref) {
		if value, isSet := p.values[key]; isSet {
			*field = yamldoc.Scalar(value)
		}
	}
	return p.target.built.fill(ref).In(p.target.namespace)
}

// sourceRefValues returns the values of the patch whose document is root.
func sourceRefValues(root *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for key := range fieldsOf(&flux.Ref{}) {
		if value := yamldoc.Field(root, "spec", "sourceRef", key); value != nil {
			values[key] = value
		}
		for _, operation := range yamldoc.Items(root) {
			// The operation's path is that of the field, or of a map above it.
			rest, sets := strings.CutPrefix("/spec/sourceRef/"+key+"/", yamldoc.Scalar(operation, "path")+"/")
			if sets && slices.Contains([]string{"add", "replace", "remove"}, yamldoc.Scalar(operation, "op")) {
				values[key] = yamldoc.Field(yamldoc.Field(operation, "value"), strings.Fields(strings.ReplaceAll(rest, "/", " "))...)
			}
		}
	}
	return values
}

func (p patch) place() report.Place {
	at := placeOf(p.file)
	at.Line = cmp.Or(p.values["name"], p.values["kind"], p.root).Line
	if p.text != nil {
		at.Line = yamldoc.LineWithin(p.text, at.Line)
	}
	return at
}

// edits returns those that give the patch's values the fields of want, with their places in its file.
// A patch with an anchor gets none, since an edit could reach other fields through it.
func (p patch) edits(want flux.Ref) []edit {
	for _, n := range yamldoc.Walk(p.root) {
		if n.Anchor != "" {
			return nil
		}
	}
	var edits []edit
	for key, field := range fieldsOf(&want) {
		value := p.values[key]
		if written := yamldoc.Scalar(value); written == "" || written == *field {
			continue
		}
		e := setValue(value, *field)
		if p.text != nil {
			e = e.within(p.text, p.file.Data)
		}
		edits = append(edits, e)
	}
	return edits
}
