package apiserver

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	smdschema "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	smdvalue "sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// applyTypes has the schemas by which server-side apply reads the kinds of client-go.
var applyTypes = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme()) })

func inClientGo(gvk schema.GroupVersionKind) bool {
	return gvk.Kind != crdKind && gvk.Kind != "APIService"
}

// checkListKeys finds the items that server-side apply cannot tell apart.
func (d *draft) checkListKeys() {
	// The schemas are slow to load.
	if !inClientGo(d.kind) || !hasSeveralItems(d.object) {
		return
	}
	sent, err := builtIn{d.kind}.sent(d.object)
	if err != nil {
		return
	}
	if _, err := applyTypes().ObjectToTyped(sent); err == nil {
		return
	}
	// The error names items by their keys, in prose. Walk the schema to find them.
	if value, err := applyTypes().ObjectToTyped(sent, typed.AllowDuplicates); err == nil {
		d.findRepeats(nil, sent.Object, value.Schema(), value.TypeRef())
	}
}

func hasSeveralItems(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) > 1 || slices.ContainsFunc(v, hasSeveralItems)
	case fields:
		for _, child := range v {
			if hasSeveralItems(child) {
				return true
			}
		}
	}
	return false
}

func (d *draft) findRepeats(at yamldoc.Path, v any, types *smdschema.Schema, ref smdschema.TypeRef) {
	atom, _ := types.Resolve(ref)
	if m, ok := v.(fields); ok && atom.Map != nil {
		for _, key := range keysOf(m) {
			f, _ := atom.Map.FindField(key)
			d.findRepeats(at.Key(key), m[key], types, cmp.Or(f.Type, atom.Map.ElementType))
		}
	}
	items, ok := v.([]any)
	if !ok || atom.List == nil {
		return
	}
	for i, item := range items {
		d.findRepeats(at.Item(i), item, types, atom.List.ElementType)
		repeats := atom.List.ElementRelationship == smdschema.Associative && slices.ContainsFunc(items[:i], func(earlier any) bool {
			_, err := typed.AsTyped(smdvalue.NewValueInterface([]any{withKeys(earlier, atom.List.Keys), withKeys(item, atom.List.Keys)}), types, ref)
			return err != nil
		})
		if repeats {
			d.addRepeat(at.Item(i), atom.List.Keys)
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
