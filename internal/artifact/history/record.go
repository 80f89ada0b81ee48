// Package history keeps the moves of a tag in the tag's own repository. docs/history.md describes the stored format.
//
// A record is an OCI index with one child, the version that the tag gets. So it needs no blob and no referrers API,
// and a registry that collects untagged manifests keeps that version. Each record has a tag of its own, which is
// written once and never moves.
//
// A record is written before its move, so that no move goes unrecorded when a run is killed. A Log tells the records
// whose move never happened from the others.
package history

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Action is the command that wrote a record.
type Action string

// The actions.
const (
	Push    Action = "push"
	Promote Action = "promote"
	// Rollback holds the tag until a later record lifts the hold.
	Rollback Action = "rollback"
	// Resume lifts a hold, and moves nothing.
	Resume Action = "resume"
	// Found is no move. It keeps a version that the tag held before its history began, and that no content tag keeps.
	Found Action = "found"
)

// IsUndoable reports whether a rollback can undo such a move.
func (a Action) IsUndoable() bool { return a != Rollback && a != Resume }

// formatVersion changes only if an older reader would misread a record. Annotations can be added without that.
const formatVersion = "1"

// The annotations of a record.
const (
	prefix        = "io.fluxpack.history."
	keyVersion    = prefix + "version"
	keyTag        = prefix + "tag"
	keyAction     = prefix + "action"
	keyPrevious   = prefix + "previous-digest"
	keyActor      = prefix + "actor"
	keyRun        = prefix + "run"
	keySource     = prefix + "source"
	keyRevision   = prefix + "revision"
	keyCommitTime = prefix + "commit-time"
	keyTime       = "org.opencontainers.image.created"
)

// Author is what all the records of one run share.
type Author struct {
	Action Action
	// Time is when the run began to publish. It is equal in all its records, which is how they are known to belong together.
	Time time.Time
	// Actor is the person who started the run, and Run the address of its log. Either may be "".
	Actor, Run string
}

// Record is one move of a tag.
type Record struct {
	Author
	// Name is set once the record is stored or read.
	Name Name
	// Tag moves from Previous, which is "" for a new tag, to Digest.
	Tag, Digest, Previous string
	// Commit is the run's. It is later than the manifest's own where a commit went back to earlier content.
	Commit report.Commit
	// OwnDigest is that of the record's index. It is set once the record is stored or read.
	OwnDigest string
}

// Encode returns the index that stores r as number sequence of its tag, and r as Decode would return it.
// version is the manifest that the tag gets.
func Encode(r Record, sequence int, version *registry.Manifest) (Record, []byte) {
	r.Time = r.Time.UTC()
	annotations := map[string]string{
		keyVersion: formatVersion, keyTag: r.Tag, keyAction: string(r.Action), keyPrevious: r.Previous,
		keyTime: r.Time.Format(time.RFC3339Nano), keyActor: r.Actor, keyRun: r.Run,
		keySource: r.Commit.Source, keyRevision: r.Commit.Revision, keyCommitTime: r.Commit.Created,
	}
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	child := v1.Descriptor{
		MediaType: types.MediaType(version.MediaType), Size: int64(len(version.Raw)),
		Digest: v1.Hash{Algorithm: "sha256", Hex: hexOf(version.Digest)},
		// Some registries demand a platform of each child. This is the one that Docker gives to attestations.
		Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"},
	}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{child}, Annotations: annotations}
	raw, _ := json.Marshal(index) // it holds only strings and numbers
	r.Digest, r.OwnDigest = version.Digest, ociref.DigestOf(raw)
	r.Name = Name{Sequence: sequence, Action: r.Action, Hash: hexOf(r.OwnDigest)[:8], Key: KeyOf(r.Tag)}
	return r, raw
}

// Decode reads the manifest that is stored under name in repo.
func Decode(repo ociref.Repository, name Name, m *registry.Manifest) (Record, error) {
	at, a := repo.WithTag(name.String()).URL(), m.Annotations
	if version := a[keyVersion]; version != "" && version != formatVersion {
		return Record{}, report.Errorf(report.RuleHistory, report.Place{}, "%s is a history record of version %q", at, version).
			Fix("upgrade fluxpack, which reads version %s", formatVersion)
	}
	r := Record{
		Author: Author{Action: Action(a[keyAction]), Actor: a[keyActor], Run: a[keyRun]},
		Name:   name, Tag: a[keyTag], Previous: a[keyPrevious], OwnDigest: m.Digest,
		Commit: report.Commit{Source: a[keySource], Revision: a[keyRevision], Created: a[keyCommitTime]},
	}
	if len(m.Children) == 1 {
		r.Digest = m.Children[0].Digest.String()
	}
	var err error
	r.Time, err = time.Parse(time.RFC3339, a[keyTime])
	var fault string
	switch {
	case a[keyVersion] == "":
		fault = "it lacks the annotation " + keyVersion
	case ociref.CheckDigest(r.Digest) != nil:
		fault = "it is not an index of one manifest"
	case r.Previous != "" && ociref.CheckDigest(r.Previous) != nil:
		fault = keyPrevious + " is not a digest"
	case err != nil:
		fault = keyTime + " is not a time"
	case r.Action != name.Action || KeyOf(r.Tag) != name.Key:
		fault = fmt.Sprintf("it is about a %q of the tag %q", r.Action, r.Tag)
	default:
		return r, nil
	}
	return Record{}, report.Errorf(report.RuleHistory, report.Place{}, "%s is named like a history record, but %s", at, fault).
		Fix("find out who wrote that tag, and delete it")
}
