package kustomize

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Kustomization is a kustomization file. One value serves every file of a run that has the same content.
type Kustomization struct {
	// Root is the file's first document, which is all that kustomize reads. It is nil for an empty or a faulty file.
	Root *yaml.Node
	// Fault is why the file is no YAML map.
	Fault *yamldoc.Fault
	// Component is set for `kind: Component`, which cannot be applied alone.
	Component bool
	// References has all that are written, in the order of the file. Those of inline plugin configs are among them.
	References []Reference

	top, nested func() Reading
}

// Reading is a kustomization as kustomize's own decoder has it.
type Reading struct {
	// Value is as written, so deprecated fields are not yet folded into their successors. Never write to it.
	Value *types.Kustomization
	// Err is the decoder's, and may quote the file. With one, and with a Fault, there is no Value.
	Err error
	// References has those that a build follows: of a repeated key, only the last counts.
	References []Reference
}

// Parse returns the kustomization in data.
func Parse(parser *yamldoc.Parser, data []byte) *Kustomization {
	file := parser.Parse(data)
	return yamldoc.View(file, func() *Kustomization {
		k := &Kustomization{}
		if len(file.Documents) > 0 {
			k.Root, k.Fault = file.Documents[0].Root, file.Documents[0].Fault
		}
		if k.Root != nil && k.Root.Kind != yaml.MappingNode {
			k.Fault = &yamldoc.Fault{Line: k.Root.Line, Problem: "the kustomization is not a YAML map", Remedy: "list its files under resources:"}
			k.Root = nil
		}
		k.Component = yamldoc.Scalar(yamldoc.FieldFold(k.Root, "kind")) == types.ComponentKind
		k.References = references(parser, k.Root, kustomizationFields)
		k.top = sync.OnceValue(func() Reading {
			return k.read(parser, func(value *types.Kustomization) error {
				value.APIVersion, value.Kind = types.KustomizationVersion, types.KustomizationKind
				return k8syaml.Unmarshal(data, value) //nolint:forbidigo // Flux's own reading, which decides what it accepts
			})
		})
		k.nested = sync.OnceValue(func() Reading {
			return k.read(parser, func(value *types.Kustomization) error { return value.Unmarshal(data) })
		})
		return k
	})
}

// Read decodes the file. Flux rewrites the kustomization at the top of a path, and forgives its unknown fields.
// kustomize reads the nested ones strictly.
func (k *Kustomization) Read(top bool) Reading {
	if top {
		return k.top()
	}
	return k.nested()
}

func (k *Kustomization) read(parser *yamldoc.Parser, decode func(*types.Kustomization) error) Reading {
	if k.Fault != nil {
		return Reading{}
	}
	value := &types.Kustomization{}
	if err := decode(value); err != nil {
		return Reading{Err: err, References: k.References}
	}
	if isUnambiguous(k.Root) {
		return Reading{Value: value, References: k.References}
	}
	// What was decoded decides, since a build must know each remote that kustomize would fetch.
	decoded, err := json.Marshal(value)
	if err != nil {
		return Reading{Err: err, References: k.References}
	}
	unused := slices.Clone(k.References)
	var inForce []Reference
	for _, ref := range Parse(parser, decoded).References {
		for i, written := range slices.Backward(unused) {
			if written.Field == ref.Field && written.Path == ref.Path {
				ref, unused = written, slices.Delete(unused, i, i+1)
				break
			}
		}
		inForce = append(inForce, ref)
	}
	slices.SortStableFunc(inForce, byPosition)
	return Reading{Value: value, References: inForce}
}

// isUnambiguous reports whether decoding is sure to keep every value below n as it is written:
// there is no tag, no merge key, and no key that is repeated in any letter case.
func isUnambiguous(n *yaml.Node) bool {
	if n == nil {
		return true
	}
	seen := map[string]bool{"<<": true}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			key := strings.ToLower(strings.ToUpper(yamldoc.Unalias(child).Value))
			if seen[key] {
				return false
			}
			seen[key] = true
		}
		if !isUnambiguous(child) {
			return false
		}
	}
	return n.Style&yaml.TaggedStyle == 0
}
