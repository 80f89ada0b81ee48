package live

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// unusedGoals reports the goals that no source reads, and the sources that nothing applies.
func (w *walk) unusedGoals() (findings []report.Finding) {
	var absent, idle, passedOver []string
	var explained []report.Finding
	anyRead := false
	for _, g := range w.goals {
		switch nodes := w.below[g]; {
		case g.Role == Above || g.Role == Below:
		case len(nodes) == 0 && g.Role == Named:
			findings = append(findings, w.noReader(g))
		case len(nodes) == 0:
			absent, explained = append(absent, g.Name), append(explained, w.noReader(g))
		default:
			anyRead = true
			if len(g.Versions) > 0 && w.targets[nodes[0].ref].goal != g {
				passedOver = append(passedOver, g.Name)
			}
			if !slices.ContainsFunc(nodes, func(n *node) bool { return n.ref.Kind != flux.KindOCIRepository }) {
				idle = append(idle, nodes[0].ref.String())
			}
		}
	}
	switch {
	case len(absent) > 0 && !anyRead:
		findings = append(findings, explained[:min(len(explained), mostNamed)]...)
	case len(absent) > 0:
		findings = append(findings, report.Warningf(report.RuleRollout, report.Place{},
			"no OCIRepository in sight selects %s", report.FirstOf(absent, mostNamed)).
			Fix("name the artifacts that this cluster reads"))
	}
	if len(passedOver) > 0 {
		findings = append(findings, report.Warningf(report.RuleRollout, report.Place{},
			"a root pins another version than the tag holds, and that one was waited for: %s", report.FirstOf(passedOver, mostNamed)).
			Fix("push or promote the root to bring the tag's version to the cluster"))
	}
	if len(idle) > 0 {
		findings = append(findings, report.Warningf(report.RuleRollout, report.Place{},
			"no Kustomization or HelmRelease in sight reads %s", report.FirstOf(idle, mostNamed)))
	}
	return findings
}

// noReader says why no source selects a goal.
func (w *walk) noReader(g *Goal) report.Finding {
	address := g.Repositories[len(g.Repositories)-1].URL()
	var others, wanted, read []string
	remedy := "name the tag that the cluster follows with --tag, or pass the report of the push with --from"
	for _, o := range w.readers[g] {
		others = append(others, o.ref().String()+" "+selector(o.Spec.OCIRepository))
		if o.Spec.Ref.Digest != "" {
			remedy = "push or promote the artifact that pins it, and wait for that one"
		}
	}
	for _, v := range g.Versions {
		wanted = append(wanted, strings.TrimPrefix(v.Tag+"@"+v.Digest, "@"))
	}
	for c, sight := range w.collections {
		if c.kind == flux.KindOCIRepository && sight == seen {
			read = append(read, cmp.Or(c.namespace, "any namespace"))
		}
	}
	slices.Sort(read)
	err := report.Errorf(report.RuleRollout, report.Place{}, "no OCIRepository in %s reads %s", report.FirstOf(read, mostNamed), address).
		Fix("check --context and --namespace; `fluxpack render sync` prints the objects to apply, and flux.url names a mirror")
	if len(others) > 0 {
		err = report.Errorf(report.RuleRollout, report.Place{}, "no OCIRepository selects %s of %s: %s",
			cmp.Or(report.FirstOf(wanted, mostNamed), "a published tag"), address, report.FirstOf(others, mostNamed)).Fix("%s", remedy)
	}
	err.Artifact = g.Name
	return err.Finding
}
