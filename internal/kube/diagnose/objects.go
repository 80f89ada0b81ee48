package diagnose

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// objectFile is a file read as Kubernetes objects.
type objectFile struct {
	objects []object
	// inputs are the files that its configs of built-in plugins name.
	inputs []kustomize.Reference
	// hazards count whatever the file is used for.
	hazards []hazard
	limits  limit.Limits
	// syntax keeps the file from being read as objects or as a patch.
	syntax []problem
	// lost is text that kustomize passes over without a word.
	lost []problem
	// strays are documents that are no objects.
	strays []problem
	// template is set when the text looks like a Helm template.
	template bool
	// jsonPatch is set when the file may be read without kustomize's splitter.
	jsonPatch bool
}

type object struct {
	apiVersion, kind, namespace, name string
	line                              int
	// flaws fail the build only if the object reaches its output.
	flaws []problem
}

var helmAction = regexp.MustCompile(`\{\{-?\s*(\.(Values|Release|Chart)\b|(if|range|with|include|template|define|toYaml) )`)

func parseObjects(data []byte, limits limit.Limits) *objectFile {
	f := &objectFile{limits: limits, template: helmAction.Match(data), jsonPatch: json.Valid(data)}
	var docs []document
	docs, f.syntax = split(data)
	measure := limits.YAML()
	for i, doc := range docs {
		root, p, hazards := doc.admit(measure)
		if f.hazards = append(f.hazards, hazards...); len(hazards) > 0 && report.IsLimit(hazards[0].err) {
			break
		}
		if p != nil {
			f.syntax = append(f.syntax, *p)
		}
		if line := doc.unread(); p == nil && line > 0 {
			f.lost = append(f.lost, problem{line, "Flux applies nothing from here to the next --- line, and says nothing about it",
				"put --- on a line of its own before each object, and save the file with LF or CRLF line ends"})
		}
		if root == nil {
			continue
		}
		f.jsonPatch = f.jsonPatch || i == 0 && root.Kind == yaml.SequenceNode
		strays := len(f.strays)
		f.addDocument(root)
		if len(f.strays) > strays {
			if p := doc.conflict(); p != nil {
				f.strays, f.syntax = f.strays[:strays], append(f.syntax, *p)
			}
		}
	}
	if slices.ContainsFunc(f.objects, func(o object) bool { return o.apiVersion == konfig.BuiltinPluginApiVersion }) {
		f.inputs, _ = manifest.PluginReferences(data, limits) // broken YAML is among the problems
	}
	// kustomize's reader has the last word, when it is safe to run.
	if len(f.hazards) == 0 && len(f.syntax)+len(f.strays) > 0 && readable(data) {
		f.syntax, f.strays = nil, nil
	}
	return f
}

func readable(data []byte) bool {
	return succeeds(func() error {
		_, err := resource.NewFactory(nil).RNodesFromBytes(data)
		return err
	})
}

// succeeds runs a part of kustomize, which panics on some input. Flux counts
// that as a failure too.
func succeeds(run func() error) (ok bool) {
	defer func() { ok = recover() == nil && ok }()
	return run() == nil
}

func (f *objectFile) addDocument(root *yaml.Node) {
	expanded := kyaml.NewRNode(root)
	if !yamldoc.IsPlain(root) && !succeeds(expanded.DeAnchor) {
		f.syntax = append(f.syntax, problem{root.Line, "invalid YAML: a merge key (<<) is repeated in one map, or is given something other than maps",
			"write one << with a list of maps, as in <<: [*first, *second]"})
		return
	}
	f.add(expanded.YNode())
}

// add takes in a document, or an item of a List.
func (f *objectFile) add(n *yaml.Node) {
	stray := func(message string) { f.strays = append(f.strays, problem{line: n.Line, message: message}) }
	o := object{
		apiVersion: yamldoc.Scalar(yamldoc.Field(n, "apiVersion")),
		kind:       yamldoc.Scalar(yamldoc.Field(n, "kind")),
		namespace:  yamldoc.Scalar(yamldoc.Field(n, "metadata", "namespace")),
		name:       yamldoc.Scalar(yamldoc.Field(n, "metadata", "name")),
		line:       n.Line,
	}
	list, isList := yamldoc.Field(n, "items"), strings.HasSuffix(o.kind, "List")
	switch {
	case n.ShortTag() == "!!null", n.Kind != yaml.ScalarNode && len(n.Content) == 0:
	case n.Kind == yaml.SequenceNode:
		stray("this YAML document is a list, not a Kubernetes object")
	case n.Kind != yaml.MappingNode:
		stray("this is plain text, not a Kubernetes object")
	case o.kind == "":
		stray("this YAML document is not a Kubernetes object: it has no kind")
	case isList && list != nil:
		if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
			stray(fmt.Sprintf("the items of this %s are not a list", o.kind))
		}
		for _, item := range yamldoc.Items(list) {
			f.add(item)
		}
	case o.name == "" && !isList:
		stray(fmt.Sprintf("this %s has no metadata.name", o.kind))
	default:
		if o.apiVersion == konfig.BuiltinPluginApiVersion {
			f.checkInlinePatches(n)
		}
		if local := yamldoc.Field(n, "metadata", "annotations", konfig.IgnoredByKustomizeAnnotation); local == nil || local.Value == "false" {
			// kustomize rewrites the annotations, which mends their keys.
			o.flaws = badKeys(n, yamldoc.Field(n, "metadata", "annotations"))
			if o.apiVersion == "" {
				o.flaws = append(o.flaws, problem{n.Line, fmt.Sprintf("%s has no apiVersion", o), "add its apiVersion"})
			}
		}
		f.objects = append(f.objects, o)
	}
}

// checkInlinePatches bounds the aliases of the YAML text in a plugin's config.
func (f *objectFile) checkInlinePatches(config *yaml.Node) {
	texts := []*yaml.Node{yamldoc.Field(config, "patch"), yamldoc.Field(config, "patches"), yamldoc.Field(config, "jsonOp")}
	for _, n := range append(texts, yamldoc.Items(yamldoc.Field(config, "paths"))...) {
		for _, h := range parseObjects([]byte(yamldoc.Scalar(n)), f.limits).hazards {
			f.hazards = append(f.hazards, hazard{n.Line, h.err})
		}
	}
}

// badKeys finds the keys below n that keep an object from being written as JSON.
func badKeys(n, except *yaml.Node) []problem {
	if n == except {
		return nil
	}
	var found []problem
	if n.Kind == yaml.MappingNode {
		lines := make(map[string]int, len(n.Content)/2)
		for pair := range slices.Chunk(n.Content, 2) {
			key := pair[0]
			if key.Kind != yaml.ScalarNode {
				return append(found, problem{key.Line, "a map or a list stands where a key should be, as happens with an unquoted {{ }}",
					"quote the value, or render the template first"})
			}
			if first, repeated := lines[key.Value]; repeated {
				found = append(found, problem{key.Line, fmt.Sprintf("the key %q is repeated: it is also on line %d", key.Value, first),
					"keep one of them, or put --- between two objects"})
				continue
			}
			lines[key.Value] = key.Line
		}
	}
	for _, child := range n.Content {
		found = append(found, badKeys(child, except)...)
	}
	return found
}

func (o object) String() string {
	if o.namespace == "" {
		return fmt.Sprintf("%s %q", o.kind, o.name)
	}
	return fmt.Sprintf("%s %q", o.kind, o.namespace+"/"+o.name)
}
