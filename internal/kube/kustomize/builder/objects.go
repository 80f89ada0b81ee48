package builder

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// objectFile is a text as kustomize reads a file of objects.
type objectFile struct {
	objects []object
	// hazards count whatever the file is used for.
	hazards []*yamldoc.Fault
	// syntax keeps the file from being read as objects or as a patch.
	syntax []problem
	// lost has the first line of each document that kustomize passes over without a word.
	lost []int
	// strays are documents that are no objects.
	strays []problem
	// jsonPatch is set when the file may be read without kustomize's splitter.
	jsonPatch bool
}

type object struct {
	kube.Header
	node *yaml.Node
	// flaws fail the build only if the object reaches its output.
	flaws []problem
}

func (s Source) objectFile(name string) *objectFile {
	data := s.data(name)
	file := s.Parser.Parse(data)
	return yamldoc.View(file, func() *objectFile {
		f := &objectFile{jsonPatch: json.Valid(data)}
		for _, line := range file.BadSeparators {
			f.syntax = append(f.syntax, problem{line, "there is text after the document separator ---",
				"leave --- alone on its line; only a # comment may follow it"})
		}
		for i, doc := range file.Documents {
			f.jsonPatch = f.jsonPatch || i == 0 && doc.Root != nil && doc.Root.Kind == yaml.SequenceNode
			// A document that starts on its separator's line is at fault already.
			if !slices.Contains(file.BadSeparators, doc.Start()) {
				f.addDocument(doc)
			}
		}
		// kustomize's reader has the last word, when it is safe to run.
		if len(f.hazards) == 0 && len(f.syntax)+len(f.strays) > 0 && readable(data) {
			f.syntax, f.strays = nil, nil
		}
		return f
	})
}

func (f *objectFile) addDocument(doc yamldoc.Document) {
	switch {
	case doc.Fault != nil && doc.Fault.Hazard != nil:
		f.hazards = append(f.hazards, doc.Fault)
	case doc.Undelimited:
		f.lost = append(f.lost, doc.Line())
	case doc.Fault != nil:
		f.syntax = append(f.syntax, problem{doc.Fault.Line, doc.Fault.Message(), doc.Fault.Remedy})
	case hasBadMerge(doc.Root):
		f.syntax = append(f.syntax, problem{doc.Line(),
			"invalid YAML: a merge key (<<) is repeated in one map, or is given something other than maps",
			"write one << with a list of maps, as in <<: [*first, *second]"})
	default:
		strays := len(f.strays)
		f.add(doc.Root)
		if len(f.strays) == strays {
			return
		}
		if conflict := doc.ConflictMarker(); conflict != nil {
			f.strays, f.syntax = f.strays[:strays], append(f.syntax, problem{conflict.Line, conflict.Problem, conflict.Remedy})
		}
	}
}

// hasBadMerge reports whether a map at or below n has merge keys that kustomize cannot write out.
func hasBadMerge(n *yaml.Node) bool {
	merges := 0
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if key, value := n.Content[i], n.Content[i+1]; key.Value == "<<" && key.ShortTag() == "!!merge" {
			merged := yamldoc.Items(value)
			if value.Kind != yaml.SequenceNode {
				merged = []*yaml.Node{yamldoc.Unalias(value)}
			}
			merges++
			if merges > 1 || slices.ContainsFunc(merged, func(m *yaml.Node) bool { return m.Kind != yaml.MappingNode }) {
				return true
			}
		}
	}
	return slices.ContainsFunc(n.Content, hasBadMerge)
}

// add takes in a document, or an item of a List.
func (f *objectFile) add(n *yaml.Node) {
	stray := func(message string) { f.strays = append(f.strays, problem{line: n.Line, message: message}) }
	o := object{Header: kube.HeaderOf(n), node: n}
	list, isList := yamldoc.Field(n, "items"), strings.HasSuffix(o.Kind, "List")
	switch {
	case n.ShortTag() == "!!null", n.Kind != yaml.ScalarNode && len(n.Content) == 0:
	case n.Kind == yaml.SequenceNode:
		stray("this YAML document is a list, not a Kubernetes object")
	case n.Kind != yaml.MappingNode:
		stray("this is plain text, not a Kubernetes object")
	case o.Kind == "":
		stray("this YAML document is not a Kubernetes object: it has no kind")
	case isList && list != nil:
		if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
			stray(fmt.Sprintf("the items of this %s are not a list", o.Kind))
		}
		for _, item := range yamldoc.Items(list) {
			f.add(item)
		}
	case o.Name == "" && !isList:
		stray(fmt.Sprintf("this %s has no metadata.name", o.Kind))
	default:
		annotations := yamldoc.Field(n, "metadata", "annotations")
		if local := yamldoc.Field(annotations, konfig.IgnoredByKustomizeAnnotation); local == nil || local.Value == "false" {
			// kustomize rewrites the annotations, which mends their keys.
			o.flaws = badKeys(n, annotations)
			if o.APIVersion == "" {
				o.flaws = append(o.flaws, problem{n.Line, fmt.Sprintf("%s has no apiVersion", o), "add its apiVersion"})
			}
		}
		f.objects = append(f.objects, o)
	}
}

// readable reports whether kustomize can read a file. It panics on some, which Flux counts as a failure too.
func readable(data []byte) (ok bool) {
	defer func() { ok = recover() == nil && ok }()
	_, err := resource.NewFactory(nil).RNodesFromBytes(data)
	return err == nil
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
			key := yamldoc.Unalias(pair[0])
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
	if o.Namespace == "" {
		return fmt.Sprintf("%s %q", o.Kind, o.Name)
	}
	return fmt.Sprintf("%s %q", o.Kind, o.Namespace+"/"+o.Name)
}
