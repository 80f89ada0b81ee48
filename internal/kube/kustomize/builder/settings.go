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
func (o *origin) setting(own *declaration, built Object, field yamldoc.Path, value string) (Position, bool) {
	above := map[*kustomize.Dir]bool{own.by.dir: true}
	var acting []*kustomization
	for _, k := range o.inOrder() {
		above[k.dir] = above[k.dir] || slices.ContainsFunc(k.dir.Edges, func(e kustomize.Edge) bool { return above[e.Dir] })
		if above[k.dir] || k.Kind == types.ComponentKind {
			acting = append(acting, k)
		}
	}
	for _, k := range slices.Backward(acting) {
		if at, ok := k.setting(built, field, value); ok {
			return at, true
		}
	}
	return Position{}, false
}

func (k *kustomization) setting(built Object, field yamldoc.Path, value string) (Position, bool) {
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
			if strconv.FormatInt(r.Count, 10) == value && strings.Contains(built.Name, r.Name) {
				return k.entry("replicas", i), true
			}
		}
	case "image":
		for i, image := range slices.Backward(k.Images) {
			if strings.HasPrefix(value, cmp.Or(image.NewName, image.Name)) && strings.Contains(value, image.NewTag) && strings.HasSuffix(value, image.Digest) {
				return k.entry("images", i), true
			}
		}
	}
	pairs := []*yaml.Node{yamldoc.FieldFold(k.written, "commonLabels"), yamldoc.FieldFold(k.written, "commonAnnotations")}
	for _, entry := range k.items("labels") {
		pairs = append(pairs, yamldoc.FieldFold(entry, "pairs"))
	}
	for _, m := range pairs {
		if e := yamldoc.Lookup(m, key); e.Value != nil && e.Value.Value == value {
			return Position{File: k.file, Line: e.Key.Line}, true
		}
	}
	return Position{}, false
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
