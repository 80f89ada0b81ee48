package pipeline

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config"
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
	r.report.Add("", warnings...)
	origin.Source = cmp.Or(r.Stamp.Source, origin.Source)
	origin.Revision = cmp.Or(r.Stamp.Revision, origin.Revision)
	if r.Stamp.Epoch {
		origin.Created = time.Time{}
	}
	return origin, err
}

func (r *run) metadata(j *job, origin provenance.Info) pack.Metadata {
	m := pack.Metadata{
		Source: origin.Source, Revision: origin.Revision, Created: origin.Created,
		Pinned:        j.pinned,
		Pins:          map[string]string{},
		Annotations:   map[string]string{},
		ContentTag:    j.spec.ContentTag == nil || *j.spec.ContentTag,
		StandardTypes: cmp.Or(r.Stamp.MediaTypes, j.spec.MediaTypes) == config.MediaTypesOCI,
	}
	maps.Copy(m.Annotations, j.spec.Annotations)
	maps.Copy(m.Annotations, r.Stamp.Annotations)
	for _, p := range j.composed.Paths {
		if !j.composed.Guessed {
			m.Paths = append(m.Paths, p.Dir)
		}
	}
	for _, s := range j.entry.Sources {
		if s.Revision != "" {
			m.Pins[s.Name] = strings.TrimSpace(s.URL + " " + s.Revision)
		}
	}
	return m
}
