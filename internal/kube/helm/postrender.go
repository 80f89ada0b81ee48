package helm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// templateAnnotation is how Helm keeps track of an object's template while post-renderers run.
const templateAnnotation = "postrenderer.helm.sh/postrender-filename"

// postRender applies the spec's post-renderers, then its commonMetadata, then Flux's labels.
func (r *rendering) postRender(objects []Object) ([]Object, *Fault) {
	if fault := checkStream(objects); fault != nil || len(objects) == 0 {
		return nil, fault
	}
	for _, o := range objects {
		if fault := r.checkJSON(o); fault != nil {
			return nil, fault
		}
	}
	for i, renderer := range r.Spec.PostRenderers {
		if len(renderer.Kustomize.Patches)+len(renderer.Kustomize.Images) == 0 {
			continue
		}
		var fault *Fault
		if objects, fault = r.kustomize(objects, renderer, yamldoc.Keys("postRenderers").Item(i).Key("kustomize")); fault != nil {
			return nil, fault
		}
	}
	for i, o := range objects {
		n := withMetadata(o.Node, "labels", r.Spec.CommonMetadata.Labels)
		n = withMetadata(n, "annotations", r.Spec.CommonMetadata.Annotations)
		objects[i].Node = withMetadata(n, "labels", r.originLabels())
	}
	return objects, nil
}

func (r *rendering) originLabels() map[string]string {
	return map[string]string{flux.HelmGroup + "/name": r.ID.Name, flux.HelmGroup + "/namespace": r.ID.Namespace}
}

func (r *rendering) kustomize(objects []Object, renderer flux.PostRenderer, field yamldoc.Path) ([]Object, *Fault) {
	files, err := kustomization(objects, renderer.Kustomize.Images)
	if err != nil {
		return nil, &Fault{Problem: "the chart's objects cannot be passed to the post-renderer", Field: field}
	}
	built := builder.Source{Files: files, Parser: r.parser}.Build(".", flux.BuildSpec{Patches: renderer.Kustomize.Patches})
	if built.Outcome != builder.Built {
		return nil, postRenderFault(built.Findings, field)
	}
	var out []Object
	for _, o := range built.Objects {
		out = append(out, untracked(o.Node))
	}
	return out, nil
}

// kustomization has the images in its file, because a Flux Kustomization would merge those of one name.
func kustomization(objects []Object, images []flux.Image) (*tree.Tree, error) {
	const input = "helm-output.yaml"
	var stream bytes.Buffer
	for _, o := range objects {
		_, text, err := yamldoc.Print(withMetadata(o.Node, "annotations", map[string]string{templateAnnotation: o.Template}))
		if err != nil {
			return nil, err
		}
		stream.WriteString("---\n" + text)
	}
	k := types.Kustomization{Resources: []string{input}}
	for _, image := range images {
		k.Images = append(k.Images, types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest})
	}
	data, err := json.Marshal(k)
	if err != nil {
		return nil, err
	}
	return tree.New([]tree.File{{Path: input, Data: stream.Bytes()}, {Path: "kustomization.yaml", Data: data}})
}

// untracked moves the name of the template from the annotation to the Object.
func untracked(n *yaml.Node) Object {
	at := yamldoc.Keys("metadata", "annotations")
	annotations := at.In(n)
	template := yamldoc.Scalar(annotations, templateAnnotation)
	if template == "" {
		return Object{Node: n}
	}
	if rest := without(annotations, templateAnnotation); len(rest.Content) > 0 {
		return Object{Node: yamldoc.With(n, at, rest), Template: template}
	}
	return Object{Node: yamldoc.With(n, at[:1], without(at[:1].In(n), "annotations")), Template: template}
}

func without(m *yaml.Node, key string) *yaml.Node {
	out := *m
	out.Content = nil
	for _, e := range yamldoc.Entries(m) {
		if e.Key.Value != key {
			out.Content = append(out.Content, e.Key, e.Value)
		}
	}
	return &out
}

func postRenderFault(findings []report.Finding, field yamldoc.Path) *Fault {
	i := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Severity == report.SeverityError })
	if i < 0 {
		return &Fault{Problem: "the post-renderer fails", Field: field}
	}
	f := findings[i]
	var patch int
	if _, err := fmt.Sscanf(f.Message, "spec.patches[%d]", &patch); err == nil {
		field = field.Key("patches").Item(patch)
		_, f.Message, _ = strings.Cut(f.Message, ": ")
	}
	return &Fault{Problem: "the post-renderer fails: " + f.Message, Remedy: f.Remedy, Field: field, IsLimit: f.Rule == report.RuleLimit}
}

// withMetadata returns the object with more labels or annotations.
func withMetadata(object *yaml.Node, field string, entries map[string]string) *yaml.Node {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		object = yamldoc.With(object, yamldoc.Keys("metadata", field, key), yamldoc.String(entries[key]))
	}
	return object
}
