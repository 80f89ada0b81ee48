package pipeline

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
)

// Stamp overrides what goes into every manifest. Its zero value overrides nothing.
type Stamp struct {
	Source, Revision string
	// Epoch sets the creation time to the Unix epoch.
	Epoch       bool
	Annotations map[string]string
	MediaTypes  string
}

// origin says where and when the config's directory was committed.
func (r *run) origin() (provenance.Info, error) {
	origin, warnings, err := provenance.Detect(r.Config.Dir, r.Remotes.Getenv)
	r.add("", warnings...)
	origin.Source = cmp.Or(r.Stamp.Source, origin.Source)
	origin.Revision = cmp.Or(r.Stamp.Revision, origin.Revision)
	if r.Stamp.Epoch {
		origin.Created = time.Time{}
	}
	return origin, err
}

// packedArtifact is an artifact that passed its check, as a layer and a manifest.
type packedArtifact struct {
	*checkedArtifact
	artifact *pack.Artifact
	// uncommitted has the files for which it is marked as dirty.
	uncommitted []tree.Origin
}

func (r *run) pack(ctx context.Context, a *checkedArtifact, origin provenance.Info) (*packedArtifact, error) {
	m := r.metadata(a.composedArtifact, origin)
	uncommitted := r.uncommitted(ctx, a.composedArtifact, origin, m.Annotations)
	m.Dirty = len(uncommitted) > 0
	artifact, err := pack.Pack(a.content.Files, m)
	if err != nil {
		return nil, report.Locate(err, a.spec.At)
	}
	return &packedArtifact{a, artifact, uncommitted}, nil
}

// metadata returns what the artifact's manifest says about it.
func (r *run) metadata(a *composedArtifact, origin provenance.Info) pack.Metadata {
	m := pack.Metadata{
		Source: origin.Source, Revision: origin.Revision, Created: origin.Created,
		Pinned:        a.pinnedRefs,
		IsLibrary:     a.content.IsLibrary,
		Revisions:     map[string]string{},
		Annotations:   map[string]string{},
		ContentTag:    a.spec.ContentTag == nil || *a.spec.ContentTag,
		StandardTypes: cmp.Or(r.Stamp.MediaTypes, a.spec.MediaTypes) == config.MediaTypesOCI,
	}
	maps.Copy(m.Annotations, a.spec.Annotations)
	maps.Copy(m.Annotations, r.Stamp.Annotations)
	for _, p := range a.content.Paths {
		if !a.content.Guessed {
			m.Paths = append(m.Paths, p.Dir)
		}
	}
	for _, s := range a.content.Pins() {
		m.Revisions[s.Name] = strings.TrimSpace(s.URL + " " + s.Revision)
	}
	return m
}
