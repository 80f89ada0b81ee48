package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/cluster/reach"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// publishedVersions keeps what a run has read from registries, each by its digest.
type publishedVersions struct {
	downloads memo.Map[ociref.Ref, *published.Artifact]
	pinned    memo.Map[ociref.Ref, *cluster.Artifact]
	evaluated memo.Map[versionKey, publishedVersion]
}

type versionKey struct{ artifact, digest string }

// publishedVersion is what clusters hold of a published artifact, and of all that it pins.
type publishedVersion struct {
	set *cluster.Set
	// asSplit has each app in a directory of its own, where another tool pushed bare files.
	asSplit  *cluster.Artifact
	warnings []report.Finding
}

// download fetches an artifact by its digest, once per run.
func (r *run) download(ctx context.Context, ref ociref.Ref) (*published.Artifact, error) {
	return r.versions.downloads.Get(ref, func() (*published.Artifact, error) {
		return published.Fetch(ctx, r.Remotes.Registry, ref, "", r.Parser)
	})
}

// readPublished downloads and evaluates a version of an artifact, with all that it pins. next is the content that is to
// replace it, or nil.
func (r *run) readPublished(ctx context.Context, a *selectedArtifact, digest string, next *compose.Result) (publishedVersion, error) {
	return r.versions.evaluated.Get(versionKey{a.spec.Name, digest}, func() (v publishedVersion, _ error) {
		exact, err := r.download(ctx, a.spec.Repository.WithDigest(digest))
		if err != nil {
			return v, err
		}
		asSplit, aliases, spec := exact, exact.BootstrapSources(), r.specFor(ctx, a, exact)
		if next != nil {
			exact, asSplit = exact.Before(spec, next)
			// Today's config no longer names the source of a bootstrap that was removed or moved.
			kept := published.Of(next.Files, a.spec.Repository, r.Parser).BootstrapSources()
			aliases = slices.DeleteFunc(aliases, func(source flux.Ref) bool { return slices.Contains(kept, source) })
		}
		consumed := exact.Consumed(spec)
		if v.asSplit = consumed; asSplit != exact {
			v.asSplit = asSplit.Consumed(spec)
		}
		pins := &publishedPins{run: r, host: a.spec.Repository.Host}
		root := artifact.Stored{Manifest: &registry.Manifest{Digest: digest}, Ref: a.spec.Repository.WithDigest(digest), Name: a.spec.Name}
		root.Annotations = exact.Annotations
		if err := pins.follow(ctx, pins, root); err != nil {
			return v, err
		}
		v.warnings = pins.warnings
		v.set, err = r.evaluate(ctx, consumed, cluster.Options{Resolve: resolverAt(pins.addresses), Aliases: aliases})
		return v, err
	})
}

// publishedPins reads what a published artifact pins.
type publishedPins struct {
	*run
	// host holds the artifact, and so a copy of what it pins if it is a copy itself.
	host string
	foundPins
}

// foundPins gathers the artifacts that a walk over pins has read. It is safe for concurrent use.
type foundPins struct {
	mu        sync.Mutex
	addresses []address
	warnings  []report.Finding
}

// Resolve downloads a pinned artifact, unless the run has just composed that very version.
func (p *publishedPins) Resolve(ctx context.Context, pin ociref.Ref, _ artifact.Stored) (artifact.Stored, error) {
	if own := p.composedAs(pin); own != nil {
		p.found(addressesOf(append(own.allPinned(), own))...)
		return artifact.Stored{}, nil
	}
	stored, err := artifact.ReadPinned(ctx, p.Remotes.Registry, pin, p.host)
	var consumed *cluster.Artifact
	if err == nil {
		consumed, err = p.consumedAt(ctx, pin, stored.Ref.WithDigest(stored.Digest))
	}
	return p.record(ctx, pin, stored, consumed, err)
}

// follow walks the pins of root. It only warns if they cannot be listed.
func (p *foundPins) follow(ctx context.Context, resolver artifact.Resolver, root artifact.Stored) error {
	_, err := artifact.Walk(ctx, resolver, root)
	if err == nil || report.IsRemote(err) || ctx.Err() != nil {
		return err
	}
	p.warn(root.Ref, err)
	return nil
}

// record takes the outcome of reading a pinned artifact, and returns that of Resolve.
// It is only a warning if the artifact is gone or broken, since a root that pins it must stay replaceable.
func (p *foundPins) record(
	ctx context.Context, pin ociref.Ref, stored artifact.Stored, consumed *cluster.Artifact, err error,
) (artifact.Stored, error) {
	switch isDenied := err != nil && report.Findings(err)[0].Cause == report.CauseDenied; {
	case err == nil:
		p.found(address{repository: pin.Repository, tags: []string{pin.Tag}, digest: pin.Digest, artifact: consumed})
		return stored, nil
	case ctx.Err() != nil, report.IsRemote(err) && !isDenied && !errors.Is(err, registry.ErrNotFound) && !errors.Is(err, registry.ErrDamaged):
		return artifact.Stored{}, err
	}
	p.warn(pin, err)
	return artifact.Stored{}, nil
}

// composedAs returns the artifact of the run that has the content at pin, or nil.
func (r *run) composedAs(pin ociref.Ref) *pinTarget {
	for _, target := range r.targetsByRepository()[pin.Repository] {
		if pin.Digest == target.digest {
			return target
		}
	}
	return nil
}

// consumedAt downloads a pinned artifact from ref. Today's config says how clusters consume it, if it still has it.
func (r *run) consumedAt(ctx context.Context, pin, ref ociref.Ref) (*cluster.Artifact, error) {
	return r.versions.pinned.Get(ref, func() (*cluster.Artifact, error) {
		a, err := r.download(ctx, ref)
		if err != nil {
			return nil, err
		}
		if targets := r.targetsByRepository()[pin.Repository]; len(targets) > 0 {
			a, _ = a.Before(&targets[0].spec, targets[0].content)
			return a.Consumed(&targets[0].spec), nil
		}
		if i := slices.IndexFunc(r.selected, func(s *selectedArtifact) bool { return s.spec.Repository == pin.Repository }); i >= 0 {
			return a.Consumed(r.specFor(ctx, r.selected[i], a)), nil
		}
		return a.Consumed(nil), nil
	})
}

func (p *foundPins) found(at ...address) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.addresses = append(p.addresses, at...)
}

func (p *foundPins) warn(pin ociref.Ref, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warnings = append(p.warnings, report.Warningf(report.RuleDelete, report.Place{}, "cannot tell what clusters hold of %s: %v", pin.URL(), err))
}

// knownSpec returns nil for an artifact that is known by its address alone.
func (a *selectedArtifact) knownSpec() *config.Artifact {
	if len(a.spec.Include) == 0 {
		return nil
	}
	return &a.spec
}

// specFor is knownSpec for a published version. Where no source was read, the version itself tells what a cluster include found.
func (r *run) specFor(ctx context.Context, a *selectedArtifact, version *published.Artifact) *config.Artifact {
	if a.knownSpec() == nil {
		return nil
	}
	return new(reach.OfPublished(ctx, a.spec, version.Files, r.Parser))
}
