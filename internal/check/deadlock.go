package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkDeadlocks reports one cycle of each knot of owners and releases that wait for each other.
func (f *fleetChecker) checkDeadlocks(g *order) {
	stuck := map[step]bool{}
	for _, isLasting := range []bool{true, false} {
		counts := func(n need) bool { return n.isLasting || !isLasting }
		for _, knot := range g.knots(counts) {
			if slices.ContainsFunc(knot, func(s step) bool { return stuck[s] }) {
				continue
			}
			if cycle := g.cycleIn(knot, counts); cycle != nil {
				f.reportDeadlock(cycle, isLasting)
				for _, s := range knot {
					stuck[s] = true
				}
			}
		}
	}
}

// cycleIn returns a cycle of a knot, or nil if it has none. It starts with the reference that is likeliest to be at fault.
func (g *order) cycleIn(knot []step, counts func(need) bool) []need {
	members := map[step]bool{}
	for _, s := range knot {
		members[s] = true
	}
	isInside := func(n need) bool { return members[n.to] && counts(n) }
	var first *need
	for _, s := range knot {
		for _, n := range g.needs[s] {
			if isInside(n) && n.because != nil && (first == nil || n.blame() > first.blame()) {
				first = &n
			}
		}
	}
	if first == nil {
		return nil
	}
	return g.cycle(*first, isInside)
}

// blame ranks a need for an object above a dependsOn, and that above a health check.
func (n need) blame() int {
	switch n.because.role {
	case roleHealthCheck, roleWait:
		return 0
	case roleDependency:
		return 1
	default:
		return 2
	}
}

// maxClauses bounds how much of a cycle is spelt out.
const maxClauses = 8

func (f *fleetChecker) reportDeadlock(cycle []need, isLasting bool) {
	var clauses []string
	for _, n := range cycle {
		if verb := n.verb(); verb != "" {
			clauses = append(clauses, verb+" "+n.to.String())
		}
	}
	if last := len(clauses) - 1; last > maxClauses {
		clauses = append(clauses[:maxClauses-1], fmt.Sprintf("leads through %d more to one", last-maxClauses), clauses[last])
	}
	first := cycle[0].because
	chain := cycle[0].from.String() + " " + strings.Join(clauses, ", which ") + first.site.where()
	finding := report.Warningf(report.RuleDeadlock, first.place(), "%s, so a new cluster never gets past it", chain).
		Fix("apply what is needed from a Kustomization that comes first")
	if isLasting {
		isCertain := !slices.ContainsFunc(cycle, func(n need) bool { return n.from.isAtRest() || n.because != nil && n.because.isUnknown() })
		finding = report.Findingf(isCertain, report.RuleDeadlock, first.place(), "%s, so it never becomes Ready", chain).
			Fix("remove one of these dependencies")
		if slices.ContainsFunc(cycle, func(n need) bool { return n.because != nil && n.because.role == roleWait }) {
			finding.Remedy += ", or wait: true, which waits for every object that is applied"
		}
	}
	f.record(first.artifact(), "", finding)
}

// isAtRest reports whether Flux does not act on the step's object as it is written.
func (s step) isAtRest() bool {
	if s.release != nil && yamldoc.Scalar(s.release.Node, "spec", "suspend") == "true" {
		return true
	}
	return s.owner.Spec.Suspend || s.owner.Object != nil && !s.owner.Object.IsApplied()
}

// verb words a need. It is "" for one between the phases of an owner.
func (n need) verb() string {
	switch {
	case n.because == nil && n.isLasting:
		return ""
	case n.because == nil:
		return "is applied by"
	case n.because.role == roleDependency:
		return "depends on"
	case n.isLasting:
		return "waits for"
	}
	return "needs " + describe(n.because.to) + " from"
}
