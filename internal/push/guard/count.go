package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// loss is what vanishes of one kind of thing.
type loss struct {
	// kind is "path" or "Kustomization".
	kind  string
	total int
	// gone has all, and counted those that take objects along and have no leave. owners would give these leave.
	gone, counted []string
	owners        []kube.ID
}

func (j *Judge) judgeLoss(subject string, l loss) {
	slices.Sort(l.gone)
	l.gone = slices.Compact(l.gone)
	for _, name := range l.gone {
		if gone := (report.Deleted{Kind: l.kind, Name: name}); !j.deleted[gone] {
			j.deleted[gone], j.verdict.Deleted = true, append(j.verdict.Deleted, gone)
		}
	}
	if len(l.gone) == 0 {
		return
	}
	f := report.Warningf(report.RuleDelete, report.Place{}, "%s loses %d of its %d %ss, and Flux prunes or orphans their workloads: %s",
		subject, len(l.gone), l.total, l.kind, strings.Join(l.gone, ", "))
	if most := j.Config.Check.MaxDelete.Of(l.total); len(l.counted) > most {
		f = j.refuse(f.Fix("check.maxDelete allows %d", most), l.owners)
	}
	j.add(f)
}

// countPaths judges the paths that the artifact loses. They include those that its own Kustomizations lead to.
// A path that only moves is no loss where a root points its Kustomization at the new place.
func (j *Judge) countPaths(subject string, c Change, forecasts []*effect.Forecast) {
	spared, followed := map[*cluster.Owner]bool{}, map[string]bool{}
	for _, f := range forecasts {
		for _, o := range f.Relocated {
			followed[o.Dir] = j.IsPinned
		}
		for _, o := range f.Spared {
			spared[o] = true
		}
	}
	readers := map[string][]*cluster.Owner{}
	for _, o := range c.Before.Own() {
		dir := o.DirInArtifact()
		readers[dir] = append(readers[dir], o)
	}
	lost := lostPaths(cmp.Or(c.Counted, c.Before.Artifact), c.Before, c.After)
	l := loss{kind: "path", total: len(lost)}
	for dir, isLost := range lost {
		if !isLost || followed[dir] {
			continue
		}
		l.gone = append(l.gone, dir)
		harmed := slices.DeleteFunc(readers[dir], func(o *cluster.Owner) bool { return spared[o] || j.ownerHasLeave(o) })
		if readers[dir] == nil || len(harmed) > 0 {
			l.counted = append(l.counted, dir)
		}
		for _, o := range harmed {
			l.owners = append(l.owners, idOf(o))
		}
	}
	j.judgeLoss(subject, l)
}

// lostPaths says of each path of held whether after has no manifest left in it. A Kustomization that now points
// elsewhere has lost its path only if there is nothing at the new one.
func lostPaths(held *cluster.Artifact, before, after *cluster.Set) map[string]bool {
	type place struct{ root, kustomization string }
	movedTo := map[place]string{}
	for _, o := range after.Own() {
		if o.Object != nil {
			dir := o.DirInArtifact()
			movedTo[place{o.Root.Dir, o.Declared()}], movedTo[place{"", o.Declared()}] = dir, dir
		}
	}
	lost := map[string]bool{}
	judge := func(dir, successor string) {
		lost[dir] = lost[dir] || compose.HasManifests(held.Content.Files, dir) && !compose.HasManifests(after.Artifact.Content.Files, successor)
	}
	for _, o := range before.Own() {
		if dir := o.DirInArtifact(); o.Object != nil {
			judge(dir, cmp.Or(movedTo[place{o.Root.Dir, o.Declared()}], movedTo[place{"", o.Declared()}], dir))
		}
	}
	dirs := held.Guesses()
	if len(dirs) == 0 {
		for _, p := range slices.Concat(held.Content.Paths, held.Parts()) {
			dirs = append(dirs, p.Dir)
		}
	}
	for _, dir := range dirs {
		// A guess gives way to the Kustomization that is known to apply it.
		if _, followed := lost[dir]; !followed || !held.Content.Guessed {
			judge(dir, dir)
		}
	}
	return lost
}

// countKustomizations judges those that a cluster loses, with the ones that go because these do.
func (j *clusterJudge) countKustomizations() {
	l := loss{kind: flux.KindKustomization}
	for _, o := range j.Before.Owners {
		if o.Object != nil && o.Release == nil && j.Before.Owner(o.ID) == o {
			l.total++
		}
	}
	for _, e := range j.Effects {
		if flux.IsKustomization(e.Held.Header) && e.Next == nil && j.After.Find(e.Held.ID()) == nil {
			l.gone = append(l.gone, path.Join(e.ID.Namespace, e.ID.Name))
		}
	}
	for _, o := range j.Ended {
		if o.Object == nil || o.ID.Kind != flux.KindKustomization || j.ownerHasLeave(o) {
			continue
		}
		l.gone, l.counted = append(l.gone, o.Declared()), append(l.counted, o.Declared())
		if !j.Ends(o.Parent) || o.Parent.Object == nil {
			l.owners = append(l.owners, idOf(o))
		}
	}
	j.judgeLoss(j.subject, l)
}

// fewObjects is how many objects any push may delete, whatever share of the cluster they are.
const fewObjects = 9

// countObjects refuses the deletion of most of a cluster's objects. Where each app is one object, its Kustomization and
// its source outnumber it, so it also refuses the deletion of all but those.
func (j *clusterJudge) countObjects() {
	var names []string
	var ids []kube.ID
	listed := map[kube.ID]bool{}
	for _, e := range j.Effects {
		if !e.Destroys() || e.Cause == effect.Rehashed || j.hasLeave(e.ID, e.Held.Owner.Artifact) || j.ownerHasLeave(e.Held.Owner) {
			continue
		}
		id := e.ID
		if j.Ends(e.Held.Owner) {
			id = idOf(e.Held.Owner)
		}
		names = append(names, e.ID.String())
		if !listed[id] {
			listed[id], ids = true, append(ids, id)
		}
	}
	if len(names) > fewObjects && (2*len(names) > j.Held || len(names) >= j.Held-j.Plumbing) && !j.Config.Check.MaxDelete.IsUnbounded() {
		j.add(j.refuse(report.Warningf(report.RuleDelete, report.Place{}, "Flux would delete or recreate %d of the %d objects of %s: %s",
			len(names), j.Held, j.subject, report.FirstOf(names, mostNames)).Fix("`fluxpack diff` says why"), ids))
	}
}
