package guard

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/report"
)

// judgeRoot refuses the renaming of a cluster include's directory. The live root would look for the old one, and could
// learn the new path only by applying it.
func (j *Judge) judgeRoot(subject string, c Change) {
	in := j.Config.Cluster()
	if in == nil || c.Before == nil {
		return
	}
	roots := c.After.Own()
	next := slices.IndexFunc(roots, func(o *cluster.Owner) bool { return o.Parent == nil && o.Dir == in.ClusterDir() })
	for _, held := range c.Before.Own() {
		if next < 0 || held.Parent != nil || held.ID != roots[next].ID || held.Dir == in.ClusterDir() ||
			compose.HasManifests(c.After.Artifact.Content.Files, held.Dir) {
			continue
		}
		j.add(j.refuse(report.Warningf(report.RuleDelete, report.Place{},
			"%s would stall the cluster, whose Kustomization %s still looks for %s", subject, held.ID.Name, held.Dir).
			Fix("until it has applied the new path, include that too: {fromPath: %s, toPath: %s}", in.ClusterDir(), held.Dir), nil))
	}
}
