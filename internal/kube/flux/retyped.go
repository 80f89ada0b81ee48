package flux

import (
	"regexp"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// Retyped is a field that must be a string and that substitution made something else.
type Retyped struct {
	// Field is the keys that lead to it, with [] for an item of a list.
	Field string
	// Variables are those that the string used; there is at least one.
	Variables []string
	// Into is "a number", "a boolean", "a list" or "a mapping".
	Into string
}

// A field is listed only where the API server is sure to refuse another type.
// Elsewhere a change is often meant, as in `replicas: ${COUNT}`.
var (
	anyKindRE  = regexp.MustCompile(`^metadata\.(name$|namespace$|labels\.|annotations\.)`)
	workloadRE = regexp.MustCompile(`\.metadata\.(labels|annotations)\.|\.(matchLabels|nodeSelector)\.|` +
		`[cC]ontainers\[\]\.(env\[\]\.value|args\[\]|command\[\])$`)
	dataRE        = regexp.MustCompile(`^(data|stringData)\.`)
	stringsByKind = map[string]*regexp.Regexp{
		"/ConfigMap": dataRE, "/Secret": dataRE, "/Service": regexp.MustCompile(`^spec\.selector\.`),
		"/Pod": workloadRE, "apps/Deployment": workloadRE, "apps/StatefulSet": workloadRE, "apps/DaemonSet": workloadRE,
		"apps/ReplicaSet": workloadRE, "batch/Job": workloadRE, "batch/CronJob": workloadRE,
		"kustomize.toolkit.fluxcd.io/Kustomization": regexp.MustCompile(`^spec\.postBuild\.substitute\.`),
	}

	variableRE = regexp.MustCompile(`\$\{#?(\w+)`)
	typeNames  = map[string]string{
		"!!int": "a number", "!!float": "a number", "!!bool": "a boolean", "!!seq": "a list", "!!map": "a mapping",
	}
)

func retyped(before, after *kyaml.RNode) []Retyped {
	apiVersion := before.GetApiVersion()
	ofKind := stringsByKind[apiVersion[:max(0, strings.Index(apiVersion, "/"))]+"/"+before.GetKind()]

	var found []Retyped
	var compare func(field string, was, is *kyaml.Node)
	compare = func(field string, was, is *kyaml.Node) {
		switch {
		case was.Kind == kyaml.ScalarNode:
			into, uses := typeNames[is.ShortTag()], variableRE.FindAllStringSubmatch(was.Value, -1)
			if into != "" && uses != nil && (anyKindRE.MatchString(field) || ofKind != nil && ofKind.MatchString(field)) {
				r := Retyped{Field: field, Into: into}
				for _, use := range uses {
					r.Variables = append(r.Variables, use[1])
				}
				found = append(found, r)
			}
		case was.Kind != is.Kind:
		case was.Kind == kyaml.SequenceNode:
			for i := range min(len(was.Content), len(is.Content)) {
				compare(field+"[]", was.Content[i], is.Content[i])
			}
		case was.Kind == kyaml.MappingNode:
			for pair := range slices.Chunk(was.Content, 2) {
				if same := kyaml.NewRNode(is).Field(pair[0].Value); same != nil {
					compare(strings.TrimPrefix(field+"."+pair[0].Value, "."), pair[1], same.Value.YNode())
				}
			}
		}
	}
	compare("", before.YNode(), after.YNode())
	return found
}
