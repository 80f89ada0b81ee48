// Package controller finds what Flux's own controllers have against a spec that the API server accepts.
package controller

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Fault is one thing that is wrong with a spec.
type Fault struct {
	// Path starts below spec.
	Path yamldoc.Path
	// Problem is a predicate that follows the name of the field, and Remedy an instruction. Neither quotes a value.
	Problem, Remedy string
	// Detail is what a parser said, which may quote the value.
	Detail string
	// Since is the first minor version of Flux 2 that minds, or 0 if all do.
	Since int
	// MayPass says that the controller does not always get as far as the fault.
	MayPass bool
}

// Faults returns those of the spec of one of Flux's kinds. It passes over fields of the wrong type, and over patches.
func Faults(kind string, spec *yaml.Node) []Fault {
	j := &judge{spec: spec}
	switch kind {
	case flux.KindKustomization:
		j.expressions()
		j.ignoreRules(yamldoc.Keys("ignore"))
		j.healthChecks()
	case flux.KindHelmRelease:
		j.expressions()
	case flux.KindOCIRepository:
		j.versionRange()
	}
	return j.faults
}

// judge is the state of one spec's check.
type judge struct {
	spec   *yaml.Node
	faults []Fault
}

func (j *judge) add(f Fault) { j.faults = append(j.faults, f) }

// text returns "" for a field that is absent or no string.
func (j *judge) text(field yamldoc.Path) string {
	if n := field.In(j.spec); n != nil && n.ShortTag() == "!!str" {
		return n.Value
	}
	return ""
}

// items returns the path of each entry of a list.
func (j *judge) items(list yamldoc.Path) []yamldoc.Path {
	var paths []yamldoc.Path
	for i := range yamldoc.Items(list.In(j.spec)) {
		paths = append(paths, list.Item(i))
	}
	return paths
}

// repeatsRefusedSince is the minor version from which Flux refuses two entries of healthCheckExprs for one kind.
const repeatsRefusedSince = 8

func (j *judge) expressions() {
	first := map[schema.GroupKind]yamldoc.Path{}
	for _, entry := range j.items(yamldoc.Keys("healthCheckExprs")) {
		apiVersion := j.text(entry.Key("apiVersion"))
		kind := schema.FromAPIVersionAndKind(apiVersion, j.text(entry.Key("kind"))).GroupKind()
		if earlier := first[kind]; earlier == nil {
			first[kind] = entry
		} else if apiVersion != "" {
			j.add(Fault{
				Path: entry, Problem: fmt.Sprintf("is for the same group and kind as spec.%s", earlier), Since: repeatsRefusedSince,
				Remedy: "join the two: the version in apiVersion does not tell them apart",
			})
		}
		if current := entry.Key("current").In(j.spec); current != nil && current.ShortTag() == "!!str" && current.Value == "" {
			j.add(Fault{Path: entry.Key("current"), Problem: "is empty", Remedy: "write a CEL expression that is true of a healthy object"})
		}
		for _, key := range []string{"current", "inProgress", "failed"} {
			j.expression(entry.Key(key), parseHealthCheck, "correct it; the object's fields are its variables, as in status.phase == 'Ready'")
		}
	}
	for _, entry := range j.items(yamldoc.Keys("dependsOn")) {
		j.expression(entry.Key("readyExpr"), compileReadiness,
			"write a comparison of self and dep, as in dep.status.observedGeneration == dep.metadata.generation")
	}
}

func (j *judge) expression(field yamldoc.Path, compile func(string) error, remedy string) {
	if text := j.text(field); text != "" {
		if err := compile(text); err != nil {
			j.add(Fault{Path: field, Problem: "is a CEL expression that Flux refuses", Detail: err.Error(), Remedy: remedy})
		}
	}
}

func (j *judge) ignoreRules(list yamldoc.Path) {
	for _, rule := range j.items(list) {
		j.selector(rule.Key("target"), false)
		for _, pointer := range j.items(rule.Key("paths")) {
			if text := j.text(pointer); text != "" && !strings.HasPrefix(text, "/") {
				j.add(Fault{
					Path: pointer, Problem: "is not a JSON pointer, so it names no field", Remedy: "write it as in /spec/replicas", MayPass: true,
				})
			}
		}
	}
}

func (j *judge) healthChecks() {
	if yamldoc.Scalar(j.spec, "wait") == "true" {
		return // Flux then waits for all objects, and does not read the list
	}
	for _, entry := range j.items(yamldoc.Keys("healthChecks")) {
		field := entry.Key("apiVersion")
		if _, err := schema.ParseGroupVersion(j.text(field)); err != nil {
			j.add(Fault{Path: field, Problem: "has more than one slash", Remedy: "write it as in apps/v1"})
		}
	}
}

func (j *judge) versionRange() {
	ref := yamldoc.Keys("ref")
	versions := j.text(ref.Key("semver"))
	if versions == "" || j.text(ref.Key("digest")) != "" {
		return // a digest comes first
	}
	if _, err := semver.NewConstraint(versions); err != nil {
		j.add(Fault{Path: ref.Key("semver"), Problem: "is not a range of versions", Remedy: `write it as in 1.x or ">=1.2.0 <2.0.0"`})
	}
	j.regexp(ref.Key("semverFilter"), "%s")
}
