package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// keptPins is what a root takes from its published version, for the artifacts that it pins and that have failed.
// Their sync objects are copied and not rendered, since today's config and paths may be the very fault.
type keptPins struct {
	// files has the published sync objects, by the path of their file.
	files map[string]keptSync
	// addresses has the published artifacts that those objects read, at any depth.
	addresses []address
	// omitted names the failed artifacts for which the published root has no such file.
	omitted []string
}

type keptSync struct {
	file tree.File
	pin  ociref.Ref
}

// readKeptPins sets r.kept. A root whose published state cannot be told gets an error.
func (r *run) readKeptPins(ctx context.Context, artifacts []*fetchedArtifact) {
	r.kept = map[string]*keptPins{}
	for _, root := range artifacts {
		failed := slices.DeleteFunc(slices.Clone(root.pins), func(name string) bool { return !r.isLeftBehind(name) })
		if len(failed) == 0 {
			continue
		}
		kept, err := r.keptBy(ctx, root.selection(), failed)
		if err != nil {
			r.add(root.spec.Name, report.Findings(cannotKeep(root.spec, failed, err))...)
			continue
		}
		r.kept[root.spec.Name] = kept
		if len(kept.omitted) > 0 {
			r.add(root.spec.Name, report.Warningf(report.RuleLeftBehind, root.spec.Of("include"),
				"this artifact has not published sync objects for %s, so it leaves them out", strings.Join(kept.omitted, ", ")))
		}
	}
	r.indexTargets() // Reading a pin looks for it among the packed artifacts, of which there are none yet.
}

func cannotKeep(root config.Artifact, failed []string, cause error) error {
	names := strings.Join(failed, ", ")
	return report.Errorf(report.RuleLeftBehind, root.Of("include"), "cannot tell what clusters hold of %s, which failed: %v", names, cause).
		Fix("mend %s, and push again", names)
}

func (r *run) keptBy(ctx context.Context, root *selectedArtifact, failed []string) (*keptPins, error) {
	held, err := r.heldVersion(ctx, root)
	if errors.Is(err, errNeverPublished) {
		return &keptPins{omitted: failed}, nil
	}
	if err != nil {
		return nil, err
	}
	kept := &keptPins{files: map[string]keptSync{}}
	pins := &publishedPins{run: r, host: root.spec.Repository.Host}
	for _, target := range r.selected {
		for _, in := range root.spec.Include {
			name := target.spec.Name
			if !slices.Contains(failed, name) || !pinsOf(root.spec.Name, in.Sync, name) {
				continue
			}
			file, exists := held.Files.File(syncFile(in, name))
			if !exists {
				kept.omitted = append(kept.omitted, name)
				continue
			}
			pin, err := r.pinIn(held, file, target.spec)
			if err == nil {
				err = pins.readAll(ctx, pin)
			}
			if err != nil {
				return nil, err
			}
			kept.files[file.Path] = keptSync{tree.File{Path: file.Path, Data: file.Data}, pin}
		}
	}
	kept.addresses, kept.omitted = pins.addresses, unique(kept.omitted)
	return kept, nil
}

var errNeverPublished = errors.New("it was never published")

// heldVersion downloads the version of an artifact that its clusters have: that of the first of the run's tags that
// exists. If all are new, it is the one that clusters follow until a new tag reaches them.
func (r *run) heldVersion(ctx context.Context, a *selectedArtifact) (*published.Artifact, error) {
	repo := a.spec.Repository
	if held, err := r.firstTagged(ctx, repo, a.tags); !errors.Is(err, errNeverPublished) {
		return held, err
	}
	existing, err := r.Remotes.Registry.Tags(ctx, repo)
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return nil, err
	}
	existing = slices.DeleteFunc(existing, ociref.IsContentTag)
	if len(existing) == 0 {
		return nil, errNeverPublished
	}
	var highest string
	if ref := a.spec.Flux.Source.OCIRepository().Ref; ref.SemVer != "" {
		highest, _ = versions.Highest(existing, ref.SemVer, ref.SemVerFilter) // "" if none matches
	}
	followed := slices.DeleteFunc(append([]string{highest, a.from}, a.spec.Tags...),
		func(tag string) bool { return !slices.Contains(existing, tag) })
	if len(followed) == 0 {
		return nil, fmt.Errorf("%s has only tags that neither this run nor the config names", repo.URL())
	}
	return r.firstTagged(ctx, repo, followed)
}

// firstTagged downloads what the first of tags that exists holds.
func (r *run) firstTagged(ctx context.Context, repo ociref.Repository, tags []string) (*published.Artifact, error) {
	for _, tag := range tags {
		switch m, err := r.Remotes.Registry.Lookup(ctx, repo, tag); {
		case err == nil:
			return r.download(ctx, repo.WithDigest(m.Digest))
		case !errors.Is(err, registry.ErrNotFound):
			return nil, err
		}
	}
	return nil, errNeverPublished
}

// pinIn returns the pin of a published root that belongs to the sync objects of target, which are in file.
func (r *run) pinIn(root *published.Artifact, file tree.File, target config.Artifact) (ociref.Ref, error) {
	address := root.Repository.WithDigest(root.Digest).URL()
	pins, err := pack.PinnedOf(address, root.Annotations)
	if err != nil {
		return ociref.Ref{}, err
	}
	for _, object := range r.Parser.Parse(file.Data).Objects() {
		if kube.HeaderOf(object).Kind != flux.KindOCIRepository {
			continue
		}
		ref := flux.ReadOCIRepository(yamldoc.Field(object, "spec")).Ref
		for _, pin := range pins {
			isSameTag := pin.Digest != "" || pin.Tag == ref.Tag || pin.Tag == target.Tags[0]
			if pin.Repository == target.Repository && pin.Digest == ref.Digest && isSameTag {
				return pin, nil
			}
		}
	}
	return ociref.Ref{}, fmt.Errorf("%s of %s does not pin %s", file.Path, address, target.Repository.URL())
}

// readAll downloads a pinned artifact and all that it pins, and fails if one is gone or broken.
func (p *publishedPins) readAll(ctx context.Context, pin ociref.Ref) error {
	stored, err := p.Resolve(ctx, pin, artifact.Stored{})
	if err == nil && stored.Manifest != nil {
		_, err = artifact.Walk(ctx, p, stored)
	}
	if err == nil && len(p.warnings) > 0 {
		err = errors.New(p.warnings[0].Message)
	}
	return err
}

// refuseLossBehindOmission fails a root that leaves a failed artifact out while it loses a source of its own. That source
// may be the failed artifact's, under an earlier name, in another directory or written by hand.
func (r *run) refuseLossBehindOmission(root *guardedArtifact) {
	kept := r.kept[root.spec.Name]
	if kept == nil || len(kept.omitted) == 0 {
		return
	}
	for _, forecast := range root.guarded.Verdict().Forecasts {
		for _, e := range forecast.Effects {
			isOwn := e.Held.Owner.Artifact != nil && e.Held.Owner.Artifact.Config.Name == root.spec.Name
			if isOwn && e.Next == nil && e.ID.Group == flux.SourceGroup {
				cause := fmt.Errorf("it may be what %s reads, which this push would remove", e.ID)
				r.add(root.spec.Name, report.Findings(cannotKeep(root.spec, kept.omitted, cause))...)
				markFailed(r, root)
				return
			}
		}
	}
}
