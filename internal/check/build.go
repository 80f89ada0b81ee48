package check

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/diagnose"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// buildKey is equal for builds with the same result.
type buildKey struct{ dir, spec string }

// text is equal for equal specs.
func text[S spec | flux.BuildSpec](s S) string {
	data, _ := yaml.Marshal(s) // it was decoded from YAML
	return string(data)
}

// build reads u's files first, which finds every faulty one, and runs kustomize,
// which stops at the first, only when they are sound.
func (c *checker) build(u *unit) {
	u.static = c.static.Path(u.dir, diagnose.Options{
		Components: u.spec.Components, IgnoreMissingComponents: u.spec.IgnoreMissingComponents, At: u.at,
	})
	u.findings = slices.Clone(u.static.Findings)
	c.warnUndecrypted(u)
	if report.HasErrors(u.findings) {
		return
	}
	objects, err := c.builds.Get(buildKey{u.dir, text(u.spec.BuildSpec)}, func() ([]builder.Object, error) {
		return builder.Build(c.files, u.dir, u.spec.BuildSpec, c.limits)
	})
	switch {
	case errors.Is(err, builder.ErrRemote):
		u.warn(report.Warningf(report.RuleUnchecked, u.at, "%s was not built, because it has a remote reference", u).Fix("set vendor: true on the artifact"))
	case errors.Is(err, builder.ErrEncrypted):
		u.warn(report.Warningf(report.RuleUnchecked, u.at, "%s was not built, because a patch says what it does only in ciphertext", u).
			Fix("encrypt only the secret values of the patch"))
	case err != nil:
		c.explain(u, err)
	case len(objects) == 0 && !c.artifact.Check.AllowEmpty && c.isGate(u):
		u.built = true
		u.warn(report.Warningf(report.RuleEmpty, u.at, "%s builds no object, and only waits for its health checks", u).
			Fix("set check.allowEmpty if that is meant"))
	case len(objects) == 0 && !c.artifact.Check.AllowEmpty:
		u.built = true
		u.fail(report.Errorf(report.RuleEmpty, u.at, "%s builds no object, so Flux would prune all that it applied from there", u).
			Fix("add the manifests, or set check.allowEmpty if that is meant"))
	default:
		u.built, u.objects = true, objects
	}
}

// isGate recognises a Kustomization that exists for others to depend on: it has
// health checks, and its directory holds a kustomization and nothing else.
func (c *checker) isGate(u *unit) bool {
	return len(u.spec.HealthChecks) > 0 && hasKustomization(c.files, u.dir) && len(slices.Collect(c.files.Below(u.dir))) == 1
}

func (c *checker) explain(u *unit, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, member := range joined.Unwrap() {
			c.explain(u, member)
		}
		return
	}
	e, ok := errors.AsType[*builder.Error](err)
	switch {
	case !ok:
		u.fail(report.Errorf(report.RuleBuild, u.at, "%s does not build: %w", u, err))
	case e.Limit != nil && e.File != "":
		u.fail(report.Errorf(report.RuleLimit, c.static.Place(e.File, e.Line), "%w", e.Limit))
	case e.Limit != nil:
		u.fail(report.Errorf(report.RuleLimit, u.at, "%s: %w", u, e.Limit))
	case e.File == "":
		u.fail(report.Errorf(report.RuleBuild, u.at, "%s: %s", u, e.Message).Fix("%s", e.Remedy))
	default:
		u.fail(report.Errorf(report.RuleBuild, c.static.Place(e.File, e.Line), "%s", e.Message).Fix("%s", e.Remedy))
	}
}

// warnUndecrypted is no error: a patch or a setting of the controller that is
// not in the artifact may switch decryption on.
func (c *checker) warnUndecrypted(u *unit) {
	if u.spec.Decryption != nil {
		return
	}
	for _, name := range u.static.Read {
		if f, ok := c.files.File(name); ok && sops.IsEncrypted(yamldoc.NewParser(c.limits), f.Data) {
			u.warn(report.Warningf(report.RuleSOPSDecryption, u.at, "Kustomization %s has no spec.decryption, but %s is encrypted", u.id(), f.Origin).
				Fix("add decryption: {provider: sops, secretRef: {name: sops-age}} to its spec"))
			return
		}
	}
}

func hasKustomization(files *tree.Tree, dir string) bool {
	return len(kustomize.KustomizationsIn(files, dir)) > 0
}
