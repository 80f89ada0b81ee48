package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkKinds reports the objects whose kind is not served, and lists once the kinds of which nothing is known.
func (f *fleetChecker) checkKinds(all []*sent) {
	var unchecked []*sent
	for _, s := range all {
		switch {
		case s.kind.Served:
		case s.kind.Known:
			f.reportUnserved(s)
		case flux.IsResourceSet(s.Header): // It has a warning of its own.
		case !f.reportUndefined(s) && !skips(s.Owner.Artifact.Config, report.RuleUnchecked):
			unchecked = append(unchecked, s)
		}
	}
	if len(unchecked) == 0 {
		return
	}
	var kinds []string
	for _, s := range unchecked {
		kinds = append(kinds, s.Kind+"."+s.Group())
	}
	slices.Sort(kinds)
	first := unchecked[0]
	f.record(first.Owner.Artifact, "", report.Warningf(report.RuleUnchecked, first.Place(),
		"no CRD is in sight for these kinds, so their objects were not validated: %s", strings.Join(slices.Compact(kinds), ", ")).
		Fix("save the output of `kubectl get crd -o yaml`, and list that file under check.given"))
}

// skips reports whether an artifact switches a rule off for all its files.
func skips(a config.Artifact, rule report.Rule) bool {
	return slices.ContainsFunc(a.Check.Skip, func(s config.Skip) bool { return s.Covers(report.Finding{Rule: rule}) })
}

var betaRE = regexp.MustCompile(`/v[12]beta[12]$`)

func (f *fleetChecker) reportUnserved(s *sent) {
	finding := report.Findingf(true, report.RuleUnknownKind, s.Locate(yamldoc.Keys("apiVersion")).Place, "%s of %s %s", s.Kind, s.APIVersion, s.kind.Problem).
		Fix("%s", s.kind.Remedy)
	// Flux served its beta versions for longer than the oldest CRDs that are held can show.
	servedEarlier := slices.ContainsFunc(s.api.Earlier, func(earlier apiserver.Server) bool {
		return betaRE.MatchString(s.APIVersion) || earlier.Lookup(s.APIVersion, s.Kind).Served
	})
	switch {
	case s.kind.OffByDefault:
		finding.Severity = report.SeverityWarning
	case s.kind.DependsOnVersion:
		finding = s.byKubernetes(finding)
	case s.api.IsStandIn && betaRE.MatchString(s.APIVersion) && s.Rendered == nil:
		// The cluster's own release may well serve it, and only the cluster knows, so one object stands for all.
		once := cause{rule: finding.Rule, detail: s.APIVersion + " " + s.Kind}
		if f.reported[once] || isSkipped(s.Owner.Artifact, finding.Rule, func() report.Place { return finding.Place }) {
			return
		}
		f.reported[once], finding = true, s.byFlux(finding)
		finding.Message += "; no other file with that version is listed"
	case servedEarlier || s.api.IsStandIn:
		finding = s.byFlux(finding)
	}
	f.addAbout(s.Object, "", unlessInDoubt(s.Owner, finding))
}

// reportUndefined reports a custom kind with no CRD, where there is reason to think that the cluster has none either.
func (f *fleetChecker) reportUndefined(s *sent) (reported bool) {
	known := s.cluster.KindsIn(s.Group())
	near := report.Nearest(s.Kind, known)
	isFlux := flux.IsFlux(s.Header) && len(known) > 0
	// A ResourceSet may bring any CRD.
	isComplete := !f.Partial && len(f.resourceSets) == 0 && (s.cluster.Artifact.Config.Check.Complete || s.Owner.Artifact.Config.Check.Complete)
	group := s.meantGroup()
	if !isFlux && !isComplete && near == "" && group == "" {
		return false
	}
	finding := report.Findingf(isFlux && !s.api.IsStandIn || isComplete, report.RuleUnknownKind, s.Locate(yamldoc.Keys("kind")).Place,
		"%s: no CRD defines that kind in %s", s, s.Group()).
		Fix("add its CRD to an artifact, or to check.given")
	switch {
	case near != "":
		finding.Remedy = fmt.Sprintf("did you mean %s?", near)
	case isFlux:
		finding.Remedy = "that group has " + strings.Join(known, ", ")
	case group != "":
		finding.Place, finding.Remedy = s.Locate(yamldoc.Keys("apiVersion")).Place, fmt.Sprintf("did you mean the group %s?", group)
	}
	f.addAbout(s.Object, "", finding)
	return true
}

// meantGroup returns a group of Kubernetes or Flux that has the object's kind, and that its own may be a misspelling of, or "".
func (s *sent) meantGroup() string {
	groups := slices.DeleteFunc([]string{flux.KustomizeGroup, flux.SourceGroup, flux.HelmGroup}, func(group string) bool {
		return !slices.Contains(s.cluster.KindsIn(group), s.Kind)
	})
	if group, _, hasGroup := strings.Cut(s.api.Servers[0].Preferred(s.Kind), "/"); hasGroup {
		groups = append(groups, group)
	}
	return report.Nearest(s.Group(), groups)
}
