package scaffold

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
)

// header opens every config.
const header = config.SchemaComment + `#
# Run "fluxpack check" to prove that Flux can apply these artifacts, and
# "fluxpack push" to publish them.
`

// explanations go above the first entry of each layout.
var explanations = map[Layout]string{
	Cluster: "A cluster, with the directories that its Flux Kustomizations reach.\nThose that name the source in `replaces` are pointed at this artifact.",
	Overlay: "An overlay ships with its bases and every other file that it refers to.",
	Apps:    "One file per app: split gives each a directory for a Flux Kustomization to point at.",
	Plain:   "Plain manifests, which Flux applies together.",
}

// entry is one item of the config's artifacts.
type entry struct {
	layout   Layout
	each     config.Each
	name     string
	includes []include
	paths    []string
	// replaces, fluxVersion and bootstrap are for clusters.
	replaces, fluxVersion string
	bootstrap             *bootstrap
}

type include struct {
	overlay, fromPath, toPath string
	split                     bool
	ignore                    []string
}

// bootstrap is offered as a comment, since it needs a download.
type bootstrap struct{ toPath, namespace string }

func render(entries []entry, url string) (string, error) {
	var out strings.Builder
	out.WriteString(header + "version: " + strconv.Itoa(config.NewestVersion) + "\n\nartifacts:\n")
	explained := map[Layout]bool{}
	for i, e := range entries {
		node, err := e.node(url)
		if err != nil {
			return "", err
		}
		if !explained[e.layout] {
			explained[e.layout], node.HeadComment = true, explanations[e.layout]
		}
		item, err := encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}})
		if err != nil {
			return "", err
		}
		if i > 0 {
			out.WriteString("\n")
		}
		for line := range strings.Lines(item) {
			if strings.TrimSpace(line) != "" {
				out.WriteString("  " + line)
			}
		}
	}
	return out.String(), nil
}

func (e entry) node(url string) (*yaml.Node, error) {
	each := text(e.each.Match)
	if len(e.each.Exclude) > 0 {
		each = mapping(yaml.FlowStyle, field{"match", each}, field{"exclude", list(e.each.Exclude...)})
	}
	includes := &yaml.Node{Kind: yaml.SequenceNode}
	for _, inc := range e.includes {
		includes.Content = append(includes.Content, inc.node())
	}
	if e.bootstrap != nil {
		offer, err := encode(e.bootstrap.node(e.fluxVersion))
		if err != nil {
			return nil, err
		}
		includes.Content[0].HeadComment = "To have Flux manage itself from this artifact, and no longer from Git:\n- " + strings.TrimSpace(offer)
	}
	var flux *yaml.Node
	if e.replaces != "" {
		flux = mapping(0, field{"version", text(e.fluxVersion)}, field{"replaces", list(e.replaces)})
	}
	return mapping(0,
		field{"each", each}, field{"name", text(e.name)}, field{"url", text(url + "/" + e.name)},
		field{"include", includes}, field{"paths", list(e.paths...)}, field{"flux", flux},
	), nil
}

func (inc include) node() *yaml.Node {
	var split *yaml.Node
	if inc.split {
		split = &yaml.Node{Kind: yaml.ScalarNode, Value: "true"}
	}
	var style yaml.Style
	if inc.toPath != "" && len(inc.ignore) == 0 {
		style = yaml.FlowStyle
	}
	return mapping(style,
		field{"overlay", text(inc.overlay)}, field{"fromPath", text(inc.fromPath)}, field{"toPath", text(inc.toPath)},
		field{"split", split}, field{"ignore", list(inc.ignore...)},
	)
}

func (b bootstrap) node(version string) *yaml.Node {
	var namespace *yaml.Node
	if b.namespace != config.DefaultNamespace && config.IsNamespace(b.namespace) {
		namespace = text(b.namespace)
	}
	options := mapping(yaml.FlowStyle, field{"version", text(version)}, field{"namespace", namespace})
	return mapping(yaml.FlowStyle, field{"bootstrap", options}, field{"toPath", text(b.toPath)})
}

type field struct {
	key   string
	value *yaml.Node
}

// mapping leaves out the fields that have no value.
func mapping(style yaml.Style, fields ...field) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode, Style: style}
	for _, f := range fields {
		if f.value != nil {
			n.Content = append(n.Content, text(f.key), f.value)
		}
	}
	return n
}

// text returns a string that stays on one line, or nil for "".
func text(value string) *yaml.Node {
	if value == "" {
		return nil
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	if strings.ContainsAny(value, "{*\n\u0085\u2028\u2029") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// list returns nil for no values.
func list(values ...string) *yaml.Node {
	if len(values) == 0 {
		return nil
	}
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, value := range values {
		n.Content = append(n.Content, text(value))
	}
	return n
}

func encode(n *yaml.Node) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(n); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}
