package history

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// Logs is the history of all tags of a repository, by KeyOf the tag.
type Logs struct {
	client     *registry.Client
	repository ociref.Repository
	names      map[string][]Name
}

// List finds the records of a repository, which need not exist. It reads none of them.
func List(ctx context.Context, client *registry.Client, repo ociref.Repository) (Logs, error) {
	tags, err := client.Tags(ctx, repo)
	if errors.Is(err, registry.ErrNotFound) {
		err = nil
	}
	return Among(client, repo, tags), err
}

// Among is List for a caller that has the repository's tags.
func Among(client *registry.Client, repo ociref.Repository, tags []string) Logs {
	logs := Logs{client, repo, map[string][]Name{}}
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(tags))) {
		if name, is := ParseName(tag); is {
			logs.names[name.Key] = append(logs.names[name.Key], name)
		}
	}
	for _, names := range logs.names {
		slices.SortStableFunc(names, func(a, b Name) int { return cmp.Compare(b.Sequence, a.Sequence) })
	}
	return logs
}

// Of returns the history of one tag, which is empty if it has no record.
func (l Logs) Of(tag string) *Log { return &Log{l.client, l.repository, l.names[KeyOf(tag)]} }

// All returns the history of each tag that has one, sorted by tag.
func (l Logs) All() []*Log {
	var all []*Log
	for _, key := range slices.Sorted(maps.Keys(l.names)) {
		all = append(all, l.Of(key))
	}
	return all
}

// Log is the history of one tag. It is not safe for concurrent use.
type Log struct {
	client     *registry.Client
	repository ociref.Repository
	// Names has the newest record first.
	Names []Name
}

// Hold returns the name of the rollback that holds the tag, if one does. It holds even if its run was killed before the move.
func (l *Log) Hold() (Name, bool) {
	for _, name := range l.Names {
		if name.Sequence == l.Names[0].Sequence && name.Action == Rollback {
			return name, true
		}
	}
	return Name{}, false
}

// Append stores r, whose Digest it sets to that of version. The repository must have that manifest.
func (l *Log) Append(ctx context.Context, r Record, version *registry.Manifest) error {
	sequence := 1
	if len(l.Names) > 0 {
		sequence += l.Names[0].Sequence
	}
	r, raw := Encode(r, sequence, version)
	if err := l.client.PutManifest(ctx, l.repository.WithTag(r.Name.String()), string(types.OCIImageIndex), raw); err != nil {
		return err
	}
	l.Names = slices.Concat([]Name{r.Name}, l.Names)
	return nil
}

// Read downloads records. It leaves out one that was deleted after it was listed.
func (l *Log) Read(ctx context.Context, names ...Name) ([]Record, error) {
	records := make([]Record, len(names))
	jobs := make([]*Record, len(names))
	for i, name := range names {
		records[i].Name, jobs[i] = name, &records[i]
	}
	err := batch.Run(ctx, jobs, func(*Record) string { return l.repository.Host }, func(r *Record) error {
		m, err := l.client.Manifest(ctx, l.repository.WithTag(r.Name.String()))
		if errors.Is(err, registry.ErrNotFound) {
			return nil
		}
		if err == nil {
			*r, err = Decode(l.repository, r.Name, m)
		}
		return err
	})
	return slices.DeleteFunc(records, func(r Record) bool { return r.Digest == "" }), err
}

// Moves yields the records that took effect, newest first. current is the digest that the tag holds, or "".
// It downloads few records at first and then more at a time, so a caller that wants only the newest pays for one.
func (l *Log) Moves(ctx context.Context, current string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for names, size := l.Names, 1; len(names) > 0; size *= 4 {
			end := min(size, len(names))
			for end < len(names) && names[end].Sequence == names[end-1].Sequence {
				end++
			}
			records, err := l.Read(ctx, names[:end]...)
			if err != nil {
				yield(Record{}, err)
				return
			}
			for _, r := range Effective(records, current) {
				current = r.Previous
				if r.Action != Found && !yield(r, nil) {
					return
				}
			}
			names = names[end:]
		}
	}
}

// Latest returns the record of the move that gave the tag its current digest. It reports false if there is none, as
// when another tool has moved the tag since.
func (l *Log) Latest(ctx context.Context, current string) (Record, bool, error) {
	for r, err := range l.Moves(ctx, current) {
		return r, err == nil && r.Digest == current, err
	}
	return Record{}, false, nil
}

// Effective returns those of a tag's records whose move happened. records and the result have the newest first.
//
// It follows the digests back from current. A record is left out if the tag was still at its previous digest
// afterwards, or if another run that overlapped with its own won. A gap in the chain is a move by another tool.
func Effective(records []Record, current string) []Record {
	var effective []Record
	for len(records) > 0 {
		end := 1
		for end < len(records) && records[end].Name.Sequence == records[0].Name.Sequence {
			end++
		}
		rivals := slices.Clone(records[:end])
		slices.SortStableFunc(rivals, func(a, b Record) int { return b.Time.Compare(a.Time) })
		winner := slices.IndexFunc(rivals, func(r Record) bool { return r.Digest == current })
		if winner < 0 {
			winner = slices.IndexFunc(rivals, func(r Record) bool { return r.Previous != current })
		}
		if winner >= 0 {
			effective, current = append(effective, rivals[winner]), rivals[winner].Previous
		}
		records = records[end:]
	}
	return effective
}

// Undoable returns the move that a rollback would undo, whose Previous is what the tag goes back to. It reports false
// if the tag has held nothing before. Rollbacks are not undone: each goes one version further back.
func (l *Log) Undoable(ctx context.Context, current string) (Record, bool, error) {
	isNewest := true
	for r, err := range l.Moves(ctx, current) {
		switch {
		case err != nil:
			return Record{}, false, err
		case isNewest && r.Digest != current:
			// Another tool made the last move, some time after this record.
			return Record{Author: Author{Time: r.Time}, Tag: r.Tag, Digest: current, Previous: r.Digest}, true, nil
		case r.Digest == current && r.Action.IsUndoable():
			return r, r.Previous != "", nil
		}
		isNewest = false
	}
	return Record{}, false, nil
}
