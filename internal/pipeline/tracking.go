package pipeline

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
)

// Tracking names the tags whose history a command reads or adds to.
type Tracking struct {
	// Ref, unless nil, is one repository, whatever the config says.
	Ref *ociref.Ref
	// Tag replaces the address's tag, or each artifact's first. Captures fill it.
	Tag string
}

// trackedArtifact is an artifact with the state of one of its tags.
type trackedArtifact struct {
	*selectedArtifact
	push.Tracked
	status report.Status
}

func (a *trackedArtifact) describe(e *report.Artifact) {
	e.Status, e.Held = a.status, a.IsHeld() && a.status != report.Resumed
	if a.Manifest != nil {
		a.describeDigest(e, a.Digest())
	}
}

// setAuthor sets who writes the run's history records, and when.
func (r *run) setAuthor(action history.Action) {
	getenv := r.Remotes.Getenv
	r.author = history.Author{
		Action: action, Time: time.Now().UTC().Truncate(time.Millisecond), Actor: provenance.Actor(getenv), Run: provenance.RunURL(getenv),
	}
}

// selectTracked selects the artifacts that the request names, each with one tag. Those that they pin are not among them.
func (r *run) selectTracked(ctx context.Context, which Tracking) ([]*selectedArtifact, error) {
	var tags []string
	if which.Tag != "" {
		tags = []string{which.Tag}
	}
	if ref := which.Ref; ref != nil {
		if ref.Digest != "" {
			return nil, report.Usagef("a digest has no history").Fix("write %s:TAG", ref.Repository.URL())
		}
		if tags == nil {
			tags = []string{ref.Identifier()}
		}
		_, err := r.selectRef(candidate{spec: config.Artifact{Name: path.Base(ref.Path)}}, *ref, tags)
		return r.selected, err
	}
	if _, err := r.selectPublishable(ctx, tags, ""); err != nil {
		return nil, err
	}
	r.narrow(func(a *selectedArtifact) bool { return selects(r.Names, a.spec.Name) })
	for _, a := range r.selected {
		a.tags = a.tags[:1]
	}
	return r.selected, nil
}

// narrow drops artifacts from the selection, before any stage has recorded a value for them.
func (r *run) narrow(keep func(*selectedArtifact) bool) {
	r.selected = slices.DeleteFunc(slices.Clone(r.selected), func(a *selectedArtifact) bool { return !keep(a) })
	for i, a := range r.selected {
		a.index = i
	}
}

func (r *run) track(ctx context.Context, selected []*selectedArtifact) []*trackedArtifact {
	r.Progress.Stage("Reading", len(selected), "artifact")
	return runStage(ctx, r, downloadWorkers, selected, func(a *selectedArtifact) (*trackedArtifact, error) {
		tracked, err := push.Track(ctx, r.Remotes.Registry, a.spec.Repository.WithTag(a.tags[0]))
		return &trackedArtifact{a, tracked, report.Unchanged}, err
	})
}
