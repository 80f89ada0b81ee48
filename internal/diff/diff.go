// Package diff says what replacing one version of an artifact with another does
// to a cluster: by object and field where paths build, and by file for the rest.
// Secret values never leave it. It does no I/O.
package diff

import (
	"cmp"
	"context"
	"sync"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Pair is what two versions of one artifact would give their clusters. A nil set is nothing.
type Pair struct {
	Name          string
	Before, After *cluster.Set
}

const (
	typeObject    = "object"
	typeFile      = "file"
	typeDirectory = "directory"
)

var actionOrder = []report.Action{report.ActionRemoved, report.ActionMoved, report.ActionChanged, report.ActionAdded}

// Compare returns the differences of all pairs, and of what they pin. What is secret in one is masked
// in all, since one artifact's Kustomization can feed another's Secret.
// Its only error is that of ctx.
func Compare(ctx context.Context, pairs []Pair, parser *yamldoc.Parser) (*report.Diff, error) {
	// The loops look at ctx, but one large text or one render can take long by itself.
	return memo.Abandonable(ctx, func() (*report.Diff, error) { return comparePairs(ctx, pairs, parser) })
}

func comparePairs(ctx context.Context, pairs []Pair, parser *yamldoc.Parser) (*report.Diff, error) {
	stopped := func() bool { return ctx.Err() != nil }
	d := &report.Diff{Artifacts: []report.ArtifactDiff{}}
	known := sync.OnceValue(func() *secrets { return findSecrets(pairs, parser, stopped) })
	var entries []*entry
	charts := map[chartKey]*report.ChartMove{}
	for _, p := range pairs {
		c := comparison{
			pair: p, name: p.Name, parser: parser, stopped: stopped, secrets: known,
			summary: report.ArtifactDiff{Name: p.Name, New: p.Before == nil && p.After != nil},
			unbuilt: map[ownerID]bool{}, affected: map[ownerID]bool{}, charts: charts, steady: map[*cluster.Owner]cluster.Twins{},
		}
		if p.Before != p.After {
			c.compare(ctx)
		}
		// What was cut short may have missed a secret, so none of it is returned.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if c.summary.Changed = len(c.entries) > 0; c.summary.Changed {
			d.Changed, d.Sources = true, append(d.Sources, sourceMoves(p)...)
		}
		d.Unrendered = union(d.Unrendered, c.unrendered...)
		d.Artifacts, entries = append(d.Artifacts, c.summary), append(entries, c.entries...)
	}
	entries, d.Upgrades = setUpgradesApart(withoutRepeats(asRootsSee(entries)))
	d.Changes, d.Sources, d.Charts = group(entries), groupMoves(d.Sources), sortedMoves(charts)
	return d, nil
}

// comparison is the work on one pair.
type comparison struct {
	pair          Pair
	name          string
	before, after version
	parser        *yamldoc.Parser
	// stopped ends each long loop. Once true, it stays so.
	stopped func() bool
	secrets func() *secrets
	summary report.ArtifactDiff
	entries []*entry
	// unbuilt has the owners whose objects are unknown on a side, and affected those with a changed object.
	unbuilt, affected map[ownerID]bool
	// charts is shared by all pairs.
	charts     map[chartKey]*report.ChartMove
	unrendered []string
	// steady has the renders of releases in which all stand-ins are drawn alike.
	steady map[*cluster.Owner]cluster.Twins
}

// entry is a change to one object or file.
type entry struct {
	report.Change
	subject report.Subject
	// from is where a moved object was.
	from report.Subject
	// upgrade is nil unless the object is a part of Flux, and gets another version.
	upgrade *objectUpgrade
}

func (c *comparison) compare(ctx context.Context) {
	c.before, c.after = versionsOf(c.pair)
	files := c.differingFiles()
	// Equal files are no difference, whichever paths each side was published with.
	c.compareObjects(ctx, len(files) > 0)
	c.compareReleases(len(files) > 0)
	if len(files) > 0 {
		c.compareFiles(files)
	}
	c.compareEmptyDirs()
}

func (c *comparison) add(change report.Change, to report.Subject) *entry {
	to.Artifact = cmp.Or(to.Artifact, c.name)
	e := &entry{Change: change, subject: to}
	c.entries = append(c.entries, e)
	return e
}

func count(n *report.Counts, action report.Action) {
	switch action {
	case report.ActionRemoved:
		n.Removed++
	case report.ActionMoved:
		n.Moved++
	case report.ActionChanged:
		n.Changed++
	case report.ActionAdded:
		n.Added++
	}
}
