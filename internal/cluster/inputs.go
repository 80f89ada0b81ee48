package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// inputs holds the objects that other owners read: ConfigMaps and Secrets of variables and values, sources, and CRDs.
type inputs struct {
	objects map[flux.Ref][]*Object
	// given has those of check.given, and takesPart the artifacts that they come from.
	given     map[flux.Ref]*Object
	takesPart map[*Artifact]bool
	// clusters has the trees that are a cluster each.
	clusters map[int]bool
	crds     *[]*Object
	served   *memo.Map[capabilitiesKey, helm.Capabilities]
	// beside has the objects of Options.Beside.
	beside map[flux.Ref][]*Object

	generators *generators
}

func newInputs() inputs {
	return inputs{
		objects: map[flux.Ref][]*Object{}, given: map[flux.Ref]*Object{}, takesPart: map[*Artifact]bool{}, clusters: map[int]bool{},
		crds: new([]*Object), served: &memo.Map[capabilitiesKey, helm.Capabilities]{}, beside: map[flux.Ref][]*Object{},
		generators: &generators{},
	}
}

func isInput(o *Object) bool {
	return o.Is("", "ConfigMap") || o.Is("", "Secret") || o.Group() == flux.SourceGroup
}

func (in inputs) add(owners []*Owner) {
	for _, o := range owners {
		in.clusters[o.tree] = in.clusters[o.tree] || o.MakesTree()
		if o.Artifact == nil || in.takesPart[o.Artifact] {
			continue
		}
		in.takesPart[o.Artifact] = true
		for _, given := range o.Artifact.given() {
			if ref := flux.RefTo(given.Header); isInput(given) && in.given[ref] == nil {
				in.given[ref] = given
			}
			in.addCRD(given)
		}
	}
	for o := range ObjectsOf(owners) {
		if isInput(o) {
			ref := flux.RefTo(o.Header)
			in.objects[ref] = append(in.objects[ref], o)
		}
		if flux.IsGenerator(o.Header) && o.IsApplied() {
			in.generators.objects = append(in.generators.objects, o)
		}
		in.addCRD(o)
	}
}

func (in inputs) addCRD(o *Object) {
	if _, isCRD := o.Defines(); isCRD {
		*in.crds = append(*in.crds, o)
	}
}

func (in inputs) addBeside(sets []*Set) {
	for _, s := range sets {
		for o := range ObjectsOf(s.Owners) {
			if ref := flux.RefTo(o.Header); isInput(o) {
				in.beside[ref] = append(in.beside[ref], o)
			}
		}
	}
}

// find returns the objects that an owner may mean by ref. An artifact may hold several clusters, so those that the
// owner's own path leads to come first, and another cluster's never count.
// One with no namespace may get any from a Kustomization that is not in sight. A given one counts where no owner applies any.
func (in inputs) find(o *Owner, ref flux.Ref) []*Object {
	found := slices.Concat(in.objects[ref.In(o.ID.Namespace)], in.objects[flux.Ref{Kind: ref.Kind, Name: ref.Name}])
	own := slices.DeleteFunc(slices.Clone(found), func(other *Object) bool { return other.Owner.tree != o.tree })
	if len(own) > 0 {
		return own
	}
	found = slices.DeleteFunc(found, func(other *Object) bool { return in.clusters[o.tree] && in.clusters[other.Owner.tree] })
	if given := cmp.Or(in.given[ref.In(o.ID.Namespace)], in.given[flux.Ref{Kind: ref.Kind, Name: ref.Name}]); len(found) == 0 && given != nil {
		return []*Object{given}
	}
	return found
}

// source returns the spec of the OCIRepository that an owner reads, or the zero one.
func (in inputs) source(o *Owner) flux.OCIRepository {
	var source flux.OCIRepository
	if o.Spec.SourceRef.Kind != flux.KindOCIRepository {
		return source
	}
	for i, object := range in.find(o, o.Spec.SourceRef) {
		spec := flux.ReadOCIRepository(yamldoc.Field(object.Node, "spec"))
		if i > 0 && spec != source {
			return flux.OCIRepository{}
		}
		source = spec
	}
	return source
}

// Variables are those that an owner fills into its objects.
type Variables struct {
	// Active says that Flux substitutes at all, as it does not where there is no variable.
	Active bool
	// MayBeInactive says that all variables are in optional objects, which the cluster may not have.
	MayBeInactive bool
	Values        map[string]string
	// Unseen names the objects that only the cluster has, and that may hold more, as in "Secret cluster-vars".
	Unseen []string

	origins map[string]func() report.Place
}

func (v Variables) equal(other Variables) bool {
	return maps.Equal(v.Values, other.Values) && slices.Equal(v.Unseen, other.Unseen)
}

// variables returns an owner's, in Flux's order of precedence. check.vars stands in for what only the cluster has.
func (in inputs) variables(o *Owner) Variables {
	v := Variables{Values: map[string]string{}, origins: map[string]func() report.Place{}}
	set := func(values map[string]string, locate func(name string) report.Place) {
		for name, value := range values {
			v.Values[name], v.origins[name] = value, func() report.Place { return locate(name) }
		}
	}
	standIns, isAlways := o.Artifact.Config.Check, o.Spec.PostBuild.SubstituteStrategy == "Always"
	allOptional := true
	for i, from := range o.Spec.PostBuild.SubstituteFrom {
		holder, values, complete := in.valuesOf(o, from)
		allOptional = allOptional && from.Optional && holder == nil
		if i == 0 || holder == nil {
			set(standIns.Vars, func(string) report.Place { return standIns.Of("vars") })
		}
		set(values, func(name string) report.Place { return holder.Locate(yamldoc.Keys("data", name)).Place })
		if !complete {
			v.Unseen = append(v.Unseen, from.Kind+" "+from.Name)
		}
	}
	set(o.Spec.PostBuild.Substitute, func(name string) report.Place { return o.Locate(yamldoc.Keys("postBuild", "substitute", name)).Place })
	v.Active = len(v.Values)+len(v.Unseen) > 0 || isAlways
	v.MayBeInactive = allOptional && len(v.Values) == 0 && !isAlways
	return v
}

// valuesOf returns the ConfigMap that an owner would read in its cluster, if one is in sight, and its known values.
func (in inputs) valuesOf(o *Owner, from flux.VariableSource) (holder *Object, values map[string]string, complete bool) {
	if from.Kind != "ConfigMap" {
		return nil, nil, false // The values of a Secret stay out of the objects.
	}
	for _, candidate := range in.find(o, flux.Ref{Kind: from.Kind, Name: from.Name}) {
		known, all := knownValues(candidate)
		if holder == nil {
			holder, values, complete = candidate, known, all
		} else if !maps.Equal(known, values) {
			return nil, nil, false
		}
	}
	// One that lies deep below another path may belong to another cluster.
	if holder != nil && holder.Owner.tree != o.tree && holder.Owner.Parent != nil && o.Object != nil {
		complete = false
	}
	return holder, values, complete
}

// knownValues leaves out each value of a ConfigMap that is encrypted, or that rests on an unknown variable.
func knownValues(configMap *Object) (values map[string]string, complete bool) {
	// Under any other policy, the cluster's copy may have more keys.
	policy := yamldoc.Scalar(configMap.Node, "metadata", "annotations", flux.KustomizeGroup+"/ssa")
	values, complete = map[string]string{}, configMap.IsGiven() || policy == "" || strings.EqualFold(policy, "override")
	for _, e := range yamldoc.Entries(yamldoc.Field(configMap.Node, "data")) {
		value := e.Value.Value
		if strings.HasPrefix(value, "ENC[") || strings.Contains(value, "${") && configMap.Owner.MayHaveUnknowns() {
			complete = false
		} else {
			values[e.Key.Value] = value
		}
	}
	return values, complete
}

// substitutions has those of a run. Equal builds share their nodes, in whichever artifact and evaluation they are.
type substitutions struct {
	memo.Map[substitutionKey, flux.Substitution]
}

type substitutionKey struct {
	object *yaml.Node
	values unique.Handle[string]
}

// substitute returns the result for each object of the owner's build, or nil if Flux does not substitute.
func (o *Owner) substitute() []flux.Substitution {
	if !o.Variables.Active {
		return nil
	}
	done, values := yamldoc.Shared[substitutions](o.Artifact.Content.Parser), unique.Make(keyOf(o.Variables.Values))
	results := make([]flux.Substitution, len(o.Build.Objects))
	for i, built := range o.Build.Objects {
		results[i], _ = done.Get(substitutionKey{built.Node, values}, func() (flux.Substitution, error) {
			return flux.Substitute(built.Node, o.Variables.Values), nil
		})
	}
	return results
}
