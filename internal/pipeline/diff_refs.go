package pipeline

import (
	"context"
	"path"
	"reflect"

	"github.com/fluxpack/fluxpack/internal/archive"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/limit"
	"github.com/fluxpack/fluxpack/internal/mirror"
	"github.com/fluxpack/fluxpack/internal/published"
	"github.com/fluxpack/fluxpack/internal/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// DiffRefs compares two artifacts in registries or layouts. Both must exist.
func DiffRefs(ctx context.Context, client *registry.Client, before, after mirror.Address, limits limit.Limits) *report.Report {
	rep, entry := report.New(), report.NewArtifact(after.String())
	rep.Artifacts = append(rep.Artifacts, entry)
	if !after.IsLayout() {
		entry.Name, entry.Repository = path.Base(after.Ref.Path), after.Ref.Repository.String()
		if after.Ref.Digest == "" {
			entry.Tags = []string{after.Ref.Identifier()}
		}
	}
	from, err := locate(ctx, client, before, limits)
	rep.Fail(err)
	to, err := locate(ctx, client, after, limits)
	if rep.Fail(err); rep.Failed() {
		return rep
	}
	entry.PreviousDigest, entry.Digest, entry.URL = from.Digest, to.Digest, after.String()
	if !after.IsLayout() {
		entry.URL = after.Ref.WithDigest(to.Digest).URL()
	}

	status, pair := report.Unchanged, diff.Pair{Name: entry.Name, Before: diff.Version{Files: &tree.Tree{}}}
	// An index has no layers, and so cannot be taken for equal to another.
	if len(to.Layers) == 0 || !reflect.DeepEqual(from.Layers, to.Layers) {
		var sides [2]*published.Artifact
		for i, l := range []located{from, to} {
			if sides[i], err = l.read(ctx, client); rep.Fail(err) {
				return rep
			}
		}
		versions, guesses, err := buildUnconfigured(ctx, sides)
		if rep.Fail(err) {
			return rep
		}
		rep.Add(entry.Name, guesses...)
		pair.Before, pair.After = versions[0], versions[1]
		status, entry.Files = report.Pulled, pair.After.Files.Len()
	}
	entry.Status, rep.Diff = status, diff.Compare([]diff.Pair{pair})
	return rep
}

// located is an artifact whose manifest has been read.
type located struct {
	mirror.Artifact
	at     mirror.Address
	source mirror.Source
}

func locate(ctx context.Context, client *registry.Client, at mirror.Address, limits limit.Limits) (located, error) {
	source, err := mirror.Open(at, client, limits)
	if err != nil {
		return located{}, err
	}
	root, err := source.Root(ctx)
	return located{root, at, source}, err
}

func (l located) read(ctx context.Context, client *registry.Client) (*published.Artifact, error) {
	if !l.at.IsLayout() {
		return published.Fetch(ctx, client, l.Ref.WithDigest(l.Digest), "")
	}
	content, err := l.source.Content(ctx, l.Artifact)
	if err != nil {
		return nil, err
	}
	a := &published.Artifact{Repository: l.Ref.Repository, Digest: l.Digest, Annotations: l.Annotations, Limits: l.source.Limits()}
	a.Repository.Path = l.Name // what build writes has a name, and no repository
	index, err := archive.Unpack(content.Data, a.Limits)
	if err == nil {
		a.Files, err = compose.Flatten(index, a.Limits)
	}
	if err != nil {
		return nil, diag.Errorf("archive", diag.Place{}, "cannot unpack %s: %w", l.at, err).Fix("point at an artifact that holds files")
	}
	return a, nil
}
