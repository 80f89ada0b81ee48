package pipeline

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/cluster/reach"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// arrange lays the includes of an artifact over one another, from some version of its sources.
// The cluster is nil unless it has a cluster include.
func (r *run) arrange(
	ctx context.Context, a *preparedArtifact, sources map[string]*compose.Source,
) (*compose.Draft, *reach.Cluster, error) {
	inputs := compose.Inputs{Sources: sources, Syncs: a.syncs, Parser: r.Parser}
	if a.spec.Cluster() == nil {
		draft, err := compose.Arrange(a.spec, inputs)
		return draft, nil, err
	}
	found, err := reach.Follow(ctx, a.spec, inputs, a.resolver())
	if err != nil {
		return nil, nil, err
	}
	inputs.Reached = found.Reached
	draft, err := compose.Arrange(found.Spec, inputs)
	return draft, found, err
}

// withSpec returns the artifact with the settings that its cluster include has found.
func (a *preparedArtifact) withSpec(spec config.Artifact) *preparedArtifact {
	next, fetched := *a, *a.fetchedArtifact
	fetched.spec, next.fetchedArtifact = spec, &fetched
	return &next
}

// rewire gives the files of a cluster the source that they are to be read from.
func (r *run) rewire(found *reach.Cluster, files *tree.Tree) (*tree.Tree, []report.Finding, error) {
	spec := found.Spec
	if spec.URL == "" && spec.Flux.URL == "" {
		return found.Rewire(files, nil)
	}
	sync, err := r.syncOf(spec, cluster.NewArtifact(spec, &compose.Result{Files: files, Parser: r.Parser})).Sync(spec.Flux.Version)
	if err != nil {
		return nil, nil, err
	}
	return found.Rewire(files, &render.Sync{Version: sync.Version, Source: sync.Source})
}

// saidOnce joins the warnings that the artifacts of cluster includes share, since their clusters read the same files.
// All that is `unchecked` for one reason counts as one warning.
func (r *run) saidOnce(findings []report.Finding) []report.Finding {
	isCluster := map[string]bool{}
	for _, a := range r.selected {
		isCluster[a.spec.Name] = a.spec.Cluster() != nil
	}
	type cause struct {
		rule            report.Rule
		at              report.Place
		message, remedy string
		isOld           bool
	}
	first, others := map[cause]int{}, map[int][]string{}
	var kept []report.Finding
	for _, f := range findings {
		c := cause{f.Rule, f.Place, f.Message, f.Remedy, f.New != nil && !*f.New}
		if f.Rule == report.RuleUnchecked && f.Remedy != "" {
			c.at, c.message = report.Place{}, ""
		}
		i, isSaid := first[c]
		switch {
		case f.Severity != report.SeverityWarning || !isCluster[f.Artifact]:
		case !isSaid:
			first[c] = len(kept)
		case kept[i].Artifact != f.Artifact:
			others[i] = append(others[i], f.Artifact)
			continue
		}
		kept = append(kept, f)
	}
	for i, names := range others {
		kept[i].Message += "; likewise in " + report.Some(unique(names))
	}
	return kept
}
