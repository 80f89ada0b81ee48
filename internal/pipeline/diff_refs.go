package pipeline

import (
	"context"
	"reflect"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// DiffRefs compares two artifacts in registries or layouts. Both must exist. With charts, it renders their HelmReleases.
func DiffRefs(
	ctx context.Context, client *registry.Client, before, after artifact.Address, limits limit.Limits, charts helm.Provider,
) *report.Report {
	rep, entry := report.New(), report.NewArtifact(after.String())
	if !after.IsLayout() {
		entry = entryFor(after.Ref)
	}
	rep.Artifacts = append(rep.Artifacts, entry)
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

	status, pair := report.Unchanged, diff.Pair{Name: entry.Name}
	parser := yamldoc.NewParser(limits)
	// An index has no layers, and so cannot be taken for equal to another.
	if len(to.Layers) == 0 || !reflect.DeepEqual(from.Layers, to.Layers) {
		var sides [2]*published.Artifact
		var pinned [2]cluster.Resolver
		var downloads memo.Map[ociref.Ref, *cluster.Artifact]
		for i, l := range []located{from, to} {
			sides[i], err = memo.Abandonable(ctx, func() (*published.Artifact, error) { return l.read(ctx, client, parser) })
			if rep.Fail(err) {
				return rep
			}
			pins := &storedPins{store: l.source, parser: parser, downloads: &downloads}
			if rep.Fail(pins.follow(ctx, pins, l.Stored)) {
				return rep
			}
			pinned[i] = resolverAt(pins.addresses)
			rep.Add(entry.Name, pins.warnings...)
		}
		versions, guesses, err := evaluateUnconfigured(ctx, sides, pinned, charts)
		if rep.Fail(err) {
			return rep
		}
		rep.Add(entry.Name, guesses...)
		pair.Before, pair.After = versions[0], versions[1]
		status, entry.Files = report.Pulled, sides[1].Files.Len()
		entry.Effects, err = memo.Abandonable(ctx, func() ([]report.Effect, error) {
			return effect.Report(effect.Of(pair.Before, pair.After)), nil
		})
		if rep.Fail(err) {
			return rep
		}
	}
	if rep.Diff, err = diff.Compare(ctx, followPins([]diff.Pair{pair}), parser); !rep.Fail(err) {
		entry.Status = status
	}
	return rep
}

// located is an artifact whose manifest has been read.
type located struct {
	artifact.Stored
	at     artifact.Address
	source artifact.Store
}

func locate(ctx context.Context, client *registry.Client, at artifact.Address, limits limit.Limits) (located, error) {
	source, err := artifact.Open(at, client, limits)
	if err != nil {
		return located{}, err
	}
	root, err := source.Root(ctx)
	return located{root, at, source}, err
}

func (l located) read(ctx context.Context, client *registry.Client, parser *yamldoc.Parser) (*published.Artifact, error) {
	if !l.at.IsLayout() {
		return published.Fetch(ctx, client, l.Ref.WithDigest(l.Digest), "", parser)
	}
	content, err := l.source.Content(ctx, l.Stored)
	if err != nil {
		return nil, err
	}
	// What build writes has a name, and no repository.
	return published.Unpack(content, ociref.Repository{Host: l.Ref.Host, Path: l.Name}, l.at.String(), parser)
}

// storedPins reads what an artifact pins from the registry or the layout that holds it.
type storedPins struct {
	foundPins
	store  artifact.Store
	parser *yamldoc.Parser
	// downloads is shared by both sides, which mostly pin the same.
	downloads *memo.Map[ociref.Ref, *cluster.Artifact]
}

// Resolve implements artifact.Resolver.
func (p *storedPins) Resolve(ctx context.Context, pin ociref.Ref, by artifact.Stored) (artifact.Stored, error) {
	stored, err := p.store.Resolve(ctx, pin, by)
	var consumed *cluster.Artifact
	if err == nil {
		consumed, err = p.downloads.Get(pin.WithDigest(stored.Digest), func() (*cluster.Artifact, error) {
			content, err := p.store.Content(ctx, stored)
			if err != nil {
				return nil, err
			}
			a, err := published.Unpack(content, pin.Repository, pin.URL(), p.parser)
			if err != nil {
				return nil, err
			}
			return a.Consumed(nil), nil
		})
	}
	return p.record(ctx, pin, stored, consumed, err)
}
