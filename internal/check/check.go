// Package check holds the rules over what a cluster would hold. It reads a cluster.Set, and does no I/O.
//
// What cannot be known outside the cluster is reported as unchecked. It is never an error: people switch off a check that cries wolf.
package check

import (
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checker is the state of one artifact's check.
type checker struct {
	set *cluster.Set
	// owners are those that read the artifact. Another artifact answers for its own.
	owners []*cluster.Owner
	config config.Artifact
	source builder.Source
	guard  *sops.Guard

	findings []report.Finding
}

// Run returns the findings about the artifact of a set. keys may be nil.
func Run(set *cluster.Set, keys *sops.Keys) []report.Finding {
	a := set.Artifact
	c := &checker{set: set, owners: set.Own(), config: a.Config, source: a.Source(), guard: guardOf(a, keys)}
	for _, f := range c.judgeOwners() {
		c.add(f.Finding)
	}
	c.checkUnapplied()
	c.checkReplaced()
	c.checkInstances()
	c.add(c.guard.Findings()...)
	return report.Tidy(c.findings)
}

// checkOwner runs the rules that need nothing but one owner.
func (c *checker) checkOwner(o *cluster.Owner) {
	from := len(c.findings)
	c.checkBuild(o)
	c.checkDecryption(o)
	c.checkSubstitution(o)
	c.checkRepeatedNames(o)
	c.checkDropped(o)
	c.add(generatorFaults(o)...)
	for i := from; i < len(c.findings); i++ {
		c.findings[i] = unlessSuspended(o, c.findings[i])
	}
	// A secret ships even while its owner is suspended.
	c.checkSecrets(o)
}

func (c *checker) add(findings ...report.Finding) { c.findings = append(c.findings, findings...) }

func (c *checker) fail(err *report.Error) { c.add(err.Finding) }

func containing(text string) func(line string) bool {
	return func(line string) bool { return strings.Contains(line, text) }
}
