package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries, then those that `<<` merges in.
func (d *decoder) entries(n *yaml.Node) []entry {
	var own, merged []entry
	find := func(key string) int {
		return slices.IndexFunc(own, func(e entry) bool { return e.key.Value == key })
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := yamldoc.Unalias(pair[0]), pair[1]
		switch {
		case key.Kind != yaml.ScalarNode:
			d.mismatch(key, field{key: "a key"}, "text")
		case key.Tag == "!!merge":
			merged = append(merged, d.merged(yamldoc.Unalias(value))...)
		case find(key.Value) >= 0:
			d.failf(d.place(key), "%s is given twice", key.Value).Fix("remove this one or the one on line %d", own[find(key.Value)].key.Line)
		default:
			own = append(own, entry{key, value})
		}
	}
	for _, e := range merged {
		if find(e.key.Value) < 0 {
			own = append(own, e)
		}
	}
	return own
}

func (d *decoder) merged(n *yaml.Node) []entry {
	var all []entry
	switch n.Kind {
	case yaml.MappingNode:
		all = d.entries(n)
	case yaml.SequenceNode:
		for _, item := range n.Content {
			all = append(all, d.merged(yamldoc.Unalias(item))...)
		}
	default:
		d.mismatch(n, field{key: "<<"}, "a mapping")
	}
	return all
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, f := range reflect.VisibleFields(t) {
		if key := f.Tag.Get("key"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func fieldByKey(t reflect.Type, key string) (reflect.StructField, bool) {
	for f := range t.Fields() {
		if key != "" && f.Tag.Get("key") == key {
			return f, true
		}
	}
	return reflect.StructField{}, false
}

// synonyms maps words that other tools use to the keys that may be meant.
var synonyms = map[string][]string{
	"from": {"fromPath"}, "to": {"toPath"}, "path": {"fromPath", "paths"}, "exclude": {"ignore"},
	"repository": {"url"}, "targetPath": {"toPath"}, "insecure": {"plainHTTP"}, "strategy": {"onConflict"},
	"password": {"passwordEnv"}, "token": {"passwordEnv"},
}

func (d *decoder) unknownKey(key *yaml.Node, in reflect.Type) {
	err := d.failf(d.place(key), "unknown key %q", key.Value)
	if in == reflect.TypeFor[kustomizationSchema]() && (key.Value == "path" || key.Value == "sourceRef") ||
		in == reflect.TypeFor[ociRepositorySchema]() && key.Value == "url" {
		err.Fix("remove it: fluxpack sets it from the artifact's url, flux.url and paths")
		return
	}
	if in == reflect.TypeFor[Bootstrap]() && key.Value == "targetPath" {
		err.Fix("write toPath, beside bootstrap and not inside it")
		return
	}
	keys := keysOf(in)
	meant := report.Nearest(key.Value, keys)
	for _, synonym := range append(synonyms[key.Value], key.Value+"Env") {
		if slices.Contains(keys, synonym) {
			meant = synonym
		}
	}
	if meant == "" {
		err.Fix("check its indentation; the keys here are %s", strings.Join(keys, ", "))
		return
	}
	err.Fix("did you mean %q?", meant)
}
