package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

func releaseName(o *cluster.Owner) string { return path.Join(o.ID.Namespace, o.ID.Name) }

// unrendered returns the HelmReleases of a version whose objects are not known, as where its config asks for no charts.
func (v version) unrendered() map[flux.Ref]bool {
	isBuilt := map[*cluster.Object]bool{}
	for _, o := range v.all {
		isBuilt[o.Object] = o.State == cluster.Built
	}
	refs := map[flux.Ref]bool{}
	for o := range cluster.ObjectsOf(v.all) {
		if flux.IsHelmRelease(o.Header) && o.IsApplied() && !isBuilt[o] {
			refs[flux.RefTo(o.Header).In(o.Owner.Artifact.Config.Flux.Namespace)] = true
		}
	}
	return refs
}

// compareReleases names the charts that move, and the releases that may differ but whose objects cannot be compared.
func (c *comparison) compareReleases(withOwn bool) {
	versions := map[ownerID][2]*cluster.Owner{}
	for i, v := range []version{c.before, c.after} {
		for _, o := range v.owners {
			if o.Release != nil && (withOwn || !o.isOwn) {
				pair := versions[o.id]
				pair[i] = o.Owner
				versions[o.id] = pair
			}
		}
	}
	for id, pair := range versions {
		before, after := pair[0], pair[1]
		hasBoth := before != nil && after != nil
		if hasBoth {
			c.chartMove(before, after)
		}
		if c.unbuilt[id] && (!hasBoth || before.State != after.State || !before.HasSameInput(after)) {
			c.unrendered = append(c.unrendered, releaseName(cmp.Or(after, before)))
		}
	}
}

// chartMove notes and returns the move of a release's chart, or nil if there is none.
func (c *comparison) chartMove(before, after *cluster.Owner) *report.ChartMove {
	if before.Release == nil || after.Release == nil || before.Release.Chart == nil || after.Release.Chart == nil {
		return nil
	}
	from, to := before.Release.Chart, after.Release.Chart
	if from.Name == to.Name && from.Version == to.Version {
		return nil
	}
	key := chartKey{to.Name, from.Version, to.Version}
	if from.Name != to.Name {
		key.name = from.Name + arrow + to.Name
	}
	m := c.charts[key]
	if m == nil {
		m = &report.ChartMove{Name: key.name, From: key.from, To: key.to}
		c.charts[key] = m
	}
	m.Releases, m.Artifacts = union(m.Releases, releaseName(after)), union(m.Artifacts, c.name)
	return m
}

type chartKey struct{ name, from, to string }

func sortedMoves(moves map[chartKey]*report.ChartMove) (sorted []report.ChartMove) {
	for _, m := range moves {
		sorted = append(sorted, *m)
	}
	slices.SortFunc(sorted, func(a, b report.ChartMove) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.From, b.From), strings.Compare(a.To, b.To))
	})
	return sorted
}

// These match the paths of fields. A selector is not among them, since a change to it is never routine.
var (
	versionMark = memo.Regexp(`(?i)metadata\.(labels|annotations)(\.|\[".*/)(helm-?)?(chart|(chart|app)?-?version)("\])?$`)
	checksum    = memo.Regexp(`(?i)metadata\.annotations(\.|\[")[\w./-]*checksum[\w./-]*("\])?$`)
)

// restartsPods reports whether a field is in the template of a workload that replaces its pods when that changes.
func restartsPods(o *cluster.Object, f report.Field) bool {
	return o.Group() == "apps" && o.Kind != "ReplicaSet" && strings.HasPrefix(f.Path, "spec.template.")
}

// explainRendered folds the fields that any move of a chart changes into that move, and says what the others mean.
func (c *comparison) explainRendered(change *report.Change, before, after placed) {
	if m := c.chartMove(before.Owner, after.Owner); m != nil {
		change.Fields = slices.DeleteFunc(change.Fields, func(f report.Field) bool {
			if !checksum().MatchString(f.Path) && (f.Action != report.ActionChanged || !versionMark().MatchString(f.Path)) {
				return false
			}
			if m.Folded = union(m.Folded, after.ID().String()); restartsPods(after.Object, f) {
				m.Restarted = union(m.Restarted, after.ID().String())
			}
			return true
		})
	}
	if slices.ContainsFunc(change.Fields, func(f report.Field) bool { return checksum().MatchString(f.Path) && restartsPods(after.Object, f) }) {
		change.Notes = append(change.Notes, "a checksum changes, so its pods restart")
	}
	switch policy := after.Owner.Release.Spec.Upgrade.CRDs; {
	case len(change.Fields) == 0:
	case after.Rendered.Role == helm.Hook:
		change.Notes = append(change.Notes, "it is a hook, which Helm applies only at its events")
	case after.Rendered.Role == helm.Definition && policy != "CreateReplace":
		change.Notes = append(change.Notes, "it is in the chart's crds/, which Flux updates only with upgrade.crds: CreateReplace")
	}
}

// withoutRedraws returns b, the masked form of after, with the values of a wherever only a generated stand-in differs.
// That happens when a chart rewrites the line that makes a password.
func (c *comparison) withoutRedraws(ctx context.Context, a, b any, before, after *cluster.Object) any {
	if before.Rendered == nil || after.Rendered == nil || !before.Owner.Release.Result.UsesRandom || !after.Owner.Release.Result.UsesRandom {
		return b
	}
	var steady [2]any
	for i, o := range []*cluster.Object{before, after} {
		twins, isKnown := c.steady[o.Owner]
		if !isKnown {
			input := o.Owner.Release.Input
			input.DrawsAlike = true
			twins = o.Owner.Rerender(ctx, input)
			c.steady[o.Owner] = twins
		}
		if twins[o] == nil {
			return b
		}
		steady[i] = decode(twins[o])
	}
	return settle(a, b, steady[0], steady[1])
}

// settle returns b, with the values of a wherever steadyA and steadyB agree.
func settle(a, b, steadyA, steadyB any) any {
	if steadyA != nil && reflect.DeepEqual(steadyA, steadyB) {
		return a
	}
	if mapA, mapB, ok := both[map[string]any](a, b); ok {
		x, y, _ := both[map[string]any](steadyA, steadyB)
		out := maps.Clone(mapB)
		for key, item := range mapB {
			if old, isShared := mapA[key]; isShared {
				out[key] = settle(old, item, x[key], y[key])
			}
		}
		return out
	}
	listA, listB, _ := both[[]any](a, b)
	x, y, _ := both[[]any](steadyA, steadyB)
	if n := len(listB); n == 0 || len(listA) != n || len(x) != n || len(y) != n {
		return b
	}
	out := make([]any, len(listB))
	for i := range out {
		out[i] = settle(listA[i], listB[i], x[i], y[i])
	}
	return out
}

// chartLines sums up the move of a chart: a title, and then its details.
func chartLines(m report.ChartMove) []string {
	from, _, _ := strings.Cut(m.From, "+")
	to, _, _ := strings.Cut(m.To, "+")
	if from == to {
		from, to = m.From, m.To
	}
	lines := []string{m.Name + " " + from + arrow + to + " in HelmRelease " + few(m.Releases)}
	if len(m.Folded) > 0 {
		lines = append(lines, fmt.Sprintf("the version labels and checksums of %s change too, and are not listed", counted(len(m.Folded), "object")))
	}
	if len(m.Restarted) > 0 {
		lines = append(lines, "that restarts the pods of "+few(m.Restarted))
	}
	return lines
}

// NotCompared names the releases whose objects a diff leaves out. It returns "" for none.
func NotCompared(d *report.Diff) string {
	if len(d.Unrendered) == 0 {
		return ""
	}
	return "the objects of HelmRelease " + few(d.Unrendered) + ": one side, or both, could not be rendered"
}
