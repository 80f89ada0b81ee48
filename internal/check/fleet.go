package check

import (
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Options is what the rules over whole clusters know beside the objects.
type Options struct {
	// Keys may be nil.
	Keys *sops.Keys
	// Partial says that the config has artifacts that are not in the fleet, so what seems to be missing may be in one of those.
	Partial bool
	// Create, unless nil, gives the answer of server.Create, perhaps from memory. It is called concurrently, and never
	// for a Secret or for an object that was encrypted.
	Create func(o *cluster.Object, server apiserver.Server, request apiserver.Object) []apiserver.Fault
}

// fleetChecker is the state of one call of Fleet.
type fleetChecker struct {
	Options
	fleet *cluster.Fleet

	resourceSets []*cluster.Object

	findings []report.Finding
	reported map[cause]bool
	guards   map[*cluster.Artifact]*sops.Guard
	// gatesSeen has the feature gates that were looked for.
	gatesSeen map[gateIn]bool
}

// cause is equal for findings that one edit would mend.
type cause struct {
	artifact string
	rule     report.Rule
	at       report.Place
	detail   string
}

// clusterChecker is the state of one cluster's check.
type clusterChecker struct {
	*fleetChecker
	cluster *cluster.Cluster
}

// Fleet returns the findings that depend on a whole cluster, where Run has those that depend on one artifact.
// Each finding names the artifact to mend.
func Fleet(fleet *cluster.Fleet, opts Options) []report.Finding {
	f := &fleetChecker{
		Options: opts, fleet: fleet, resourceSets: resourceSetsOf(fleet.Owners),
		reported: map[cause]bool{}, guards: map[*cluster.Artifact]*sops.Guard{}, gatesSeen: map[gateIn]bool{},
	}
	for _, one := range fleet.Clusters {
		c := &clusterChecker{fleetChecker: f, cluster: one}
		c.checkAcrossArtifacts()
		c.checkFluxSpecs()
	}
	f.checkGeneratorsAcross()
	f.checkResourceSets()
	f.checkReleases()
	f.checkObjects()
	f.checkBetweenObjects()
	return report.Tidy(f.findings)
}

// checkAcrossArtifacts judges the owners that one artifact declares and that read another. Run sees each artifact only
// with the specs that it has itself.
func (c *clusterChecker) checkAcrossArtifacts() {
	var readers groups[*cluster.Artifact, *cluster.Owner]
	for _, o := range c.cluster.Owners {
		if o.Release == nil && o.Artifact != nil && o.Artifact != c.cluster.Artifact {
			readers.add(o.Artifact, o)
		}
	}
	for i, a := range readers.keys {
		if c.guards[a] == nil {
			c.guards[a] = guardOf(a, c.Keys)
		}
		own := &checker{owners: readers.lists[i], config: a.Config, source: a.Source(), guard: c.guards[a]}
		for _, f := range own.judgeOwners() {
			if f.Place == f.owner.Place() {
				c.record(f.owner.Declarer(), f.Message, f.Finding)
			} else {
				c.record(a, f.Message, f.Finding)
			}
		}
	}
}

// addAbout records a finding about an object. Many paths may build an object from one line, and under several names.
// So of the findings with one rule, place and detail only the first is kept: detail must not name the object or its owner.
func (f *fleetChecker) addAbout(o *cluster.Object, detail string, finding report.Finding) {
	f.record(o.Owner.Artifact, detail, unlessSuspended(o.Owner, finding))
}

// addAboutOwner is addAbout for a finding about an owner's spec.
func (f *fleetChecker) addAboutOwner(o *cluster.Owner, detail string, finding report.Finding) {
	f.record(o.Declarer(), detail, unlessSuspended(o, finding))
}

func (f *fleetChecker) record(in *cluster.Artifact, detail string, finding report.Finding) {
	finding.Artifact = in.Config.Name
	if c := (cause{finding.Artifact, finding.Rule, finding.Place, string(finding.Severity) + detail}); !f.reported[c] {
		f.reported[c], f.findings = true, append(f.findings, finding)
	}
}

// unlessSuspended makes a warning of an error that Flux meets only once the owner is resumed.
func unlessSuspended(o *cluster.Owner, f report.Finding) report.Finding {
	if o.Spec.Suspend && f.Severity == report.SeverityError && f.Rule != report.RuleLimit {
		f.Severity, f.Message = report.SeverityWarning, f.Message+"; that matters once "+o.ID.Kind+" "+o.ID.Name+" is resumed"
	}
	return f
}
