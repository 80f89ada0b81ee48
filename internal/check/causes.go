package check

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ownerFinding is a finding, and the first owner that met its cause.
type ownerFinding struct {
	report.Finding
	owner *cluster.Owner
}

// judgeOwners runs the rules that need nothing but one owner. A fault in a file that many owners read is reported once.
func (c *checker) judgeOwners() []ownerFinding {
	var causes groups[cause, ownerFinding]
	for _, o := range c.owners {
		from := len(c.findings)
		c.checkOwner(o)
		for _, f := range c.findings[from:] {
			causes.add(causeOf(o, f), ownerFinding{f, o})
		}
		c.findings = c.findings[:from]
	}
	var found []ownerFinding
	for _, same := range causes.lists {
		first := same[0]
		var others []string
		for _, f := range same {
			switch {
			case f.owner == first.owner:
				found = append(found, f) // One line may have several faults.
			case f.Message != first.Message:
				others = append(others, f.owner.String())
			}
		}
		found[len(found)-1].Message += likewise(distinct(others, func(name string) string { return name }))
	}
	return append(found, c.checkUnknownVariables()...)
}

// causeOf leaves out the message, which names the owner, and the object by the name that this owner gives it.
func causeOf(o *cluster.Owner, f report.Finding) cause {
	c := cause{rule: f.Rule, at: f.Place, detail: string(f.Severity) + f.Remedy}
	switch {
	case f.Place != o.Place():
	case f.Rule == report.RuleUnchecked:
		c.at = report.Place{} // One setting has all of them checked.
	default:
		c.detail += f.Message // One line of the config may name many paths, each with a fault of its own.
	}
	return c
}

// isSkipped reports whether an artifact's config skips a rule at a place. A finding that stands for several must not be
// placed at one that is skipped, or the others would be lost with it.
func isSkipped(a *cluster.Artifact, rule report.Rule, place func() report.Place) bool {
	return slices.ContainsFunc(a.Config.Check.Skip, func(s config.Skip) bool {
		return s.Rule == rule && s.Covers(report.Finding{Rule: rule, Place: place()})
	})
}

// groups collects values by key, and keeps the keys in the order in which they came. The zero value is ready for use.
type groups[K comparable, V any] struct {
	keys  []K
	lists [][]V
	index map[K]int
}

func (g *groups[K, V]) add(key K, value V) {
	if g.index == nil {
		g.index = map[K]int{}
	}
	i, known := g.index[key]
	if !known {
		i = len(g.keys)
		g.index[key], g.keys, g.lists = i, append(g.keys, key), append(g.lists, nil)
	}
	g.lists[i] = append(g.lists[i], value)
}

func (g *groups[K, V]) get(key K) []V {
	if i, known := g.index[key]; known {
		return g.lists[i]
	}
	return nil
}

// distinct returns the names of some values, each once, in their order.
func distinct[V any](values []V, name func(V) string) []string {
	var names groups[string, V]
	for _, v := range values {
		names.add(name(v), v)
	}
	return names.keys
}

// likewise ends a message with the others that it holds for.
func likewise(others []string) string {
	if len(others) == 0 {
		return ""
	}
	return "; likewise for " + report.Some(others)
}
