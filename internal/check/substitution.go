package check

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/report"
)

// strictSince is the minor version from which Flux refuses an undefined variable.
const strictSince = 9

// substitute runs u's postBuild on its objects.
func (c *checker) substitute(u *unit, known configMaps) {
	vars, unseen := c.variables(u.request, known)
	if len(u.objects) == 0 || len(vars)+len(unseen) == 0 && u.spec.PostBuild.SubstituteStrategy != "Always" {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if !flux.IsVariableName(name) {
			u.fail(report.Errorf(report.RuleSubstitution, u.at, "%s has the variable %q, a name that Flux refuses", u, name).
				Fix("use letters, digits and '_', and start with no digit"))
		}
	}
	var unknown []string
	var firstUse report.Place
	u.objects = slices.Clone(u.objects) // the build's are shared
	for i, o := range u.objects {
		result, err := flux.Substitute(o.Node, vars)
		if err != nil {
			c.failSubstitution(u, o, err)
			continue
		}
		u.objects[i].Node, u.objects[i].Name, u.objects[i].Namespace = result.Node, result.Node.GetName(), result.Node.GetNamespace()
		for _, r := range result.Retyped {
			// A default that the cluster may override proves nothing.
			if len(unseen) == 0 || !slices.ContainsFunc(r.Variables, func(name string) bool { _, ok := vars[name]; return !ok }) {
				c.failRetyped(u, o, r)
			}
		}
		for _, name := range result.Undefined {
			if len(unseen) == 0 {
				c.failUndefined(u, o, name, vars)
				continue
			}
			if len(unknown) == 0 {
				firstUse = c.locate(o, u.static.Read, using(name))
			}
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		slices.Sort(unknown)
		u.warn(report.Warningf(report.RuleUnchecked, firstUse, "%s uses %s, which only %s in the cluster can supply",
			u, "${"+strings.Join(slices.Compact(unknown), "}, ${")+"}", strings.Join(unseen, " or ")).
			Fix("give each a stand-in value under check.vars"))
	}
}

func using(variable string) finder {
	return matching(regexp.MustCompile(`(^|[^$])\$\{#?` + regexp.QuoteMeta(variable) + `\b`).MatchString)
}

const escapeRemedy = "if it is meant for the application, write $${ in place of ${, or annotate the object with " + flux.SubstituteOptOut + ": disabled"

func (c *checker) failSubstitution(u *unit, o builder.Object, err error) {
	if errors.Is(err, flux.ErrSyntax) {
		u.fail(report.Errorf(report.RuleSubstitution, c.locate(o, u.static.Read, flux.BadLine), "%s %w", describe(o), err).Fix(escapeRemedy))
		return
	}
	u.fail(report.Errorf(report.RuleSubstitution, c.locate(o, u.static.Read, containing("${")), "%s %w", describe(o), err).
		Fix("look for a value with ': ' or a leading symbol, and put quotes inside that value"))
}

func (c *checker) failUndefined(u *unit, o builder.Object, name string, vars map[string]string) {
	f := report.Errorf(report.RuleSubstitution, c.locate(o, u.static.Read, using(name)), "%s uses ${%s}, which %s does not define", describe(o), name, u).
		Fix("define it under postBuild.substitute, or give a default: ${%s:=value}; %s", name, escapeRemedy).Finding
	if near := report.Nearest(name, slices.Sorted(maps.Keys(vars))); near != "" {
		f.Remedy = "did you mean ${" + near + "}?"
	}
	if config.FluxBefore(c.artifact.Flux.Version, strictSince) {
		f.Severity, f.Message = report.SeverityWarning, f.Message+", so Flux "+c.artifact.Flux.Version+" leaves it empty"
	}
	u.findings = append(u.findings, f)
}

func (c *checker) failRetyped(u *unit, o builder.Object, r flux.Retyped) {
	name := r.Variables[0]
	u.fail(report.Errorf(report.RuleSubstitution, c.locate(o, u.static.Read, using(name)), "${%s} turns %s of %s into %s, where the API server needs a string",
		name, r.Field, describe(o), r.Into).
		Fix(`Flux drops the quotes around a variable, so put them in: define quote: '"' and write ${quote}${%s}${quote}`, name))
}
