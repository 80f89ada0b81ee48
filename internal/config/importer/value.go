package importer

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// value is a field of an object, which may be absent. It records what was asked
// of it, so that whatever the importer does not know is reported and not lost.
type value struct {
	im   *importer
	node *yaml.Node
	at   report.Place
	// path is the keys that lead here, such as spec.ref.tag.
	path  string
	asked map[*yaml.Node]bool
}

func (v value) exists() bool { return v.node != nil && v.node.Tag != "!!null" }

func (v value) is(kind yaml.Kind, what string) bool {
	if v.exists() && v.node.Kind != kind {
		v.im.fail(v.at, "correct it", "%s must be %s", v.path, what)
		return false
	}
	return v.exists()
}

func (v value) keys() []string {
	var keys []string
	if v.is(yaml.MappingNode, "a mapping") {
		for _, e := range yamldoc.Entries(v.node) {
			keys = append(keys, e.Key.Value)
		}
	}
	return keys
}

// peek returns a field without recording that it was asked for.
func (v value) peek(key string) value {
	v.is(yaml.MappingNode, "a mapping")
	e := yamldoc.Lookup(v.node, key)
	v.node, v.path = e.Value, strings.TrimPrefix(v.path+"."+key, ".")
	if e.Key != nil {
		v.at.Line = e.Key.Line
	}
	return v
}

func (v value) get(key string) value {
	v = v.peek(key)
	v.asked[v.node] = true
	return v
}

func (v value) items() []value {
	var items []value
	if v.is(yaml.SequenceNode, "a list") {
		for _, n := range v.node.Content {
			item := v
			item.node, item.at.Line = n, n.Line
			items = append(items, item)
		}
	}
	return items
}

func (v value) text() string {
	if !v.is(yaml.ScalarNode, "text") {
		return ""
	}
	return v.node.Value
}

func (v value) required() string {
	if !v.exists() || v.node.Kind == yaml.ScalarNode && v.node.Value == "" {
		v.im.fail(v.at, "add it", "%s is missing", v.path)
	}
	return v.text()
}

func (v value) flag() (on bool) {
	if v.exists() && v.node.Decode(&on) != nil {
		v.im.fail(v.at, "correct it", "%s must be true or false", v.path)
	}
	return on
}

var remedies = map[string]string{
	"verify":             "verify the source in CI before you build, and pin it with fluxpack lock",
	"suspend":            "pin the source with fluxpack lock if it must not move",
	"proxySecretRef":     "set HTTPS_PROXY where fluxpack runs",
	"certSecretRef":      "save the certificates in files, and name them with caFile, certFile and keyFile",
	"serviceAccountName": "give the job that runs fluxpack the same access",
	"revision":           "expect the artifact's digest as its revision",
	"originRevision":     "read the sources' revisions from the artifact's annotations",
	"patchesJson6902":    "rewrite it under patches",
	"validation":         "do without: Flux no longer reads it",

	"patchesStrategicMerge": "rewrite it under patches",
}

// reportRest warns of each field of v that nothing asked for. It never repeats a value.
func (v value) reportRest(n *notes) {
	for _, key := range v.keys() {
		field := v.peek(key)
		if v.asked[field.node] || !field.exists() || key == "suspend" && !field.flag() {
			continue
		}
		remedy, known := remedies[key]
		if !known {
			remedy = "check that you can do without it"
		}
		n.add(field.at, remedy, "%s is not carried over", field.path)
	}
}

// unstyle removes the comments, quotes and flow style below n, so that what is carried over looks like the rest of the config.
func unstyle(n *yaml.Node) {
	*n = yaml.Node{Kind: n.Kind, Tag: n.ShortTag(), Value: n.Value, Line: n.Line, Content: n.Content}
	for _, child := range n.Content {
		unstyle(child)
	}
}
