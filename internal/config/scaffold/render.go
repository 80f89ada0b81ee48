package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// header opens every config.
const header = config.SchemaComment + `#
# Run "fluxpack check" to prove that Flux can apply these artifacts, and
# "fluxpack push" to publish them.
`

// explanations go above the first entry of each layout.
var explanations = map[Layout]string{
	Cluster: "A cluster ships with all that its Flux Kustomizations reach, worked out on each run.",
	Shared:  "Each directory ships with the base beside it, and Flux applies the two together.",
	Root:    "Point Flux at this one. It has a Kustomization for each app, so a push adds and prunes apps.",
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
	// The rest is for clusters. url takes the place of the address that follows from the name.
	url, tag, replaces, release string
	// rootVars are those that a root which no file describes has to substitute, and vars those that the cluster's files read.
	rootVars, vars []Variable
}

type include struct {
	source, cluster, sync, overlay, fromPath, toPath string
	split                                            bool
	ignore                                           []string
}

func render(entries []entry, url, sourceDir string) (string, error) {
	var out strings.Builder
	out.WriteString(header + "version: " + strconv.Itoa(config.NewestVersion) + "\n\n")
	if sourceDir != "" {
		out.WriteString("# The paths of the Flux Kustomizations start in this directory.\n")
		fmt.Fprintf(&out, "sources:\n  %s: {path: %q}\n\n", belowSource, sourceDir)
	}
	out.WriteString("artifacts:\n")
	explained := map[Layout]bool{}
	for i, e := range entries {
		node := e.node(url)
		if !explained[e.layout] {
			explained[e.layout], node.HeadComment = true, explanations[e.layout]
		}
		item, err := yamldoc.Encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}})
		if err != nil {
			return "", err
		}
		if i > 0 {
			out.WriteString("\n")
		}
		for line := range strings.Lines(string(item) + e.settings()) {
			if strings.TrimSpace(line) != "" {
				out.WriteString("  " + line)
			}
		}
	}
	return out.String(), nil
}

func (e entry) node(url string) *yaml.Node {
	each := text(e.each.Match)
	var lowerNames *yaml.Node
	if e.each.LowerNames {
		lowerNames = yes()
	}
	if len(e.each.Exclude) > 0 || e.each.LowerNames || e.each.Source != "" {
		each = mapping(0, field{"source", text(e.each.Source)},
			field{"match", each}, field{"exclude", list(e.each.Exclude...)}, field{"lowerNames", lowerNames})
	}
	includes := &yaml.Node{Kind: yaml.SequenceNode}
	for _, inc := range e.includes {
		includes.Content = append(includes.Content, inc.node())
	}
	address := text(cmp.Or(e.url, url+"/"+e.name))
	if e.url != "" {
		address.LineComment = "The cluster reads this already, so a push goes live."
	}
	var tags *yaml.Node
	if e.tag != "" {
		tags = list(e.tag)
	}
	return mapping(0, field{"each", each}, field{"name", text(e.name)}, field{"url", address}, field{"tags", tags}, field{"include", includes})
}

// settings returns the keys flux and check as text, since parts of them may be comments for the user to fill in.
func (e entry) settings() string {
	var out strings.Builder
	rootKeys, indent := []string{"flux", "kustomization", "postBuild", "substitute"}, "  "
	if e.replaces != "" || e.release != "" {
		out.WriteString("  flux:\n")
		rootKeys, indent = rootKeys[1:], "    "
	}
	if e.replaces != "" {
		fmt.Fprintf(&out, "    replaces: [%q]\n", e.replaces)
	}
	if e.release != "" {
		fmt.Fprintf(&out, "    version: %s # Later releases do not serve all of the APIs in these files. Please confirm.\n", e.release)
	}
	writeVariables(&out, indent, "No file describes the Kustomization that applies this directory. Paths need it to substitute these.",
		rootKeys, e.rootVars)
	writeVariables(&out, "  ", "Paths use these variables, which only the cluster has. They choose what ships.",
		[]string{"check", "vars"}, e.vars)
	return out.String()
}

// writeVariables writes variables below nested keys. One with no value is a comment, and so are the keys if all are.
func writeVariables(out *strings.Builder, indent, reason string, keys []string, variables []Variable) {
	if len(variables) == 0 {
		return
	}
	fmt.Fprintf(out, "%s# %s\n", indent, reason)
	anyValue := slices.ContainsFunc(variables, func(v Variable) bool { return v.Value != "" })
	if !anyValue {
		indent += "# "
	}
	for _, key := range keys {
		fmt.Fprintf(out, "%s%s:\n", indent, key)
		indent += "  "
	}
	for _, v := range variables {
		switch {
		case v.Value != "":
			fmt.Fprintf(out, "%s%s: %q # Told from the directories' names. Please confirm.\n", indent, v.Name, v.Value)
		case anyValue:
			fmt.Fprintf(out, "%s# %s: FILL-IN\n", indent, v.Name)
		default:
			fmt.Fprintf(out, "%s%s: FILL-IN\n", indent, v.Name)
		}
	}
}

func (inc include) node() *yaml.Node {
	var split *yaml.Node
	if inc.split {
		split = yes()
	}
	var style yaml.Style
	if inc.toPath != "" && len(inc.ignore) == 0 {
		style = yaml.FlowStyle
	}
	return mapping(style,
		field{"cluster", text(inc.cluster)}, field{"source", text(inc.source)}, field{"sync", text(inc.sync)},
		field{"overlay", text(inc.overlay)}, field{"fromPath", text(inc.fromPath)}, field{"toPath", text(inc.toPath)},
		field{"split", split}, field{"ignore", list(inc.ignore...)},
	)
}
