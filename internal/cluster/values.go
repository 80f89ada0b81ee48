package cluster

import (
	"encoding/base64"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/crds"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// sole returns the object that an owner means by ref, or nil if there is none, or if it may mean several that differ.
func (in inputs) sole(o *Owner, ref flux.Ref) *Object {
	found := in.find(o, ref)
	if len(found) == 0 {
		found = in.beside[ref.In(o.ID.Namespace)]
	}
	differs := func(other *Object) bool {
		return slices.ContainsFunc([]string{"spec", "data", "stringData"}, func(key string) bool {
			return !yamldoc.Equal(yamldoc.Field(other.Node, key), yamldoc.Field(found[0].Node, key))
		})
	}
	if len(found) == 0 || slices.ContainsFunc(found, differs) {
		return nil
	}
	return found[0]
}

// valuesFrom returns what a release reads through valuesFrom, and names the objects whose part is not known.
func (in inputs) valuesFrom(o *Owner) (texts []helm.ValuesText, doubts []string) {
	for _, from := range o.Release.Spec.ValuesFrom {
		holder := in.sole(o, flux.Ref{Kind: from.Kind, Name: from.Name})
		if holder == nil || holder.IsGiven() && from.Kind == "Secret" {
			if holder != nil || !from.Optional || !o.Artifact.Config.Check.Complete {
				doubts = append(doubts, from.Kind+" "+from.Name)
			}
			continue
		}
		text, isKnown, exists := holder.textOf(from.Key())
		if !exists && !from.Optional && holder.hasAllItsKeys() {
			texts = append(texts, helm.ValuesText{ValuesSource: from, IsMissing: true})
		} else if !isKnown || !exists && !from.Optional {
			doubts = append(doubts, from.Kind+" "+from.Name)
		}
		// A text with a placeholder in it still has the rest of its values.
		if exists && !strings.Contains(text, "ENC[") {
			texts = append(texts, helm.ValuesText{ValuesSource: from, Text: text})
		}
	}
	return texts, doubts
}

// hasAllItsKeys reports whether a ConfigMap or a Secret has no other keys in the cluster. An empty one is there for
// something else to fill.
func (o *Object) hasAllItsKeys() bool {
	keys := len(yamldoc.Entries(yamldoc.Field(o.Node, "data"))) + len(yamldoc.Entries(yamldoc.Field(o.Node, "stringData")))
	return keys > 0 && !o.IsGiven() && len(o.UnknownIn(o.Node)) == 0 && !flux.ApplyIfNotPresent.On(o.Node)
}

// textOf returns the value of a key of a ConfigMap or a Secret.
func (o *Object) textOf(key string) (text string, isKnown, exists bool) {
	for _, field := range []yamldoc.Path{yamldoc.Keys("stringData", key), yamldoc.Keys("data", key)} {
		n := field.In(o.Node)
		if n == nil {
			continue
		}
		text = n.Value
		if data, err := base64.StdEncoding.DecodeString(text); err == nil && o.Kind == "Secret" && field[0].Key == "data" {
			text = string(data)
		}
		return text, !o.HasUnknownAt(field) && !strings.Contains(text, "ENC["), true
	}
	return "", true, false
}

// capabilitiesKey is equal for the releases that see the same API server.
type capabilitiesKey struct{ tree, minor, fluxMinor int }

// capabilities returns what a release's chart is told of its cluster: the built-in kinds, Flux's, and those of every CRD in sight.
func (in inputs) capabilities(o *Owner, minor, fluxMinor int) helm.Capabilities {
	key := capabilitiesKey{-1, minor, fluxMinor}
	if in.clusters[o.tree] {
		key.tree = o.tree
	}
	capabilities, _ := in.served.Get(key, func() (helm.Capabilities, error) {
		served := apiserver.Server{Minor: minor}.Served()
		definitions := crds.All(fluxMinor)
		for _, crd := range *in.crds {
			if other := crd.Owner.tree; key.tree < 0 || other == key.tree || !in.clusters[other] {
				definitions = append(definitions, crd.Node)
			}
		}
		for _, crd := range definitions {
			served = append(served, apiserver.NewDefinition(crd).Served()...)
		}
		slices.Sort(served)
		return helm.Capabilities{Minor: minor, APIVersions: slices.Compact(served)}, nil
	})
	return capabilities
}

// ValueBehind returns the inline value of its HelmRelease that a field of a rendered object is a copy of, or nil.
// Of several, it takes the one whose path ends most like the field's.
func (o *Object) ValueBehind(field yamldoc.Path) yamldoc.Path {
	written := field.In(o.Node)
	if written == nil || len(field) == 0 {
		return nil
	}
	var best yamldoc.Path
	bestScore, copies := -1, 0
	for at, value := range yamldoc.Walk(inlineValues.In(o.Owner.Object.Node)) {
		score := commonEnd(at, field)
		isCopy := value.Kind == written.Kind && value.Value == written.Value && (value.Kind == yaml.ScalarNode || score > 0)
		if !isCopy || len(at) == 0 {
			continue
		}
		copies++
		if score > bestScore {
			best, bestScore = at, score
		}
	}
	// A common value under another name proves nothing.
	if best == nil || bestScore == 0 && (copies > 1 || written.ShortTag() == "!!bool" || written.Value == "") {
		return nil
	}
	return slices.Concat(inlineValues, best)
}

// commonEnd counts the keys with which two paths both end.
func commonEnd(a, b yamldoc.Path) int {
	isItem := func(s yamldoc.Step) bool { return s.IsItem }
	a, b = slices.DeleteFunc(slices.Clone(a), isItem), slices.DeleteFunc(slices.Clone(b), isItem)
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// LocateValue returns where a value of a release is written inline, and whether it is, with a value that is known.
// Otherwise it returns the nearest line above.
func (o *Owner) LocateValue(value yamldoc.Path) (at report.Place, isWritten bool) {
	field := slices.Concat(inlineValues, value)
	if len(value) == 0 || inlineValues.Key(value[0].Key).In(o.Object.Node) == nil {
		return o.Place(), false
	}
	return o.Object.Locate(field).Place, yamldoc.Scalar(field.In(o.Object.Node)) != "" && !o.Object.HasUnknownAt(field)
}
