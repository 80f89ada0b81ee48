package guard

import (
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// reportImmutable reports the updates that the API server refuses. One line, as in a component, may change many
// objects, and gets one finding.
func (j *clusterJudge) reportImmutable() {
	type cause struct {
		at       report.Place
		severity report.Severity
		problem  string
	}
	var causes []cause
	first, others := map[cause]report.Finding{}, map[cause][]string{}
	for _, e := range j.Effects {
		if e.Kind != report.EffectFail || j.Named[e.ID] {
			continue
		}
		j.verdict.Named = append(j.verdict.Named, e.ID)
		for _, fault := range e.Faults {
			f := immutableFinding(e.Next, fault)
			c := cause{f.Place, f.Severity, fault.Path.String() + fault.Problem}
			if _, known := first[c]; known {
				others[c] = append(others[c], e.ID.String())
			} else {
				first[c], causes = f, append(causes, c)
			}
		}
	}
	for _, c := range causes {
		f := first[c]
		if len(others[c]) > 0 {
			f.Message += "; the same holds for " + report.FirstOf(others[c], mostNames)
		}
		j.add(f)
	}
}

func immutableFinding(o *cluster.Object, fault apiserver.Fault) report.Finding {
	release := o.Owner.Release
	fails := o.Owner.Artifact.Config.Defaults.ImmutableFails && !fault.DependsOnVersion && (release == nil || len(release.Doubts) == 0)
	f := report.Findingf(fails, report.RuleImmutable, o.Locate(fault.Path).Place, "%s %s", o.FieldName(fault.Path), fault.Problem)
	if release != nil {
		return f.Fix("undo the change, or delete the object from the cluster before the upgrade and skip this rule")
	}
	return f.Fix("undo the change, rename the object, or have Flux delete and replace it with the annotation %s: enabled",
		flux.ForceEnabled.Key)
}
