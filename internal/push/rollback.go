package push

import (
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// Tracked is a tag with what it holds, and its history.
type Tracked struct {
	Ref ociref.Ref
	// Manifest is nil if the tag does not exist.
	Manifest *registry.Manifest
	Log      *history.Log
}

// Track reads a tag, and lists its records.
func Track(ctx context.Context, client *registry.Client, tag ociref.Ref) (Tracked, error) {
	logs, err := history.List(ctx, client, tag.Repository)
	if err != nil {
		return Tracked{}, err
	}
	return TrackIn(ctx, client, tag, logs)
}

// TrackIn is Track for a caller that has listed the repository's records.
func TrackIn(ctx context.Context, client *registry.Client, tag ociref.Ref, logs history.Logs) (Tracked, error) {
	m, err := client.Manifest(ctx, tag)
	if errors.Is(err, registry.ErrNotFound) {
		err = nil
	}
	return Tracked{tag, m, logs.Of(tag.Tag)}, err
}

// Digest returns what the tag holds, or "".
func (t Tracked) Digest() string {
	if t.Manifest == nil {
		return ""
	}
	return t.Manifest.Digest
}

// IsHeld reports whether a rollback holds the tag. A hold ends with its tag.
func (t Tracked) IsHeld() bool {
	_, isHeld := t.Log.Hold()
	return isHeld && t.Manifest != nil
}

// Unfinished returns the digest that a killed rollback was about to give the tag, or "".
func (t Tracked) Unfinished(ctx context.Context) (string, error) {
	hold, isHeld := t.Log.Hold()
	if !isHeld {
		return "", nil
	}
	records, err := t.Log.Read(ctx, hold)
	if len(records) == 0 || records[0].Previous != t.Digest() || records[0].Digest == t.Digest() {
		return "", err
	}
	return records[0].Digest, nil
}

// Resume lifts the hold on a tag, and moves nothing. The record keeps the commit that later pushes are compared with.
func (t Tracked) Resume(ctx context.Context, author history.Author) error {
	latest, _, err := t.Log.Latest(ctx, t.Digest())
	if err != nil && ctx.Err() != nil {
		return err
	}
	// A hold must be easy to lift, so an unreadable record only costs the new one its commit.
	r := history.Record{Author: author, Tag: t.Ref.Tag, Previous: t.Digest()}
	if latest.Digest == t.Digest() {
		r.Commit = latest.Commit
	}
	return t.Log.Append(ctx, r, t.Manifest)
}
