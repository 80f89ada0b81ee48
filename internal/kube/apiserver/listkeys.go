package apiserver

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	smdschema "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	smdvalue "sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// listKeys is the part of client-go's schema for server-side apply that says how lists are keyed. Reading the whole
// schema would be a third of a small run.
//
//go:embed listkeys.yaml
var listKeys []byte

var keyedTypes = sync.OnceValue(func() *smdschema.Schema {
	var types smdschema.Schema
	//nolint:forbidigo // the text is a part of the program, and no input
	if err := yaml.Unmarshal(listKeys, &types); err != nil {
		panic(err) // a test reads the same bytes
	}
	return &types
})

func inClientGo(gvk schema.GroupVersionKind) bool {
	return gvk.Kind != crdKind && gvk.Kind != "APIService"
}

// checkListKeys finds the items that server-side apply cannot tell apart.
func (d *draft) checkListKeys() {
	object, kind := d.object, d.kind
	isTyped := d.custom == nil && inClientGo(kind)
	if !isTyped {
		// Every kind has the same metadata, and the keys in a custom resource's own lists are validated later.
		kind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
		object = fields{"metadata": d.object["metadata"]}
	}
	name, err := scheme().ToOpenAPIDefinitionName(kind)
	ref := smdschema.TypeRef{NamedType: &name}
	if err != nil || !hasDoubtfulKeys(object, keyedTypes(), ref) {
		return
	}
	if isTyped {
		sent, err := builtIn{kind}.sent(object)
		if err != nil {
			return
		}
		object = sent.Object
	}
	// The error of server-side apply names items by their keys, in prose. Walk the schema to find them.
	d.checkLists(nil, object, keyedTypes(), ref)
}

// hasDoubtfulKeys reports whether an item of a list lacks its first key or repeats one. It spares most objects the
// conversion and the exact check.
func hasDoubtfulKeys(v any, types *smdschema.Schema, ref smdschema.TypeRef) bool {
	atom, _ := types.Resolve(ref)
	if m, ok := v.(fields); ok && atom.Map != nil {
		return slices.ContainsFunc(atom.Fields, func(f smdschema.StructField) bool {
			return m[f.Name] != nil && hasDoubtfulKeys(m[f.Name], types, f.Type)
		})
	}
	items, ok := v.([]any)
	if !ok || atom.List == nil {
		return false
	}
	firstKey, seen := yamldoc.Keys(atom.Keys[:min(1, len(atom.Keys))]...), map[string]bool{"": true}
	return slices.ContainsFunc(items, func(item any) bool {
		key := textOf(valueAt(item, firstKey))
		isDoubtful := seen[key] && atom.List.ElementRelationship == smdschema.Associative
		seen[key] = true
		return isDoubtful || hasDoubtfulKeys(item, types, atom.List.ElementType)
	})
}

func (d *draft) checkLists(at yamldoc.Path, v any, types *smdschema.Schema, ref smdschema.TypeRef) {
	atom, _ := types.Resolve(ref)
	if m, ok := v.(fields); ok && atom.Map != nil {
		for _, key := range keysOf(m) {
			f, _ := atom.FindField(key)
			d.checkLists(at.Key(key), m[key], types, cmp.Or(f.Type, atom.Map.ElementType))
		}
	}
	items, ok := v.([]any)
	if !ok || atom.List == nil {
		return
	}
	var keys []any
	for i, item := range items {
		d.checkLists(at.Item(i), item, types, atom.List.ElementType)
		keys = append(keys, withKeys(item, atom.Keys))
	}
	refused := func(list ...any) bool {
		_, err := typed.AsTyped(smdvalue.NewValueInterface(list), types, ref)
		return err != nil
	}
	if atom.List.ElementRelationship != smdschema.Associative || !refused(keys...) {
		return
	}
	for i, key := range keys {
		if refused(key) {
			d.addKeyless(at.Item(i), atom.Keys)
		} else if slices.ContainsFunc(keys[:i], func(earlier any) bool { return !refused(earlier) && refused(earlier, key) }) {
			d.addRepeat(at.Item(i), atom.Keys)
		}
	}
}

// withKeys returns an item with nothing but its keys.
func withKeys(item any, keys []string) any {
	m, ok := item.(fields)
	if !ok {
		return item
	}
	m = maps.Clone(m)
	maps.DeleteFunc(m, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	return m
}

func (d *draft) addRepeat(item yamldoc.Path, keys []string) {
	d.repeats = append(d.repeats, item)
	fault := Fault{Path: item, Problem: "repeats an earlier entry", Remedy: "remove one of the two"}
	if len(keys) > 0 {
		fault.Path, fault.Problem = item.Key(keys[0]), "repeats the "+strings.Join(keys, " and ")+" of an earlier entry"
		fault.Remedy = "remove or change one of the two"
	}
	fault.Value = textOf(valueAt(d.written, fault.Path))
	// Two stand-ins may be alike by chance.
	if !slices.ContainsFunc(d.gaps, func(g gap) bool { return within(fault.Path, g.path) }) {
		d.faults = append(d.faults, fault)
	}
}

// addKeyless reports an item that has none of its keys, in the server's form, so that it is weighed as a refusal is.
func (d *draft) addKeyless(item yamldoc.Path, keys []string) {
	if len(keys) > 0 {
		item = item.Key(keys[0])
	}
	d.keyless = append(d.keyless, &field.Error{Type: field.ErrorTypeRequired, Field: item.String()})
}
