package builder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// valueProblems judges a kustomization that decodes. Flux forgives emptiness at the top of a path.
func valueProblems(written *types.Kustomization, root *yaml.Node, top bool) []problem {
	var problems []problem
	if !top && written.CheckEmpty() != nil {
		problems = append(problems, problem{1, "the kustomization is empty", "list its resources, or write resources: []"})
	}
	k := editable(written)
	k.FixKustomization()
	if len(k.EnforceFields()) > 0 {
		problems = append(problems, wrongType(&k, root))
	}
	if len(k.HelmCharts) > 0 {
		problems = append(problems, problem{lineOf(root, "helmCharts"), "Flux does not inflate helmCharts", helmRemedy})
	}
	return problems
}

func wrongType(k *types.Kustomization, root *yaml.Node) problem {
	switch {
	case path.Dir(k.APIVersion) == flux.KustomizeGroup:
		return problem{lineOf(root, "apiVersion"), "this is a Flux Kustomization, in a file whose name kustomize keeps for its own",
			"rename the file, for example to sync.yaml"}
	case k.Kind == types.ComponentKind:
		return problem{lineOf(root, "apiVersion"), "the Component has the wrong apiVersion", "write apiVersion: " + types.ComponentVersion}
	case k.Kind == types.KustomizationKind:
		return problem{lineOf(root, "apiVersion"), "the kustomization has the wrong apiVersion", "write apiVersion: " + types.KustomizationVersion}
	}
	return problem{lineOf(root, "kind"), "the kind of a kustomization must be Kustomization or Component",
		"correct the kind, or rename the file if it holds an object"}
}

var unknownField = regexp.MustCompile(`json: unknown field "(.*)"$`)

func decodeProblems(err error, root *yaml.Node) []problem {
	if m := unknownField.FindStringSubmatch(err.Error()); m != nil {
		return unknownFields(m[1], root)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The decoder also names the embedded structs on the way, which no file has.
		keys := slices.DeleteFunc(strings.Split(e.Field, "."), func(key string) bool { return key != "" && unicode.IsUpper(rune(key[0])) })
		found, _, _ := strings.Cut(e.Value, " ") // a number's value follows
		want := map[reflect.Kind]string{
			reflect.Slice: "a list", reflect.Map: "a map", reflect.Struct: "a map", reflect.Bool: "true or false",
			reflect.String: "a string, in quotes if it looks like a number", reflect.Int64: "a whole number",
		}[e.Type.Kind()]
		if want != "" {
			return []problem{{lineOfKeys(root, keys), fmt.Sprintf("%s in the kustomization cannot be of type %s", strings.Join(keys, "."), found), "write " + want}}
		}
	}
	return []problem{{1, "kustomize cannot decode the kustomization", "check its keys, tags and merge keys"}}
}

// lineOf returns the line of the shallowest key with that name, or 1.
func lineOf(root *yaml.Node, name string) int { return max(1, yamldoc.KeyLine(root, name)) }

// lineOfKeys returns the line of the last key, which is looked for below the first.
func lineOfKeys(root *yaml.Node, keys []string) int {
	if len(keys) == 0 {
		return 1
	}
	return cmp.Or(yamldoc.KeyLine(yamldoc.FieldFold(root, keys[0]), keys[len(keys)-1]), lineOf(root, keys[0]))
}

// unknownFields reports the field that kustomize stopped at, and every other
// unknown one at the top level.
func unknownFields(first string, root *yaml.Node) []problem {
	var known []string
	for _, f := range reflect.VisibleFields(reflect.TypeFor[types.Kustomization]()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			known = append(known, name)
		}
	}
	names := []string{first}
	for pair := range slices.Chunk(root.Content, 2) {
		name := pair[0].Value
		if pair[0].ShortTag() == "!!str" && name != first && !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
			names = append(names, name)
		}
	}
	var problems []problem
	for _, name := range names {
		p := problem{lineOf(root, name), fmt.Sprintf("the kustomization has an unknown field %q", name), "remove it, or check its indentation"}
		if near := report.Nearest(name, known); near != "" && yamldoc.Field(root, name) != nil {
			p.remedy = fmt.Sprintf("did you mean %q?", near)
		}
		problems = append(problems, p)
	}
	return problems
}
