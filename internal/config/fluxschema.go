package config

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/crds"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// specKind is a Flux kind whose spec a config may give. A spec is decoded by the newest CRD, since a bootstrap or a
// flag may name the cluster's version only later. Package render holds it against that version.
type specKind struct {
	group, kind string
	// generated are the fields that only fluxpack sets.
	generated []string
}

var (
	kustomizationKind = specKind{flux.KustomizeGroup, flux.KindKustomization, []string{"path", "sourceRef"}}
	ociRepositoryKind = specKind{flux.SourceGroup, flux.KindOCIRepository, []string{"url"}}
)

// schema returns what a config may say of the kind. It demands no field at the top, where fluxpack has defaults.
func (k specKind) schema() *crds.Schema {
	properties := maps.Clone(crds.Spec(0, k.group, k.kind).Properties)
	for _, key := range k.generated {
		delete(properties, key)
	}
	return &crds.Schema{Type: "object", Properties: properties}
}

// leadingKeys are rendered first in the mapping of that name, and the others follow in alphabetical order.
// Rendered objects ship in artifacts, so another order would change digests.
var leadingKeys = map[string][]string{
	"healthCheckExprs": {"apiVersion", "kind"},
	"images":           {"name", "newName", "newTag"},
	"ref":              {"tag", "semver", "semverFilter"},
	"secretRef":        {"name"},
	"target":           {"group", "version", "kind", "name", "namespace", "labelSelector"},
	"verify":           {"provider", "secretRef", "trustedRootSecretRef"},
}

// specField is a field of a spec with its schema.
type specField struct {
	field
	*crds.Schema
	// name is the last key on the way to it.
	name string
	// generated is that of the kind at the top of a spec, and empty below.
	generated []string
}

func (k specKind) root(f field) specField {
	return specField{field: f, Schema: k.schema(), generated: k.generated}
}

func (f specField) property(key string) specField {
	s := f.Properties[key]
	// The empty group is Kubernetes' core group.
	return specField{field: field{key: key, enum: s.Enum, mayBeEmpty: key == "group"}, Schema: s, name: key}
}

func (f specField) item() specField {
	return specField{field: field{key: "an entry of " + f.key, enum: f.Items.Enum}, Schema: f.Items, name: f.name}
}

func (f specField) value(key string) specField {
	return specField{field: field{key: key, mayBeEmpty: true}, Schema: f.Values}
}

// keys lists the properties in the order in which they are rendered.
func (f specField) keys() []string {
	var first []string
	for _, key := range leadingKeys[f.name] {
		if f.Properties[key] != nil {
			first = append(first, key)
		}
	}
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Properties)), func(key string) bool { return slices.Contains(first, key) })
	return append(first, rest...)
}

// required leaves out what the API server or fluxpack fills in.
func (f specField) required() []string {
	return slices.DeleteFunc(slices.Clone(f.Required), func(key string) bool {
		return !f.Properties[key].Default.IsZero() || f.name == "decryption" && key == "provider"
	})
}

func (d *decoder) spec(n *yaml.Node, f specField) Spec {
	before := len(d.errs)
	node := d.specValue(n, f)
	if len(d.errs) > before {
		return Spec{}
	}
	s := Spec{Pos: Pos{At: d.place(n), values: map[string]report.Place{}}, node: node}
	for _, e := range yamldoc.Entries(node) {
		s.values[e.Key.Value] = d.place(e.Value)
	}
	return s
}

// specValue returns a copy of n with no alias, whose scalars have their field's type. It is of no use after an error.
func (d *decoder) specValue(n *yaml.Node, f specField) *yaml.Node {
	n = yamldoc.Unalias(n)
	out := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: n.Line, Column: n.Column}
	if f.Items != nil {
		out.Kind, out.Tag = yaml.SequenceNode, "!!seq"
	}
	switch {
	case !d.hasValue(n, f.field, f.Items != nil || f.Values != nil):
	case f.Items != nil:
		if d.isList(n, f.field) {
			for _, item := range n.Content {
				out.Content = append(out.Content, d.specValue(item, f.item()))
			}
		}
	case f.Type == "object":
		out.Content = d.specMapping(n, f)
	case f.Type == "boolean":
		out.Kind, out.Tag, out.Value = yaml.ScalarNode, "!!bool", strconv.FormatBool(d.boolean(n, f.field))
	default:
		out.Kind, out.Tag, out.Value = yaml.ScalarNode, "!!str", d.specText(n, f)
	}
	return out
}

// specMapping returns the keys and values of a mapping, in the order in which they are rendered.
func (d *decoder) specMapping(n *yaml.Node, f specField) (content []*yaml.Node) {
	isFree := f.Values != nil
	if n.Kind != yaml.MappingNode || !isFree && placeholder(n) != "" && f.Properties[placeholder(n)] == nil {
		d.mismatch(n, f.field, "a mapping")
		return nil
	}
	values, before := map[string]*yaml.Node{}, len(d.errs)
	for _, e := range d.entries(n) {
		key := e.Key.Value
		switch {
		case isFree:
			key = pattern.Fill(key, d.captures)
			values[key] = d.specValue(e.Value, f.value(e.Key.Value))
		case f.Properties[key] != nil:
			values[key] = d.specValue(e.Value, f.property(key))
		case slices.Contains(f.generated, key):
			d.failf(d.place(e.Key), "unknown key %q", key).Fix("remove it: fluxpack sets it from the artifact's url, flux.url and paths")
			continue
		default:
			d.unknownKey(e.Key, f.keys())
			continue
		}
		at := d.placeOfValue(e)
		values[key].Line, values[key].Column = at.Line, at.Column
	}
	if len(d.errs) > before {
		return nil // a key that seems missing may be the misspelt one
	}
	for _, key := range f.required() {
		if values[key] == nil {
			d.missing(d.place(n), f.field, key)
		}
	}
	keys := f.keys()
	if isFree {
		keys = slices.Sorted(maps.Keys(values))
	}
	for _, key := range keys {
		if value := values[key]; value != nil {
			content = append(content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
		}
	}
	return content
}

func (d *decoder) specText(n *yaml.Node, f specField) string {
	before := len(d.errs)
	text := d.text(n, f.field)
	length := utf8.RuneCountInString(text)
	switch {
	case len(d.errs) > before:
	case f.Pattern != "" && !regexp.MustCompile(f.Pattern).MatchString(text):
		switch err := d.failf(d.place(n), "%s cannot be %q", f.key, text); {
		case f.Pattern == durationRE.String():
			err.Fix("give a duration such as 30s, 10m or 1h30m")
		case strings.Contains(f.Pattern, "(ms|s|m)"):
			err.Fix("give a duration such as 30s or 90m: Flux takes no hours here")
		default:
			err.Fix("give a value that matches %s", f.Pattern)
		}
	// The length of a value with a capture or a variable is not known yet.
	case f.MaxLength > 0 && length > f.MaxLength && !strings.Contains(text, "{"):
		d.failf(d.place(n), "%s has %d characters", f.key, length).Fix("shorten it: Flux takes at most %d", f.MaxLength)
	}
	return text
}
