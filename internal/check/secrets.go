package check

import (
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// guardOf returns the guard of an artifact's files. keys may be nil.
func guardOf(a *cluster.Artifact, keys *sops.Keys) *sops.Guard {
	return sops.NewGuard(a.Content.Files, a.Content.Parser, sops.Options{
		Recipients: a.Config.SOPS.Recipients, Keys: keys,
		IsPlainKey: a.Config.Check.IsPlainKey, PrivateKeyFails: a.Config.Defaults.PrivateKeyFails,
	})
}

// checkSecrets judges an owner's Secrets as they are built. That finds the values that no single file shows to be a Secret's.
func (c *checker) checkSecrets(owner *cluster.Owner) {
	for _, o := range owner.Objects {
		if !o.Is("", "Secret") {
			continue
		}
		for _, field := range c.guard.Readable(o.Unsubstituted()) {
			if at := o.Locate(field).Place; !c.guard.HasReadable(at) {
				c.fail(report.Errorf(report.RulePlainSecret, at, "the build puts plain text into %s of a Secret", sops.FieldName(field)).
					Fix("move the value to an encrypted Secret or a ${variable}; if it is no secret, list its key under check.plainKeys"))
			}
		}
		c.checkPasswordVariables(o)
	}
}

// checkPasswordVariables only warns, since names are all that tells a password from a host name.
func (c *checker) checkPasswordVariables(secret *cluster.Object) {
	values := secret.Owner.Variables.Values
	for _, field := range sops.ValueFields {
		for _, e := range yamldoc.Entries(yamldoc.Field(secret.Unsubstituted(), field)) {
			readable := c.guard.ReadableVariables(e.Key.Value, e.Value.Value, values)
			if len(readable) == 0 {
				continue
			}
			for _, use := range secret.Uses(yamldoc.Keys(field, e.Key.Value)) {
				if slices.Contains(readable, use.Name) && !isStandIn(secret.Owner, values[use.Name], use.SetAt) {
					c.add(report.Warningf(report.RulePlainSecret, use.SetAt, "${%s} is a password in a Secret, and its value is readable here", use.Name).
						Fix("move the variable to an encrypted Secret, and name that under postBuild.substituteFrom"))
				}
			}
		}
	}
}

// isStandIn reports whether a variable has its value from check.vars or check.given, of which nothing ships.
// A Kustomization above may have handed the value down.
func isStandIn(o *cluster.Owner, value string, setAt report.Place) bool {
	isItsFile := func(f *compose.GivenFile) bool { return f.Place.Source == setAt.Source && f.Place.File == setAt.File }
	for ; o != nil; o = o.Parent {
		standIns := slices.Collect(maps.Values(o.Artifact.Config.Check.Vars))
		if slices.Contains(standIns, value) || slices.ContainsFunc(o.Artifact.Content.Given, isItsFile) {
			return true
		}
	}
	return false
}
