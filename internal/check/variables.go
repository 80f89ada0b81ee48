package check

import (
	"maps"
	"slices"
	"strings"
)

// configMaps holds the ConfigMaps that the artifact's builds yield, by namespace and name.
type configMaps map[[2]string][]configMap

type configMap struct {
	data map[string]string
	// partial says that the cluster's copy may have more keys.
	partial bool
	// root is the artifact's path that led to it, and top says that path built it itself.
	root int
	top  bool
}

func collectConfigMaps(units []*unit) configMaps {
	all := configMaps{}
	wanted := map[string]bool{}
	for _, u := range units {
		for _, ref := range u.spec.PostBuild.SubstituteFrom {
			wanted[ref.Name] = true
		}
	}
	for _, u := range units {
		for _, o := range u.objects {
			if o.Kind != "ConfigMap" || o.APIVersion != "v1" || !wanted[o.Name] {
				continue
			}
			policy := strings.ToLower(o.Node.GetAnnotations()["kustomize.toolkit.fluxcd.io/ssa"])
			cm := configMap{data: o.Node.GetDataMap(), partial: policy != "" && policy != "override", root: u.root, top: u.parent == nil}
			// A value that is encrypted, or that rests on an unknown variable, is itself unknown.
			maps.DeleteFunc(cm.data, func(_, value string) bool {
				unknown := strings.HasPrefix(value, "ENC[") || strings.Contains(value, "${") && u.mayHaveUnknowns()
				cm.partial = cm.partial || unknown
				return unknown
			})
			key := [2]string{o.Namespace, o.Name}
			all[key] = append(all[key], cm)
		}
	}
	return all
}

// lookup returns the ConfigMap that r would read in its cluster. An artifact may
// hold several clusters, so one that r's own root leads to comes first.
func (all configMaps) lookup(r request, ref variableRef) (configMap, bool) {
	if ref.Kind != "ConfigMap" {
		return configMap{}, false
	}
	found := slices.Concat(all[[2]string{r.namespace, ref.Name}], all[[2]string{"", ref.Name}])
	if own := slices.DeleteFunc(slices.Clone(found), func(cm configMap) bool { return cm.root != r.root }); len(own) > 0 {
		found = own
	}
	if len(found) == 0 || slices.ContainsFunc(found, func(cm configMap) bool { return !maps.Equal(cm.data, found[0].data) }) {
		return configMap{}, false
	}
	cm := found[0]
	// One deep under another root may belong to another cluster.
	cm.partial = cm.partial || cm.root != r.root && !cm.top && r.name != ""
	return cm, true
}

// differ reports whether r gets other variables from all than from other.
func (all configMaps) differ(other configMaps, r request) bool {
	return slices.ContainsFunc(r.spec.PostBuild.SubstituteFrom, func(ref variableRef) bool {
		a, foundA := all.lookup(r, ref)
		b, foundB := other.lookup(r, ref)
		return foundA != foundB || a.partial != b.partial || !maps.Equal(a.data, b.data)
	})
}

// variables returns r's variables in Flux's order of precedence, and the
// objects in the cluster that may hold more.
func (c *checker) variables(r request, known configMaps) (vars map[string]string, unseen []string) {
	vars = map[string]string{}
	for i, ref := range r.spec.PostBuild.SubstituteFrom {
		cm, found := known.lookup(r, ref)
		if i == 0 || !found {
			maps.Copy(vars, c.artifact.Check.Vars)
		}
		maps.Copy(vars, cm.data)
		if !found || cm.partial {
			unseen = append(unseen, ref.Kind+" "+ref.Name)
		}
	}
	maps.Copy(vars, r.spec.PostBuild.Substitute)
	return vars, unseen
}
