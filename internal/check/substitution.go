package check

import (
	"errors"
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
	var unknown []string
	var firstUse report.Place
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
				continue
			}
			if len(unknown) == 0 {
				firstUse = o.Search(using(name))
			}
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		slices.Sort(unknown)
		c.add(report.Warningf(report.RuleUnchecked, firstUse, "%s uses %s, which only %s in the cluster can supply",
			owner, "${"+strings.Join(slices.Compact(unknown), "}, ${")+"}", strings.Join(vars.Unseen, " or ")).
			Fix("give each a stand-in value under check.vars"))
	}
}

func using(variable string) func(line string) bool {
	return func(line string) bool { return slices.Contains(flux.VariablesIn(line), variable) }
}

func (c *checker) checkFilled(o *cluster.Object) {
	switch err := o.Substitution.Err; {
	case errors.Is(err, flux.ErrSyntax):
		c.fail(report.Errorf(report.RuleSubstitution, o.Search(flux.HasBadExpression), "%s %w", o, err).Fix(escapeRemedy))
	case err != nil:
		c.fail(report.Errorf(report.RuleSubstitution, o.Search(containing("${")), "%s %w", o, err).
			Fix("look for a value with ': ' or a leading symbol, and put quotes inside that value"))
	}
}

func (c *checker) failUndefined(o *cluster.Object, name string) {
	f := report.Errorf(report.RuleSubstitution, o.Search(using(name)), "%s uses ${%s}, which %s does not define", o, name, o.Owner).
		Fix("define it under postBuild.substitute, or give a default: ${%s:=value}; %s", name, escapeRemedy).Finding
	if near := report.Nearest(name, slices.Sorted(maps.Keys(o.Owner.Variables.Values))); near != "" {
		f.Remedy = "did you mean ${" + near + "}?"
	}
	if version := c.config.Flux.Version; config.FluxBefore(version, strictSince) {
		f.Severity, f.Message = report.SeverityWarning, f.Message+", so Flux "+version+" leaves it empty"
	}
	c.add(f)
}

func (c *checker) failRetyped(o *cluster.Object, r flux.Retyped) {
	name := r.Variables[0]
	c.fail(report.Errorf(report.RuleSubstitution, o.Locate(r.Path).Search(using(name)),
		"${%s} turns %s of %s into %s, where the API server needs a string", name, r.Field, o, r.Into).
		Fix(`Flux drops the quotes around a variable, so put them in: define quote: '"' and write ${quote}${%s}${quote}`, name))
}
