package builder

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// setting locates the setting of a kustomization, such as `namespace` or an entry of `images`, that gives a field its value.
// It looks at since, and at the kustomizations that act after that.
func (o *origin) setting(own *declaration, since *kustomization, built Object, field yamldoc.Path, value string) (Position, bool) {
	above := map[*kustomize.Dir]bool{own.by.dir: true}
	var acting []*kustomization
	for _, k := range o.inOrder() {
		above[k.dir] = above[k.dir] || slices.ContainsFunc(k.dir.Edges, func(e kustomize.Edge) bool { return above[e.Dir] })
		if above[k.dir] || k.Kind == types.ComponentKind {
			acting = append(acting, k)
		}
	}
	for _, k := range slices.Backward(acting) {
		if at, ok := k.setting(own, built, field, value); ok {
			return at, true
		}
		if k == since {
			break
		}
	}
	return Position{}, false
}

// isSetOutright reports whether a setting that fits a field is sure to write it. Elsewhere, a key such as namespace
// may be one that kustomize leaves alone.
func isSetOutright(field yamldoc.Path) bool {
	inContainer := len(field) > 2 && slices.Contains([]string{"containers", "initContainers"}, field[len(field)-3].Key)
	return field[0].Key == "metadata" || field.String() == "spec.replicas" || inContainer && field[len(field)-1].Key == "image"
}

func (k *kustomization) setting(own *declaration, built Object, field yamldoc.Path, value string) (Position, bool) {
	key := field[len(field)-1].Key
	for i, r := range slices.Backward(k.Replacements) {
		if slices.ContainsFunc(r.Targets, func(t *types.TargetSelector) bool { return replaces(t, built, key) }) {
			return k.entry("replacements", i), true
		}
	}
	switch key {
	case "namespace":
		if k.Namespace == value {
			return k.field("namespace"), true
		}
	case "replicas":
		for i, r := range k.Replicas {
			// An entry may use any name that the object has had, between the declared one and the built one.
			if strconv.FormatInt(r.Count, 10) == value && strings.Contains(r.Name, own.Name) && strings.Contains(built.Name, r.Name) {
				return k.entry("replicas", i), true
			}
		}
	case "image":
		for i, image := range slices.Backward(k.Images) {
			if yields(image, value) {
				return k.entry("images", i), true
			}
		}
	}
	pairs := []*yaml.Node{yamldoc.FieldFold(k.written, "commonAnnotations")}
	if len(field) < 2 || field[len(field)-2].Key != "annotations" {
		pairs = []*yaml.Node{yamldoc.FieldFold(k.written, "commonLabels")}
		for _, entry := range k.items("labels") {
			pairs = append(pairs, yamldoc.FieldFold(entry, "pairs"))
		}
	}
	for _, m := range pairs {
		if e := yamldoc.Lookup(m, key); e.Value != nil && e.Value.Value == value {
			return Position{File: k.file, Line: e.Key.Line}, true
		}
	}
	return Position{}, false
}

// yields reports whether an entry of `images` can have made an image.
func yields(entry types.Image, image string) bool {
	rest, named := strings.CutPrefix(image, cmp.Or(entry.NewName, entry.Name))
	tag, digest, _ := strings.Cut(rest, "@")
	return named && (tag == "" || tag[0] == ':') && (entry.NewTag == "" || tag == ":"+entry.NewTag) && cmp.Or(entry.Digest, digest) == digest
}

// replaces reports whether the target of a replacement may be a field of built with that last key.
func replaces(t *types.TargetSelector, built Object, key string) bool {
	if t == nil || t.Select == nil || cmp.Or(t.Select.Kind, built.Kind) != built.Kind || !strings.Contains(built.Name, t.Select.Name) {
		return false
	}
	return slices.ContainsFunc(t.FieldPaths, func(fieldPath string) bool {
		return key != "" && (strings.HasSuffix(fieldPath, "."+key) || strings.HasSuffix(fieldPath, "["+key+"]"))
	})
}
