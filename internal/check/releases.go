package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkReleases reports the releases that would fail, and lists once those of which not all could be known.
func (f *fleetChecker) checkReleases() {
	var unseen, doubtful []*cluster.Owner
	for _, o := range f.fleet.Owners {
		switch r := o.Release; {
		case r == nil, o.State == cluster.InvalidSpec:
		case o.State == cluster.UnknownChart:
			unseen = append(unseen, o)
		case r.Err != nil:
			f.reportChart(o)
		case !f.reportRender(o) && (len(r.Doubts) > 0 || r.Result.SchemaIsPartial):
			doubtful = append(doubtful, o)
		}
	}
	if unseen = f.unlessSkipped(unseen); len(unseen) > 0 {
		first := unseen[0]
		remedy := cmp.Or(report.Findings(first.Release.Err)[0].Remedy,
			variablesRemedy(first.Parent, "check.vars can stand in for the cluster's variables"))
		if errors.Is(first.Release.Err, cluster.ErrNoSource) {
			remedy = "add the source to an artifact, or to check.given"
		}
		f.addAboutOwner(first, "unseen", report.Warningf(report.RuleUnchecked, first.Place(), "%s was not rendered: %v%s",
			first, first.Release.Err, othersThan(unseen)).Fix("%s", remedy))
	}
	if doubtful = f.unlessSkipped(doubtful); len(doubtful) > 0 {
		first := doubtful[0]
		lacks, remedy := first.Release.Doubts, "check.vars and check.given can stand in for what the cluster has"
		if len(lacks) == 0 {
			lacks = []string{"the parts of its chart's schema that are on the web"}
			remedy = "Flux fetches those and may refuse the values; to accept that, skip unchecked for these files"
		}
		f.addAboutOwner(first, "doubtful", report.Warningf(report.RuleUnchecked, first.Place(), "%s was rendered without %s%s",
			first, report.Some(lacks), othersThan(doubtful)).Fix("%s", remedy))
	}
}

func (f *fleetChecker) unlessSkipped(owners []*cluster.Owner) []*cluster.Owner {
	return slices.DeleteFunc(owners, func(o *cluster.Owner) bool { return isSkipped(o.Artifact, report.RuleUnchecked, o.Place) })
}

func othersThan(owners []*cluster.Owner) string {
	return likewise(distinct(owners, (*cluster.Owner).String)[1:])
}

// reportChart reports a chart that does not exist, or cannot be loaded.
func (f *fleetChecker) reportChart(o *cluster.Owner) {
	problem, field := report.Findings(o.Release.Err)[0], yamldoc.Keys("chart", "spec", "version")
	if o.Release.Spec.ChartRef.Name != "" {
		field = yamldoc.Keys("chartRef")
	}
	f.addAboutOwner(o, problem.Message, report.Findingf(true, report.RuleHelm, o.Locate(field).Place, "%s: %s", o, problem.Message).
		Fix("%s", cmp.Or(problem.Remedy, "correct the chart's name, its version or its source")))
}

// reportRender reports why a release does not render, and whether there is such a reason.
func (f *fleetChecker) reportRender(o *cluster.Owner) (reported bool) {
	r := o.Release
	for _, fault := range r.Result.Faults {
		at, isWritten := o.LocateValue(fault.Value)
		if len(fault.Field) > 0 {
			at = o.Locate(fault.Field).Place
		}
		message := fmt.Sprintf("%s, with chart %s %s: %s", o, r.Chart.Name, r.Chart.Version, fault.Problem)
		if fault.Template != "" {
			message += " (" + fault.Template + ")"
		}
		finding := report.Findingf(true, report.RuleHelm, at, "%s", message).Fix("%s", cmp.Or(fault.Remedy, "compare the values with the chart's values.yaml"))
		if !isWritten && !fault.IsLimit {
			finding = unlessInDoubt(o, finding)
		}
		f.addAboutOwner(o, fault.Problem, finding)
	}
	return len(r.Result.Faults) > 0
}

// unlessInDoubt makes a warning of a finding about a release that was rendered without all that the cluster has.
func unlessInDoubt(o *cluster.Owner, f report.Finding) report.Finding {
	if o.Release != nil && len(o.Release.Doubts) > 0 {
		f = doubt(f, "but it was rendered without "+report.Some(o.Release.Doubts))
		f.Rule = report.RuleUnchecked
	}
	return f
}

// weighRendered judges a finding about a field of an object that a chart yields. It reports false for a blemish of the
// chart's own, which the user cannot mend and the cluster accepts.
func weighRendered(o *cluster.Object, fault apiserver.Fault, f report.Finding) (report.Finding, bool) {
	isUsers := o.ValueBehind(fault.Path) != nil
	if !isUsers {
		f = unlessInDoubt(o.Owner, f)
	}
	return f, isUsers || fault.Cause == apiserver.Invalid
}
