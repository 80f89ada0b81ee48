package helm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

const (
	hookAnnotation = "helm.sh/hook"
	outputRemedy   = "check the values that the template reads; helm template --debug shows its output"
	// firstFluxToPostRenderHooks is the minor version in which the strategy "combined" became the default.
	firstFluxToPostRenderHooks = 9
)

// definitions returns the CRDs in the crds/ of the enabled charts. The controller passes over any other kind there.
func (r *rendering) definitions(root *chart.Chart) ([]Object, *Fault) {
	// The controller no longer reads skipCRDs.
	if r.Spec.Install.CRDs == "Skip" {
		return nil, nil
	}
	var all []Object
	seen := map[string]int{}
	for _, file := range root.CRDObjects() {
		objects, fault := r.parse(strings.ReplaceAll(file.Filename, `\`, "/"), string(file.File.Data))
		if fault != nil {
			return nil, fault
		}
		for _, o := range objects {
			h := kube.HeaderOf(o.Node)
			if !h.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
				continue
			}
			o.Role, o.Node = Definition, withMetadata(o.Node, "labels", r.originLabels())
			if i, isRepeated := seen[h.Name]; !isRepeated {
				seen[h.Name], all = len(all), append(all, o)
			} else if r.Spec.Install.CRDs == "CreateReplace" {
				all[i] = o
			}
		}
	}
	return all, nil
}

// manifest turns the templates' output into the release's objects and hooks.
func (r *rendering) manifest(files map[string]string) ([]Object, *Fault) {
	strategy := r.Spec.PostRenderStrategy
	if strategy == "" && r.FluxMinor != 0 && r.FluxMinor < firstFluxToPostRenderHooks {
		strategy = "nohooks"
	}
	var together, apart []Object
	size := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		if size += len(files[name]); size > maxValue {
			return nil, new(refusal(errTooLarge, name))
		}
		objects, fault := r.parse(name, files[name])
		if fault != nil {
			return nil, fault
		}
		for _, o := range objects {
			if hookOf(o) != nil && (strategy == "nohooks" || strategy == "separate") {
				apart = append(apart, o)
			} else {
				together = append(together, o)
			}
		}
	}
	together, fault := r.postRender(together)
	if fault == nil && strategy == "separate" {
		apart, fault = r.postRender(apart)
	}
	if fault != nil {
		return nil, fault
	}
	var kept []Object
	for _, o := range slices.Concat(together, apart) {
		// A post-renderer may add or remove the annotation, so only now is the role known.
		switch events := hookOf(o); {
		case events == nil:
			o.Node = withMetadata(o.Node, "labels", map[string]string{"app.kubernetes.io/managed-by": "Helm"})
			o.Node = withMetadata(o.Node, "annotations", map[string]string{
				"meta.helm.sh/release-name":      r.installation.Name,
				"meta.helm.sh/release-namespace": r.installation.Namespace,
			})
		case r.runs(events.Value):
			o.Role = Hook
		default:
			continue
		}
		kept = append(kept, o)
	}
	return kept, nil
}

func hookOf(o Object) *yaml.Node {
	return yamldoc.Lookup(yamldoc.Field(o.Node, "metadata", "annotations"), hookAnnotation).Value
}

// runs reports whether a hook for these events is ever run, other than as a test. Helm drops one with an unknown event.
func (r *rendering) runs(events string) bool {
	runs := false
	for event := range strings.SplitSeq(strings.ToLower(events), ",") {
		var action flux.HelmAction
		switch strings.TrimSpace(event) {
		case "pre-install", "post-install":
			action = r.Spec.Install
		case "pre-upgrade", "post-upgrade":
			action = r.Spec.Upgrade
		case "pre-rollback", "post-rollback":
			action = r.Spec.Rollback
		case "pre-delete", "post-delete":
			action = r.Spec.Uninstall
		case "test", "test-success":
			continue
		default:
			return false
		}
		runs = runs || !action.DisableHooks
	}
	return runs
}

// separator is Helm's, which unlike YAML's needs no line break after it.
var separator = memo.Regexp(`(?m)^---[ \t]*`)

// parse returns the objects in the output of one template, with no alias and no List.
func (r *rendering) parse(name, text string) ([]Object, *Fault) {
	var objects []Object
	for _, part := range separator().Split(strings.TrimLeftFunc(text, unicode.IsSpace), -1) {
		for _, doc := range r.parser.Parse([]byte(strings.TrimLeftFunc(part, unicode.IsSpace))).Documents {
			if doc.Fault != nil && doc.Fault.Hazard != nil {
				return nil, new(refusal(doc.Fault.Hazard, name))
			}
			if doc.Fault != nil {
				return nil, badOutput(name, "is not valid YAML: "+doc.Fault.Problem)
			}
			root, err := yamldoc.Expand(doc.Root)
			if err != nil {
				return nil, badOutput(name, "has a merge key whose value is not a map")
			}
			// Each document is within the limit on aliases, but their sum may not be.
			if err := r.spend(1, nodeSize(root)); err != nil {
				return nil, new(refusal(err, name))
			}
			for _, n := range yamldoc.Unlist(root) {
				if n.Kind != yaml.MappingNode {
					return nil, badOutput(name, "has a document that is not an object")
				}
				objects = append(objects, Object{Node: n, Template: name})
			}
		}
	}
	return objects, nil
}

func nodeSize(n *yaml.Node) int {
	const overhead = 160
	size := overhead + len(n.Value)
	for _, child := range n.Content {
		size += nodeSize(child)
	}
	return size
}

// checkStream finds what makes the controller's own post-renderer fail, which every release passes through.
func checkStream(objects []Object) *Fault {
	seen := map[kube.Header]string{}
	for _, o := range objects {
		h := kube.HeaderOf(o.Node)
		if h.Kind == "" || h.Name == "" {
			return badOutput(o.Template, "has an object without a kind or a name")
		}
		h.Namespace = cmp.Or(h.Namespace, "default")
		if first, isRepeated := seen[h]; isRepeated {
			return badOutput(o.Template, fmt.Sprintf("has a %s with the same name as one from %s", h.Kind, first))
		}
		seen[h] = o.Template
	}
	return nil
}

// checkJSON finds what Helm would take, but Flux cannot convert.
func (r *rendering) checkJSON(o Object) *Fault {
	if yamldoc.IsPlain(o.Node) {
		return nil
	}
	for at, n := range yamldoc.Walk(o.Node) {
		keys := map[string]bool{}
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			key := n.Content[i]
			if key.Kind == yaml.ScalarNode && keys[key.Value] {
				if r.HoldsSecrets() {
					return badOutput(o.Template, "has a key twice in one map")
				}
				return badOutput(o.Template, fmt.Sprintf("has %s twice", at.Key(key.Value)))
			}
			keys[key.Value] = true
		}
	}
	var value map[string]any
	err := o.Node.Decode(&value)
	if err == nil {
		_, err = json.Marshal(value)
	}
	if err != nil {
		return badOutput(o.Template, "cannot be converted to JSON, as when a key is not a string")
	}
	return nil
}

func badOutput(template, problem string) *Fault {
	return &Fault{Problem: "the template's output " + problem, Remedy: outputRemedy, Template: template}
}
