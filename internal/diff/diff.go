// Package diff says what replacing one version of an artifact with another does
// to a cluster: by object and field where paths build, and by file for the rest.
// Secret values never leave it. It does no I/O.
package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Pair is what two versions of one artifact would give their clusters. A nil set is nothing.
type Pair struct {
	Name          string
	Before, After *cluster.Set
}

// version is one side of a comparison.
type version struct {
	files *tree.Tree
	// owners has those that read the artifact itself, each directory and Kustomization once.
	owners []*cluster.Owner
}

func versionOf(set *cluster.Set) version {
	if set == nil {
		return version{files: &tree.Tree{}}
	}
	v, listed := version{files: set.Artifact.Content.Files}, map[pathID]bool{}
	for _, o := range set.Own() {
		if !listed[idOf(o)] {
			listed[idOf(o)], v.owners = true, append(v.owners, o)
		}
	}
	return v
}

const (
	typeObject    = "object"
	typeFile      = "file"
	typeDirectory = "directory"
)

var actionOrder = []report.Action{report.ActionRemoved, report.ActionMoved, report.ActionChanged, report.ActionAdded}

// Compare returns the differences of all pairs. What is secret in one is masked
// in all, since one artifact's Kustomization can feed another's Secret.
// Its only error is that of ctx.
func Compare(ctx context.Context, pairs []Pair, parser *yamldoc.Parser) (*report.Diff, error) {
	stopped := func() bool { return ctx.Err() != nil }
	d := &report.Diff{Artifacts: []report.ArtifactDiff{}}
	known := sync.OnceValue(func() *secrets { return findSecrets(pairs, parser, stopped) })
	var changes []report.Change
	for _, p := range pairs {
		c := comparison{
			name: p.Name, before: versionOf(p.Before), after: versionOf(p.After), parser: parser, stopped: stopped,
			summary: report.ArtifactDiff{Name: p.Name, New: p.Before == nil && p.After != nil},
		}
		// Equal files are no difference, whichever paths each side was published with.
		if files := c.differingFiles(); len(files) > 0 {
			c.secrets = known()
			c.compareObjects()
			c.compareFiles(files)
		}
		c.compareEmptyDirs()
		// What was cut short may have missed a secret, so none of it is returned.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c.summary.Changed = len(c.changes) > 0
		d.Changed = d.Changed || c.summary.Changed
		d.Artifacts, changes = append(d.Artifacts, c.summary), append(changes, c.changes...)
	}
	d.Changes = group(changes)
	return d, nil
}

// comparison is the work on one pair.
type comparison struct {
	name          string
	before, after version
	parser        *yamldoc.Parser
	// stopped ends each long loop. Once true, it stays so.
	stopped func() bool
	secrets *secrets
	summary report.ArtifactDiff
	changes []report.Change
	// unbuilt has the paths whose objects are unknown on a side, and affected those with a changed object.
	unbuilt, affected map[pathID]bool
}

func (c *comparison) add(change report.Change, to report.Subject) {
	to.Artifact = c.name
	change.Subjects = []report.Subject{to}
	c.changes = append(c.changes, change)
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

// group merges the changes that read the same, and puts removals first. It sees
// only masked text, so a group does not tell that two secrets are equal.
func group(changes []report.Change) []report.Change {
	groups := []report.Change{}
	index := map[string]int{}
	for _, c := range changes {
		subjects := c.Subjects
		c.Subjects = nil
		key := fmt.Sprintf("%#v", c)
		i, seen := index[key]
		if !seen {
			i, index[key], groups = len(groups), len(groups), append(groups, c)
		}
		groups[i].Subjects = append(groups[i].Subjects, subjects...)
	}
	slices.SortStableFunc(groups, func(a, b report.Change) int {
		return cmp.Or(
			cmp.Compare(slices.Index(actionOrder, a.Action), slices.Index(actionOrder, b.Action)),
			cmp.Compare(b.Type, a.Type), // objects, files, directories
		)
	})
	return groups
}
