package live

import (
	"fmt"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	// mostNamed bounds the names in one message, and mostTold the objects that get a line or a finding each.
	mostNamed, mostTold = 5, 20
	// longestMessage and longestLine bound Flux's text in a report, and in a line of progress.
	longestMessage, longestLine = 4000, 300

	grantRemedy = "grant list and watch on Flux's ocirepositories, kustomizations and helmreleases"
)

// Outcome is the last that was seen of the goals.
type Outcome struct {
	// Objects has those of each goal by its name, from the top down. A goal that the cluster does not read has none.
	Objects  map[string][]report.FluxObject
	Findings []report.Finding
	// Pending has warnings about what was still waited for, if the wait was cut short.
	Pending []report.Finding
}

// outcome describes a walk. finished says that it is the verdict.
func (w *walk) outcome(finished bool) Outcome {
	out := Outcome{Objects: map[string][]report.FluxObject{}}
	// An object is reported under the goal that is nearest above it, which has the fewest objects.
	goalOf := map[*node]*Goal{}
	for _, g := range w.goals {
		for _, n := range w.below[g] {
			if goalOf[n] == nil || len(w.below[g]) < len(w.below[goalOf[n]]) {
				goalOf[n] = g
			}
			entry := report.FluxObject{Object: n.ref.String(), Phase: n.phase, Message: transport.OneLine(n.message, longestMessage)}
			if n.object != nil {
				entry.Revision = n.object.revision()
			}
			out.Objects[g.Name] = append(out.Objects[g.Name], entry)
		}
	}
	names := map[report.Phase][]string{}
	for _, n := range w.sorted() {
		names[n.phase] = append(names[n.phase], n.ref.String())
		f := report.Warningf(report.RuleRollout, report.Place{}, "%s is %s: %s", n.ref, n.phase, transport.OneLine(n.message, longestMessage))
		if g := goalOf[n]; g != nil {
			f.Artifact = g.Name
		}
		switch {
		case n.phase == report.PhasePending && !finished && len(out.Pending) < mostTold:
			out.Pending = append(out.Pending, f)
		case n.phase == report.PhaseFailed && finished:
			f.Severity, f.Message = report.SeverityError, fmt.Sprintf("%s failed: %s", n.ref, transport.OneLine(n.message, longestMessage))
			out.Findings = append(out.Findings, f.Fix("push a correction, or go back with `fluxpack rollback`"))
		case n.phase == report.PhaseBlocked && finished:
			f.Severity = report.SeverityError
			out.Findings = append(out.Findings, f.Fix("%s", unblock(n)))
		}
	}
	if more := len(names[report.PhasePending]) - mostTold; more > 0 && !finished {
		out.Pending = append(out.Pending, report.Warningf(report.RuleRollout, report.Place{}, "%d more objects are pending", more).
			Fix("-o json lists them all"))
	}
	out.Findings = append(out.Findings, unfollowed(names)...)
	if finished && !report.HasErrors(out.Findings) {
		out.Findings = append(out.Findings, w.unusedGoals()...)
	}
	return out
}

func unblock(n *node) string {
	if !n.object.Spec.Suspend {
		return "wait for the later version"
	}
	kind := strings.ToLower(n.ref.Kind)
	if words, ok := map[string]string{
		flux.KindOCIRepository: "source oci", flux.KindGitRepository: "source git", flux.KindBucket: "source bucket",
		flux.KindHelmChart: "source chart",
	}[n.ref.Kind]; ok {
		kind = words
	}
	return fmt.Sprintf("run `flux resume %s %s -n %s`", kind, n.ref.Name, n.ref.Namespace)
}

// unfollowed has one finding for each reason why objects were not waited for.
func unfollowed(names map[report.Phase][]string) (findings []report.Finding) {
	if list := names[report.PhaseSuspended]; len(list) > 0 {
		findings = append(findings, report.Warningf(report.RuleRollout, report.Place{},
			"suspended, and so not waited for: %s", report.FirstOf(list, mostNamed)))
	}
	if list := names[report.PhaseSkipped]; len(list) > 0 {
		findings = append(findings, report.Warningf(report.RuleRollout, report.Place{},
			"outside --namespace, and so not waited for: %s", report.FirstOf(list, mostNamed)))
	}
	if list := names[report.PhaseDenied]; len(list) > 0 {
		findings = append(findings, report.Remotef("the cluster denies reading %s", report.FirstOf(list, mostNamed)).
			Fix("%s, or leave out other namespaces with --namespace", grantRemedy).Finding)
	}
	return findings
}
