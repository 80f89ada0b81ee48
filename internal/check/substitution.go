package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// strictSince is the minor version from which Flux refuses an undefined variable.
const strictSince = 9

const escapeRemedy = "if it is meant for the application, write $${ in place of ${, or annotate the object with " +
	flux.SubstituteOptOut + ": disabled"

// checkSubstitution reports what went wrong when an owner's variables were filled in.
func (c *checker) checkSubstitution(owner *cluster.Owner) {
	vars := owner.Variables
	if len(owner.Objects) == 0 || !vars.Active {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(vars.Values)) {
		if !flux.IsVariableName(name) {
			c.fail(report.Errorf(report.RuleSubstitution, owner.Place(), "%s has the variable %q, a name that Flux refuses", owner, name).
				Fix("use letters, digits and '_', and start with no digit"))
		}
	}
	isUnknown := func(name string) bool {
		_, known := vars.Values[name]
		return !known && len(vars.Unseen) > 0
	}
	for _, o := range owner.Objects {
		c.checkFilled(o)
		for _, r := range o.Substitution.Retyped {
			// A default that the cluster may override proves nothing.
			if !slices.ContainsFunc(r.Variables, isUnknown) {
				c.failRetyped(o, r)
			}
		}
		for _, name := range o.Substitution.Undefined {
			if !isUnknown(name) {
				c.failUndefined(o, name)
			}
		}
	}
}

// unknownVariables returns those that an owner uses and that only the cluster can supply, in the order of their use.
func unknownVariables(owner *cluster.Owner) []string {
	if len(owner.Variables.Unseen) == 0 {
		return nil
	}
	var names []string
	for _, o := range owner.Objects {
		names = append(names, o.Substitution.Undefined...)
	}
	return names
}

// checkUnknownVariables gives one warning for all the variables that only the cluster can supply.
func (c *checker) checkUnknownVariables() []ownerFinding {
	var users []*cluster.Owner
	var names, holders []string
	for _, o := range c.owners {
		if unknown := unknownVariables(o); len(unknown) > 0 {
			users, names, holders = append(users, o), append(names, unknown...), append(holders, o.Variables.Unseen...)
		}
	}
	if len(users) == 0 {
		return nil
	}
	first, subject := users[0], " uses"
	if more := len(distinct(users, (*cluster.Owner).String)) - 1; more > 0 {
		subject = fmt.Sprintf(" and %d more use", more)
	}
	object := first.Objects[slices.IndexFunc(first.Objects, func(o *cluster.Object) bool { return len(o.Substitution.Undefined) > 0 })]
	at := object.Search(using(names[0]))
	slices.Sort(names)
	finding := report.Warningf(report.RuleUnchecked, at, "%s%s ${%s}, which only %s in the cluster can supply", first, subject,
		strings.Join(slices.Compact(names), "}, ${"), strings.Join(distinct(holders, func(name string) string { return name }), " or "))
	return []ownerFinding{{finding.Fix("give each a stand-in value under check.vars"), first}}
}

// variablesRemedy is the advice for a variable that is left in one of an owner's objects. It is usual unless the owner
// reads no ConfigMap or Secret, since check.vars stands in only for those.
func variablesRemedy(o *cluster.Owner, usual string) string {
	if len(o.Spec.PostBuild.SubstituteFrom) > 0 || o.Root.IsPart {
		return usual
	}
	lacks, where := "postBuild", ""
	if o.Variables.Active {
		lacks = "postBuild.substituteFrom"
	}
	if o.Object == nil {
		where = " under flux.kustomization"
	}
	remedy := fmt.Sprintf("%s has no %s, so nothing fills in the variable: give it one%s", o.Title(), lacks, where)
	if len(o.Artifact.Config.Check.Vars) > 0 {
		remedy += "; check.vars only stands in for what postBuild.substituteFrom reads"
	}
	return remedy
}

func using(variable string) func(line string) bool {
	return func(line string) bool { return slices.Contains(flux.VariablesIn(line), variable) }
}

func (c *checker) checkFilled(o *cluster.Object) {
	err, vars := o.Substitution.Err, o.Owner.Variables
	if err == nil {
		return
	}
	matches, remedy := containing("${"), "look for a value with ': ' or a leading symbol, and put quotes inside that value"
	if errors.Is(err, flux.ErrSyntax) {
		matches, remedy = flux.HasBadExpression, escapeRemedy
	}
	f := report.Findingf(true, report.RuleSubstitution, o.Search(matches), "%s %v", o, err).Fix("%s", remedy)
	if vars.MayBeInactive {
		f = doubt(f, "which matters if the cluster has "+strings.Join(vars.Unseen, " or "))
	}
	c.add(f)
}

func (c *checker) failUndefined(o *cluster.Object, name string) {
	f := report.Errorf(report.RuleSubstitution, o.Search(using(name)), "%s uses ${%s}, which %s does not define", o, name, o.Owner).
		Fix("define it under postBuild.substitute, or give a default: ${%s:=value}; %s", name, escapeRemedy).Finding
	if near := report.Nearest(name, slices.Sorted(maps.Keys(o.Owner.Variables.Values))); near != "" {
		f.Remedy = "did you mean ${" + near + "}?"
	}
	if version := c.config.Flux.Version; config.FluxBefore(version, strictSince) {
		// It names no object, so that a line which many objects and clusters share is reported once.
		f.Severity = report.SeverityWarning
		f.Message = fmt.Sprintf("%s does not define ${%s}, so Flux %s leaves it empty", o.Owner.Title(), name, version)
	} else if version == "" && !c.config.Defaults.AssumeNewest && o.Owner.IsBehindGenerator() {
		f = doubt(f, "which fails from Flux 2.9 on")
	}
	c.add(f)
}

func (c *checker) failRetyped(o *cluster.Object, r flux.Retyped) {
	name := r.Variables[0]
	c.fail(report.Errorf(report.RuleSubstitution, o.Locate(r.Path).Search(using(name)),
		"${%s} turns %s of %s into %s, where the API server needs a string", name, r.Field, o, r.Into).
		Fix(`Flux drops the quotes around a variable, so put them in: define quote: '"' and write ${quote}${%s}${quote}`, name))
}
