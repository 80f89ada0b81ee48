package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// entries returns those of a mapping, merged ones included. It reports and leaves out a key that is repeated or is no text.
func (d *decoder) entries(n *yaml.Node) []yamldoc.Entry {
	d.checkMerge(yamldoc.Lookup(n, "<<"))
	lines := map[string]int{}
	return slices.DeleteFunc(yamldoc.Entries(n), func(e yamldoc.Entry) bool {
		switch first, repeated := lines[e.Key.Value]; {
		case e.Key.Kind != yaml.ScalarNode:
			d.mismatch(e.Key, field{key: "a key"}, "text")
		case repeated:
			d.failf(d.place(e.Key), "%s is given twice", e.Key.Value).Fix("remove this one or the one on line %d", first)
		default:
			lines[e.Key.Value] = e.Key.Line
			return false
		}
		return true
	})
}

// checkMerge reports what yamldoc.Entries would pass over in the value of a merge key.
func (d *decoder) checkMerge(merge yamldoc.Entry) {
	switch {
	case merge.Key == nil || merge.Key.Tag != "!!merge":
	case merge.Value.Kind == yaml.MappingNode:
		d.entries(merge.Value)
	case merge.Value.Kind == yaml.SequenceNode:
		for _, item := range yamldoc.Items(merge.Value) {
			d.checkMerge(yamldoc.Entry{Key: merge.Key, Value: item})
		}
	default:
		d.mismatch(merge.Value, field{key: "<<"}, "a mapping")
	}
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

func (d *decoder) unknownKey(key *yaml.Node, keys []string) {
	err := d.failf(d.place(key), "unknown key %q", key.Value)
	if key.Value == "targetPath" && slices.Equal(keys, keysOf(reflect.TypeFor[Bootstrap]())) {
		err.Fix("write toPath, beside bootstrap and not inside it")
		return
	}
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
