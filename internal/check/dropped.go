package check

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkDropped reports the objects that are built, and that Flux then passes over without a word.
func (c *checker) checkDropped(owner *cluster.Owner) {
	drop := func(at report.Place, subject, reason, remedy string) {
		c.add(report.Findingf(c.config.Defaults.WrongResultFails, report.RuleDroppedObject, at,
			"Flux will not apply %s, because %s", subject, reason).Fix("%s", remedy))
	}
	for _, o := range owner.Objects {
		written := kube.HeaderOf(o.Unsubstituted())
		subject, name := written.Kind+" "+written.Name, nameField.In(o.Node)
		switch {
		case !o.IsApplied():
		case (o.Name == "" || c.isLeftEmpty(o)) && !mayBeOverridden(o, written.Name):
			drop(o.Locate(nameField).Place, subject, "its name is empty once the variables are filled in", "give the variable a value")
		case o.APIVersion == "" && !mayBeOverridden(o, written.APIVersion):
			drop(o.Locate(yamldoc.Keys("apiVersion")).Place, subject, "its apiVersion is empty once the variables are filled in", "give the variable a value")
		case isNumberOrBool(name) && o.Name == written.Name:
			drop(o.Locate(nameField).Place, subject, "its name is not a string", "put the name in quotes")
		}
	}
	for _, o := range owner.Discarded {
		if yamldoc.Field(o.Node, "spec") != nil {
			drop(o.Locate(yamldoc.Keys("apiVersion")).Place, o.String(), "it has kustomize's apiVersion and not Flux's",
				"write apiVersion: "+flux.KustomizeGroup+"/v1")
		}
	}
}

func isNumberOrBool(n *yaml.Node) bool {
	return n != nil && (n.ShortTag() == "!!int" || n.ShortTag() == "!!float" || n.ShortTag() == "!!bool")
}

// isLeftEmpty reports whether an object's name is only undefined variables, under a Flux that makes nothing of those.
func (c *checker) isLeftEmpty(o *cluster.Object) bool {
	return len(o.Substitution.Undefined) > 0 && o.IsSubstituted() && config.FluxBefore(c.config.Flux.Version, strictSince) &&
		expressionRE.ReplaceAllString(o.Name, "") == "" && o.Name != ""
}

// mayBeOverridden reports whether an object that only the cluster has may set a variable that text uses.
func mayBeOverridden(o *cluster.Object, text string) bool {
	if len(o.Owner.Variables.Unseen) == 0 {
		return false
	}
	for _, name := range flux.VariablesIn(text) {
		if _, isFixed := o.Owner.Spec.PostBuild.Substitute[name]; !isFixed {
			return true
		}
	}
	return false
}

// checkRepeatedNames reports two objects that substitution gives one name. kustomize has refused those that had one before.
func (c *checker) checkRepeatedNames(owner *cluster.Owner) {
	if !owner.Variables.Active {
		return
	}
	seen := map[kube.Header]*cluster.Object{}
	for _, o := range owner.Objects {
		written, id := kube.HeaderOf(o.Unsubstituted()), o.Header
		if mayBeOverridden(o, written.Namespace+written.Name) || strings.Contains(id.Namespace+id.Name, "${") {
			continue
		}
		id.Namespace = cmp.Or(id.Namespace, "default")
		first := seen[id]
		if first == nil {
			seen[id] = o
			continue
		}
		// The edit is to the one that has a variable.
		if written == o.Header {
			first, o = o, first
		}
		c.fail(report.Errorf(report.RuleSubstitution, o.Locate(nameField).Place,
			"once the variables are filled in, %s has two objects of kind %s with the name %q", owner, o.Kind, o.Name).
			Fix("give them different names; the other is at %s", first.Place()))
	}
}
