package flux

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Retyped is a field that must be a string and that substitution made something else.
type Retyped struct {
	Path yamldoc.Path
	// Field is Path in words, with [] for an item of a list.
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

	typeNames = map[string]string{
		"!!int": "a number", "!!float": "a number", "!!bool": "a boolean", "!!seq": "a list", "!!map": "a mapping",
	}
)

func retyped(before, after *yaml.Node) []Retyped {
	h := kube.HeaderOf(before)
	ofKind := stringsByKind[h.Group()+"/"+h.Kind]
	var found []Retyped
	for at, was := range yamldoc.Walk(before) {
		if !strings.Contains(was.Value, "${") {
			continue
		}
		is, variables, field := at.In(after), VariablesIn(was.Value), ""
		for _, step := range at {
			if step.IsItem {
				field += "[]"
			} else {
				field += "." + step.Key
			}
		}
		field = strings.TrimPrefix(field, ".")
		needsString := anyKindRE.MatchString(field) || ofKind != nil && ofKind.MatchString(field)
		if is != nil && typeNames[is.ShortTag()] != "" && variables != nil && needsString {
			found = append(found, Retyped{Path: at, Field: field, Variables: variables, Into: typeNames[is.ShortTag()]})
		}
	}
	return found
}
