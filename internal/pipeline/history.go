package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

// History reports the moves of the artifacts' tags, newest first. Where no tag is named, it reports those of every tag
// of their repositories that has a history.
func History(ctx context.Context, req Request, which Tracking) *report.Report {
	r := start(req)
	selected, err := r.selectTracked(ctx, which)
	if err != nil {
		return r.finish(err)
	}
	owners := r.otherTags(which)
	isOneTag := which.Tag != "" || which.Ref != nil && which.Ref.Tag != ""
	r.Progress.Stage("Reading", len(selected), "artifact")
	read := runStage(ctx, r, downloadWorkers, selected, func(a *selectedArtifact) (*artifactMoves, error) {
		return r.readHistory(ctx, a, func(tag string) bool {
			owner := owners[a.spec.Repository.WithTag(tag)]
			return !isOneTag && (owner == "" || owner == a.spec.Name)
		})
	})
	var moves []recordedMove
	for _, a := range read {
		r.tracked, moves = append(r.tracked, a.trackedArtifact), append(moves, a.moves...)
	}
	r.history = inOrder(moves)
	if len(moves) == 0 && !r.failed() {
		r.add("", report.Warningf(report.RuleHistory, report.Place{}, "no move has been recorded").
			Fix("a push or promotion that moves a tag records it under `version: 2`, or with `history: true`"))
	}
	return r.finish(nil)
}

// otherTags returns the artifact that the config gives each tag to, for artifacts that share a repository.
func (r *run) otherTags(which Tracking) tagOwners {
	owners := tagOwners{}
	if which.Ref != nil {
		return owners
	}
	for _, t := range r.Config.Artifacts {
		if t.Each == nil {
			_ = owners.claim(t.Artifact, t.Tags) // the selection has refused tags with two owners
		}
	}
	for _, a := range r.selected {
		_ = owners.claim(a.spec, a.spec.Tags)
	}
	return owners
}

// artifactMoves is an artifact with the moves of its tags.
type artifactMoves struct {
	*trackedArtifact
	moves []recordedMove
}

type recordedMove struct {
	history.Record
	artifact string
	// repository tells apart the moves of artifacts that share a tag's name.
	repository ociref.Repository
}

// readHistory reads the moves of a's own tag, and of the other tags of its repository that wants accepts.
func (r *run) readHistory(ctx context.Context, a *selectedArtifact, wants func(tag string) bool) (*artifactMoves, error) {
	client, repo := r.Remotes.Registry, a.spec.Repository
	logs, err := history.List(ctx, client, repo)
	if err != nil {
		return nil, err
	}
	own, err := push.TrackIn(ctx, client, repo.WithTag(a.tags[0]), logs)
	if err != nil {
		return nil, err
	}
	read := &artifactMoves{trackedArtifact: &trackedArtifact{a, own, report.Unchanged}}
	for _, log := range logs.All() {
		// The key is the tag itself, but for the few that are hashed. Only their records spell those.
		if key := log.Names[0].Key; key != history.KeyOf(own.Ref.Tag) && !wants(key) {
			continue
		}
		records, err := log.Read(ctx, log.Names...)
		if err != nil {
			return nil, err
		}
		tracked := own
		if len(records) > 0 && records[0].Tag != own.Ref.Tag {
			if !wants(records[0].Tag) {
				continue
			}
			if tracked, err = push.TrackIn(ctx, client, repo.WithTag(records[0].Tag), logs); err != nil {
				return nil, err
			}
		}
		for _, record := range history.Effective(records, tracked.Digest()) {
			if record.Action != history.Found {
				read.moves = append(read.moves, recordedMove{record, a.spec.Name, repo})
			}
		}
	}
	return read, nil
}

// inOrder lists each move once, newest first. The moves of one tag keep their order even where runners' clocks disagree.
func inOrder(moves []recordedMove) []report.Move {
	type ranked struct {
		recordedMove
		rank time.Time
	}
	var all []ranked
	seen, limit := map[ociref.Ref]bool{}, map[ociref.Ref]time.Time{}
	for _, m := range moves {
		record, tag := m.repository.WithTag(m.Name.String()), m.repository.WithTag(m.Tag)
		if seen[record] {
			continue
		}
		rank := m.Time
		if newer, has := limit[tag]; has && rank.After(newer) {
			rank = newer
		}
		seen[record], limit[tag], all = true, rank, append(all, ranked{m, rank})
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return b.rank.Compare(a.rank) })
	entries := make([]report.Move, len(all))
	for i, m := range all {
		entries[i] = report.Move{
			Artifact: m.artifact, Tag: m.Tag, Digest: m.Digest, PreviousDigest: m.Previous, Time: m.Time.UTC().Format(time.RFC3339),
			Revision: m.Commit.Revision, Action: string(m.Action), Actor: m.Actor, Run: m.Run,
		}
	}
	return entries
}
