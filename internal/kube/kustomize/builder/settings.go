package builder

import (
	"cmp"
	"maps"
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
	for _, k := range slices.Backward(o.lineage.actingOn(own.by)) {
		if at, ok := k.setting(own, built, field, value); ok {
			return at, true
		}
		if k == since {
			break
		}
	}
	return Position{}, false
}

// lineage says which kustomizations of a build may change the objects of which.
type lineage struct {
	// rank is the place in the order in which they act.
	rank       map[*kustomization]int
	users      map[*kustomize.Dir][]*kustomization
	components []*kustomization
}

func (b *build) lineage() *lineage {
	l := &lineage{rank: map[*kustomization]int{}, users: map[*kustomize.Dir][]*kustomization{}}
	for i, k := range b.inOrder() {
		l.rank[k] = i
		if k.Kind == types.ComponentKind {
			l.components = append(l.components, k)
		}
		for _, e := range k.dir.Edges {
			if e.Dir != nil {
				l.users[e.Dir] = append(l.users[e.Dir], k)
			}
		}
	}
	return l
}

// actingOn returns k, those that lead to it, and all components, in the order in which they act.
func (l *lineage) actingOn(k *kustomization) []*kustomization {
	acting := map[*kustomization]bool{}
	for queue := []*kustomization{k}; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !acting[next] {
			acting[next], queue = true, append(queue, l.users[next.dir]...)
		}
	}
	for _, component := range l.components {
		acting[component] = true
	}
	return slices.SortedFunc(maps.Keys(acting), func(a, b *kustomization) int { return l.rank[a] - l.rank[b] })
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
