package builder

import (
	"fmt"
	"path"
	"regexp"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// kustomization is one kustomization as kustomize reads it, which is with keys
// in any letter case and with deprecated fields folded into their successors.
type kustomization struct {
	types.Kustomization
	dir, file string
	// written is the file as its author wrote it; nil when Flux generates it.
	written *yaml.Node
}

// entry locates item i of a list. Items beyond those written come from the spec.
func (k *kustomization) entry(field string, i int) place {
	items := yamldoc.Items(child(k.written, field))
	switch field {
	case "resources":
		if k.written == nil {
			return place{file: path.Join(k.dir, k.Resources[i])}
		}
		items = append(items, yamldoc.Items(child(k.written, "bases"))...)
	case "images":
		items = append(items, yamldoc.Items(child(k.written, "imageTags"))...)
	}
	if i >= len(items) {
		return place{}
	}
	return place{k.file, items[i].Line}
}

// field locates a top-level field, or else the kustomization as a whole.
func (k *kustomization) field(name string) place {
	if k.written == nil {
		return place{file: k.dir}
	}
	return place{k.file, yamldoc.KeyLine(k.written, name)}
}

var (
	unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)
	wrongType    = regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field \S*?(\w+) of type`)
)

func invalidKustomization(file string, written *yaml.Node, err error) *Error {
	if m := unknownField.FindStringSubmatch(err.Error()); m != nil {
		return place{file, yamldoc.KeyLine(written, m[1])}.fault(
			fmt.Sprintf("a kustomization has no field %q here", m[1]), "correct its spelling or indentation, or remove it")
	}
	if m := wrongType.FindStringSubmatch(err.Error()); m != nil {
		return place{file, yamldoc.KeyLine(written, m[2])}.fault(
			fmt.Sprintf("the field %s cannot hold a value of type %s", m[2], m[1]),
			"check its indentation and dashes, and quote numbers and booleans that are meant as text")
	}
	return place{file, errorLine(err)}.fault("this is not a valid kustomization: "+paraphrase(err.Error()), "correct the YAML")
}
