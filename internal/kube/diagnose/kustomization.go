package diagnose

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const kustomizeGroup = "kustomize.config.k8s.io"

// kustomization is a kustomization file, read in both ways. Flux rewrites the
// one at the top of a path, forgiving unknown fields and emptiness; kustomize
// reads the nested ones strictly. Most files are needed in one way only.
type kustomization struct {
	component   bool
	top, nested func() reading
}

type reading struct {
	decoded    bool
	problems   []problem
	hazards    []hazard
	references []kustomize.Reference
}

func parseKustomization(data []byte, limits limit.Limits) *kustomization {
	root, p, hazards := document{text: strings.ReplaceAll(string(data), "\r\n", "\n")}.admit(limits.YAML())
	if root != nil && root.Kind != yaml.MappingNode {
		p = &problem{root.Line, "the kustomization is not a YAML map", "list its files under resources:"}
	}
	if p != nil || len(hazards) > 0 {
		broken := reading{hazards: hazards}
		if p != nil {
			broken.problems = []problem{*p}
		}
		either := func() reading { return broken }
		return &kustomization{top: either, nested: either}
	}
	written := writtenReferences(data, limits)
	return &kustomization{
		component: written.Component,
		top: sync.OnceValue(func() reading {
			k := types.Kustomization{TypeMeta: types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind}}
			return read(&k, k8syaml.Unmarshal(data, &k), root, written.References, limits)
		}),
		nested: sync.OnceValue(func() reading {
			var k types.Kustomization
			r := read(&k, k.Unmarshal(data), root, written.References, limits)
			if r.decoded && k.CheckEmpty() != nil {
				r.problems = append(r.problems, problem{1, "the kustomization is empty", "list its resources, or write resources: []"})
			}
			return r
		}),
	}
}

// writtenReferences reads the first document alone, as kustomize does.
func writtenReferences(data []byte, limits limit.Limits) manifest.Kustomization {
	k, err := manifest.ParseKustomization(data, limits)
	if err == nil {
		return k
	}
	docs, _ := split(data)
	for _, doc := range docs {
		if root, _ := doc.parse(); root != nil {
			// What cannot be listed is left to the build.
			k, _ = manifest.ParseKustomization([]byte(strings.Repeat("\n", doc.offset)+doc.text), limits)
			break
		}
	}
	return k
}

// read judges a kustomization that was decoded into k with the result err.
func read(k *types.Kustomization, err error, root *yaml.Node, written []kustomize.Reference, limits limit.Limits) reading {
	if err != nil {
		return reading{problems: decodeProblems(err, root), references: written}
	}
	r := reading{decoded: true, references: inForce(k, written, limits)}
	k.FixKustomization()
	if len(k.EnforceFields()) > 0 {
		r.problems = append(r.problems, wrongType(k, root))
	}
	if len(k.HelmCharts) > 0 {
		r.problems = append(r.problems, problem{lineOf(root, "helmCharts"), "Flux does not inflate helmCharts",
			"use a HelmRelease, or render the chart before packing"})
	}
	inline := func(key, text string) {
		for _, h := range parseObjects([]byte(text), limits).hazards {
			r.hazards = append(r.hazards, hazard{lineOf(root, key), fmt.Errorf("in %s: %w", key, h.err)})
		}
	}
	for key, patches := range map[string][]types.Patch{"patches": k.Patches, "patchesJson6902": k.PatchesJson6902} { //nolint:staticcheck // Flux still builds it
		for _, patch := range patches {
			inline(key, patch.Patch)
		}
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Flux still builds it
		inline("patchesStrategicMerge", string(patch))
	}
	for key, configs := range map[string][]string{"generators": k.Generators, "transformers": k.Transformers, "validators": k.Validators} {
		for _, config := range configs {
			inline(key, config)
		}
	}
	return r
}

// inForce drops the references that decoding lost: of a repeated key, the last wins.
func inForce(k *types.Kustomization, written []kustomize.Reference, limits limit.Limits) []kustomize.Reference {
	text, err := json.Marshal(k)
	if err != nil {
		return nil
	}
	kept, _ := manifest.ParseKustomization(text, limits) // what cannot be listed is left to the build
	count := map[[2]string]int{}
	for _, ref := range kept.References {
		count[[2]string{ref.Field, ref.Path}]++
	}
	var refs []kustomize.Reference
	for _, ref := range slices.Backward(written) {
		if key := [2]string{ref.Field, ref.Path}; count[key] > 0 {
			count[key]--
			refs = append(refs, ref)
		}
	}
	slices.Reverse(refs)
	return refs
}

func wrongType(k *types.Kustomization, root *yaml.Node) problem {
	switch {
	case path.Dir(k.APIVersion) == "kustomize.toolkit.fluxcd.io":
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
		key, _, _ := strings.Cut(e.Field, ".")
		found, _, _ := strings.Cut(e.Value, " ") // a number's value follows
		want := map[reflect.Kind]string{
			reflect.Slice: "a list", reflect.Map: "a map", reflect.Struct: "a map", reflect.Bool: "true or false",
			reflect.String: "a string, in quotes if it looks like a number", reflect.Int64: "a whole number",
		}[e.Type.Kind()]
		if want != "" {
			return []problem{{lineOf(root, key), fmt.Sprintf("%s in the kustomization cannot be of type %s", e.Field, found), "write " + want}}
		}
	}
	return []problem{{1, "kustomize cannot decode the kustomization", "check its keys, tags and merge keys"}}
}

// lineOf returns the line of the shallowest key with that name, or 1.
func lineOf(root *yaml.Node, name string) int { return max(1, yamldoc.KeyLine(root, name)) }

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
