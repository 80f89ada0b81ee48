package push

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// entry is a move that has yet to be recorded.
type entry struct {
	log *history.Log
	tag string
	// from is what the tag holds, or nil.
	from *registry.Manifest
	// isFromRecorded says that the log has the move that gave the tag from.
	isFromRecorded bool
}

// consultHistory reads the history of those of tags that are about to change. It refuses to move a held tag, gives each
// replaced version the commit that its record names, and returns the moves to record.
//
// Holds count whatever the config says, since a run with no config, or of version 1, must not undo a rollback.
func (p *Plan) consultHistory(ctx context.Context, client *registry.Client, tags []string, judge *guard.Judge) []entry {
	tags = slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		return p.seen[tag] == nil && (!p.isRecorded(tag) || p.History != config.HistoryOn)
	})
	if len(tags) == 0 {
		return nil
	}
	logs, err := history.List(ctx, client, p.Repository)
	if err != nil {
		// A login that may push need not be allowed to list. It has been enough for a config without history, and stays so.
		if p.History == config.HistoryOn || p.Author.Action == history.Rollback || !registry.IsRefusal(err) {
			judge.Fail(err)
		}
		return nil
	}
	var entries []entry
	for _, tag := range tags {
		e := entry{log: logs.Of(tag), tag: tag, from: p.seen[tag]}
		if e.from != nil {
			p.refuseIfHeld(ctx, e, judge)
			e.isFromRecorded = p.useRecordedCommit(ctx, e, judge)
		}
		isBegun := p.History == config.HistoryIfBegun && len(e.log.Names) > 0
		if p.Author.Action == history.Rollback || p.isRecorded(tag) && (p.History == config.HistoryOn || isBegun) {
			entries = append(entries, e)
		}
	}
	return entries
}

// isRecorded reports whether tag is one that is promoted, or that clusters watch.
func (p *Plan) isRecorded(tag string) bool {
	isPromoted := p.Author.Action == history.Promote || p.Author.Action == history.Rollback
	return isPromoted || tag == p.Tags[0] || len(p.UsualTags) > 0 && tag == p.UsualTags[0]
}

// changingTags returns the tags that will move. A rollback also holds a tag that is at its target already.
func (p *Plan) changingTags() []string {
	if p.Author.Action == history.Rollback {
		return p.Tags
	}
	return slices.Concat(p.watchedTags, p.otherTags)
}

func (p *Plan) refuseIfHeld(ctx context.Context, e entry, judge *guard.Judge) {
	hold, isHeld := e.log.Hold()
	if !isHeld || p.Author.Action == history.Rollback {
		return
	}
	// The record only adds who and when, so the refusal does not depend on reading it.
	var by history.Author
	if records, _ := e.log.Read(ctx, hold); len(records) > 0 {
		by = records[0].Author
	}
	judge.Fail(guard.Held(p.Repository.WithTag(e.tag), by, p.ResumeCommand(e.tag)))
}

// ResumeCommand returns the command line that lifts the hold on one of the target's tags.
func (t Target) ResumeCommand(tag string) string {
	switch {
	case t.IsUnnamed:
		return "fluxpack resume " + t.Repository.WithTag(tag).URL()
	case len(t.UsualTags) > 0 && tag == t.UsualTags[0]:
		return "fluxpack resume " + t.Name
	}
	return "fluxpack resume " + t.Name + " --tag " + tag
}

// useRecordedCommit has the guards judge the replaced version by the commit of the run that last moved the tag. After a
// revert the manifest names the first commit that had its content, and a late pipeline would seem newer than that.
func (p *Plan) useRecordedCommit(ctx context.Context, e entry, judge *guard.Judge) (isRecorded bool) {
	commit, isRecorded, err := recordedCommit(ctx, e.log, e.from)
	if err != nil {
		judge.Warn(report.Warningf(report.RuleHistory, report.Place{},
			"a late pipeline after a revert is not refused, since the history cannot be read: %v", err))
	}
	for i, held := range p.Replaced {
		if commit != nil && held.Digest == e.from.Digest {
			p.Replaced[i].Annotations = guard.WithCommit(held.Annotations, *commit)
		}
	}
	return isRecorded
}

// recordedCommit returns the commit of the run that gave a tag the manifest m, or nil.
func recordedCommit(ctx context.Context, log *history.Log, m *registry.Manifest) (_ *report.Commit, isRecorded bool, _ error) {
	latest, isRecorded, err := log.Latest(ctx, m.Digest)
	if !isRecorded || latest.Commit.Revision == "" {
		return nil, isRecorded, err
	}
	return &latest.Commit, true, nil
}

// record writes the plan's entries. Its manifest has been uploaded and signed.
func (p *Plan) record(ctx context.Context, client *registry.Client) error {
	for ; len(p.entries) > 0; p.entries = p.entries[1:] {
		e := p.entries[0]
		r := history.Record{Author: p.Author, Tag: e.tag}
		if e.from != nil {
			r.Previous = e.from.Digest
			p.keepUnrecorded(ctx, client, e)
		}
		if commit := guard.CommitOf(p.Annotations); commit != nil {
			r.Commit = *commit
		} else {
			r.Commit.Revision = pack.RevisionOf(p.Annotations)
		}
		if err := p.pinByDigest(ctx, client); err != nil {
			return err
		}
		if err := e.log.Append(ctx, r, p.manifest); err != nil {
			return err
		}
	}
	return nil
}

// pinByDigest writes a manifest under its digest if only tags that can move may be keeping it. Gitea drops such
// a manifest when its last tag moves, even though an index names it.
func (p *Plan) pinByDigest(ctx context.Context, client *registry.Client) error {
	if p.isPinned || hasContentTag(p.manifest) {
		return nil
	}
	err := p.put(ctx, client, p.Repository.WithDigest(p.Digest))
	p.isPinned = err == nil
	return err
}

// keepUnrecorded keeps the version that a tag leaves, where neither a record nor a content tag does, so that the first
// move of a history can be rolled back too. A version that cannot be kept, as when its layer is lost, blocks nothing.
func (p *Plan) keepUnrecorded(ctx context.Context, client *registry.Client, e entry) {
	if e.isFromRecorded || hasContentTag(e.from) || e.from.Digest == p.Digest {
		return
	}
	found := history.Record{Author: p.Author, Tag: e.tag, Previous: e.from.Digest}
	found.Action = history.Found
	at := p.Repository.WithDigest(e.from.Digest)
	err := client.PutManifest(ctx, at, e.from.MediaType, e.from.Raw)
	if err == nil {
		err = e.log.Append(ctx, found, e.from)
	}
	if err != nil {
		p.warnLate(report.Warningf(report.RuleHistory, report.Place{}, "nothing keeps %s for a rollback: %v", at.URL(), err))
	}
}

func hasContentTag(m *registry.Manifest) bool { return m.Annotations[pack.ContentTagAnnotation] != "" }
