package check

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkBuild reports why an owner has no objects.
func (c *checker) checkBuild(o *cluster.Owner) {
	for _, f := range o.BuildFindings() {
		if f.Rule == report.RuleMissingPath && o.Parent != nil && len(flux.VariablesIn(o.Dir)) > 0 {
			f.Remedy = variablesRemedy(o.Parent, f.Remedy)
		}
		c.add(f)
	}
	switch o.State {
	case cluster.NeedsNetwork:
		c.add(report.Warningf(report.RuleUnchecked, o.Place(), "%s was not built, because it has a remote reference", o).
			Fix("set vendor: true on the artifact"))
	case cluster.NeedsKey:
		c.add(report.Warningf(report.RuleUnchecked, o.Place(), "%s was not built, because a patch says what it does only in ciphertext", o).
			Fix("encrypt only the secret values of the patch"))
	case cluster.UnknownPath:
		if c.config.Cluster() != nil {
			return // The include has said so, once for all such paths.
		}
		c.add(report.Warningf(report.RuleUnchecked, o.Place(), "%s was not followed, because it depends on a variable whose value is not known", o).
			Fix("%s", variablesRemedy(o.Parent, "give the variable a value under check.vars")))
	case cluster.Built:
		c.checkEmpty(o)
		c.checkWhole(o)
	default: // The rules over whole clusters report an invalid spec and an unknown source.
	}
}

// checkWhole refuses a path of which a cluster include ships only the part that other paths need. The include cannot see
// a Kustomization that a chart or a vendored base makes, and Flux's scan would not miss the rest.
func (c *checker) checkWhole(o *cluster.Owner) {
	content := o.Artifact.Content
	if content.Supplier == nil || o.Generated != nil {
		return
	}
	for f := range content.Supplier.Supply(compose.Need{Dir: o.Dir, Components: o.Spec.Components}).Files.Files() {
		if _, ships := content.Files.File(f.Path); !ships {
			c.fail(report.Errorf(report.RuleMissingPath, o.Place(), "%s ships only in part: the artifact lacks %s", o, f.Path).
				Fix("the cluster include does not follow this Kustomization, so add {fromPath: %[1]s, toPath: %[1]s}", o.Dir))
			return
		}
	}
}

func (c *checker) checkEmpty(o *cluster.Owner) {
	switch {
	case len(o.Objects) > 0 || c.config.Check.AllowEmpty || o.Spec.ResourcesOnly:
	case o.IsPart:
		c.add(report.Warningf(report.RuleEmpty, o.Place(), "%s builds no object", o).
			Fix("add the manifests, or set check.allowEmpty if that is meant"))
	case !o.Spec.Prune:
		c.add(report.Warningf(report.RuleEmpty, o.Place(), "%s builds no object, so what it applied would stay with no owner", o).
			Fix("add the manifests, or set check.allowEmpty if that is meant"))
	case isGate(o):
		c.add(report.Warningf(report.RuleEmpty, o.Place(), "%s builds no object, and only waits for its health checks", o).
			Fix("set check.allowEmpty if that is meant"))
	default:
		fails := !o.IsBehindGenerator() || c.config.Defaults.WrongResultFails
		c.add(report.Findingf(fails, report.RuleEmpty, o.Place(), "%s builds no object, so Flux would prune all that it applied from there", o).
			Fix("add the manifests, or set check.allowEmpty if that is meant"))
	}
}

// isGate recognises a Kustomization that exists for others to depend on: it has health checks,
// and its directory holds a kustomization and nothing else.
func isGate(o *cluster.Owner) bool {
	files := o.Files().Files
	return len(o.Spec.HealthChecks) > 0 && len(kustomize.KustomizationsIn(files, o.Dir)) > 0 && len(slices.Collect(files.Below(o.Dir))) == 1
}

func (c *checker) hasKustomization(dir string) bool {
	return len(kustomize.KustomizationsIn(c.source.Files, dir)) > 0
}
