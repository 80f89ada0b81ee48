package controller

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// PatchFaults returns the faults in the targets of a Kustomization's patches, which a build would find too.
func PatchFaults(spec *yaml.Node) []Fault {
	j := &judge{spec: spec}
	for _, patch := range j.items(yamldoc.Keys("patches")) {
		// kustomize reads a label selector only once an object matches the rest of the target.
		j.selector(patch.Key("target"), true)
	}
	return j.faults
}

func (j *judge) selector(target yamldoc.Path, labelsMayPass bool) {
	for _, key := range []string{"group", "version", "kind", "name", "namespace"} {
		j.regexp(target.Key(key), "^(?:%s)$")
	}
	for _, key := range []string{"labelSelector", "annotationSelector"} {
		field := target.Key(key)
		if _, err := labels.Parse(j.text(field)); err != nil {
			j.add(Fault{Path: field, Problem: "is not a label selector", Remedy: "write it as in app=web,tier in (a, b)", MayPass: labelsMayPass})
		}
	}
}

// regexp compiles a field within the text that Flux puts around it.
func (j *judge) regexp(field yamldoc.Path, around string) {
	_, err := regexp.Compile(fmt.Sprintf(around, j.text(field)))
	if bad, is := errors.AsType[*syntax.Error](err); is {
		j.add(Fault{
			Path: field, Problem: "is not a regular expression: " + bad.Code.String(), Remedy: "correct it; where a glob has *, write .*",
		})
	}
}
