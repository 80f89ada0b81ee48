package apiserver

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// fields is a map of an object in the form that Kubernetes calls unstructured.
type fields = map[string]any

// A document is an Object with its value in that form.
type document struct {
	object  fields
	unknown []yamldoc.Path
	sender  Sender
}

func documentOf(o Object) document {
	object, _ := valueOf(o.Node).(fields)
	if annotations, ok := valueAt(object, annotationsPath).(fields); ok && o.Sender == KustomizeController && !o.Substituted {
		for _, e := range yamldoc.Entries(annotationsPath.In(o.Node)) {
			annotations[e.Key.Value] = yamldoc.Scalar(e.Value)
		}
	}
	if len(o.Unknown) > 0 {
		// The object is judged as it will be once it is decrypted.
		delete(object, "sops")
	}
	return document{object, o.Unknown, o.Sender}
}

var (
	labelsPath      = yamldoc.Keys("metadata", "labels")
	annotationsPath = yamldoc.Keys("metadata", "annotations")
	caBundlePath    = yamldoc.Keys("spec", "conversion", "webhook", "clientConfig", "caBundle")
)

// valueOf returns what a node is after its way through JSON.
func valueOf(n *yaml.Node) any {
	switch n = yamldoc.Unalias(n); {
	case n == nil:
		return nil
	case n.Kind == yaml.MappingNode:
		out := make(fields, len(n.Content)/2)
		for _, e := range yamldoc.Entries(n) {
			out[e.Key.Value] = valueOf(e.Value)
		}
		return out
	case n.Kind == yaml.SequenceNode:
		out := make([]any, len(n.Content))
		for i, item := range n.Content {
			out[i] = valueOf(item)
		}
		return out
	}
	var scalar any
	if n.ShortTag() == "!!str" || n.Decode(&scalar) != nil {
		return n.Value
	}
	switch v := scalar.(type) {
	case int:
		return int64(v)
	case uint64:
		return float64(v)
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			return int64(v)
		}
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return scalar
}

func clone(object fields) fields { return runtime.DeepCopyJSON(object) }

// find returns the value at a path, and whether there is one.
func find(v any, at yamldoc.Path) (any, bool) {
	for _, step := range at {
		var found bool
		switch parent := v.(type) {
		case fields:
			v, found = parent[step.Key]
			found = found && !step.IsItem
		case []any:
			if found = step.IsItem && step.Index < len(parent); found {
				v = parent[step.Index]
			}
		}
		if !found {
			return nil, false
		}
	}
	return v, true
}

func valueAt(v any, at yamldoc.Path) any {
	v, _ = find(v, at)
	return v
}

func exists(v any, at yamldoc.Path) bool {
	_, found := find(v, at)
	return found
}

// put sets the value at a path whose parent exists. Nil removes an entry of a map.
func put(object fields, at yamldoc.Path, v any) {
	if len(at) == 0 {
		return
	}
	step := lastOf(at)
	switch parent := valueAt(object, parentOf(at)).(type) {
	case fields:
		if parent[step.Key] = v; v == nil {
			delete(parent, step.Key)
		}
	case []any:
		if step.IsItem && step.Index < len(parent) {
			parent[step.Index] = v
		}
	}
}

func keysOf(m fields) []string { return slices.Sorted(maps.Keys(m)) }

// textOf returns the text of a scalar, and "" for anything else.
func textOf(v any) string {
	switch r := reflect.Indirect(reflect.ValueOf(v)); {
	case !r.IsValid():
		return ""
	case r.Kind() == reflect.String:
		return r.String()
	case r.Kind() == reflect.Bool, r.CanInt(), r.CanUint(), r.CanFloat():
		return fmt.Sprint(r.Interface())
	default:
		if port, ok := r.Interface().(intstr.IntOrString); ok {
			return port.String()
		}
		return ""
	}
}

func parentOf(p yamldoc.Path) yamldoc.Path { return p[:max(len(p)-1, 0)] }

func lastOf(p yamldoc.Path) yamldoc.Step {
	if len(p) == 0 {
		return yamldoc.Step{}
	}
	return p[len(p)-1]
}

// within reports whether p is outer or lies below it.
func within(p, outer yamldoc.Path) bool {
	return len(p) >= len(outer) && slices.Equal(p[:len(outer)], outer)
}

func comparePaths(a, b yamldoc.Path) int {
	return slices.CompareFunc(a, b, func(a, b yamldoc.Step) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), cmp.Compare(a.Index, b.Index))
	})
}

type digest [sha256.Size]byte

// digestOf identifies a node by its value and the order of its keys, whatever its lines, style and comments.
func digestOf(n *yaml.Node) digest { return sha256.Sum256(appendNode(nil, n)) }

func appendNode(out []byte, n *yaml.Node) []byte {
	if n = yamldoc.Unalias(n); n == nil {
		return append(out, 0)
	}
	out = append(out, byte(n.Kind))
	for _, text := range []string{n.ShortTag(), n.Value} {
		out = append(binary.AppendUvarint(out, uint64(len(text))), text...)
	}
	out = binary.AppendUvarint(out, uint64(len(n.Content)))
	for _, child := range n.Content {
		out = appendNode(out, child)
	}
	return out
}
