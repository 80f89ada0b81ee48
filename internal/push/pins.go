package push

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Pins is what promoted manifests pin by digest, directly or not.
type Pins struct {
	// Untagged are the pinned manifests that no promotion has. They are for
	// SignPinned, and must not be applied.
	Untagged []*Plan
	direct   map[*Plan][]*Plan
}

// Of returns the sorted URLs of all that p pins.
func (pins Pins) Of(p *Plan) []string {
	seen := map[string]bool{}
	for queue := slices.Clone(pins.direct[p]); len(queue) > 0; queue = queue[1:] {
		if url := queue[0].published().URL(); !seen[url] {
			seen[url], queue = true, append(queue, pins.direct[queue[0]]...)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

func (p *Plan) published() ociref.Ref { return p.Repository.WithDigest(p.Digest) }

// ResolvePins reads what the plans of promotions pin, and fails if a digest is
// missing or a pin cannot be read. What was published says what it pins, whatever
// the config says today: it decides the plans' levels, and which optional ones are Absent.
func ResolvePins(ctx context.Context, client *registry.Client, promotions []Promotion, plans []*Plan) (Pins, error) {
	pins := Pins{direct: map[*Plan][]*Plan{}}
	promoted, known := map[ociref.Repository][]*Plan{}, map[ociref.Ref][]*Plan{}
	below, reached := map[*Plan][]*Plan{}, map[*Plan]bool{}
	var level []*Plan
	for i, p := range plans {
		promoted[p.Repository] = append(promoted[p.Repository], p)
		if p.Status != Absent {
			known[p.published()] = append(known[p.published()], p)
		}
		if !promotions[i].Optional {
			reached[p], level = true, append(level, p)
		}
	}
	for len(level) > 0 {
		var next []*Plan
		var unread [][]*Plan
		beside := map[*Plan]string{}
		for _, parent := range level {
			refs, err := pack.PinnedOf(parent.published().URL(), parent.Annotations)
			if err != nil {
				return Pins{}, blame(parent, err)
			}
			for _, pin := range refs {
				children := known[pin]
				if pin.Digest == "" {
					children = followed(promoted[pin.Repository], pin.Tag)
				} else if children == nil {
					child := &Plan{Target: Target{Name: parent.Name, Repository: pin.Repository}, Digest: pin.Digest}
					children, pins.Untagged, unread = []*Plan{child}, append(pins.Untagged, child), append(unread, []*Plan{child})
					// A repository that this run promotes in is not a copy's origin.
					if known[pin] = children; promoted[pin.Repository] == nil {
						beside[child] = parent.Repository.Host
					}
				}
				if below[parent] = append(below[parent], children...); pin.Digest != "" {
					pins.direct[parent] = append(pins.direct[parent], children...)
				}
				for _, child := range children {
					if !reached[child] {
						reached[child], next = true, append(next, child)
					}
				}
			}
		}
		if err := forEach(ctx, unread, func(job []*Plan) error { return blame(job[0], readPin(ctx, client, job[0], beside[job[0]])) }); err != nil {
			return Pins{}, err
		}
		level = next
	}
	done := map[*Plan]bool{}
	for _, p := range plans {
		if raiseLevel(p, below, done); !reached[p] {
			p.Status = Absent
		}
	}
	return pins, nil
}

// followed returns the plans of the artifact whose clusters watch tag.
func followed(plans []*Plan, tag string) []*Plan {
	return slices.DeleteFunc(slices.Clone(plans), func(p *Plan) bool {
		return p.Status == Absent || !slices.Contains(p.UsualTags, tag) && !slices.Contains(p.Tags, tag)
	})
}

// readPin looks on the host beside first, unless that is "": what pins p may be a
// copy, which has p's repository on its own host.
func readPin(ctx context.Context, client *registry.Client, p *Plan, beside string) error {
	var m *registry.Manifest
	var err error
	if copied := p.published(); beside != "" && beside != copied.Host {
		copied.Host = beside
		// Some registries deny a repository that they lack, so any failure leads on.
		if m, err = client.Manifest(ctx, copied); err == nil {
			p.Repository = copied.Repository
		}
	}
	if m == nil {
		m, err = client.Manifest(ctx, p.published())
	}
	switch {
	case errors.Is(err, registry.ErrNotFound):
		return report.Errorf(report.RulePinned, report.Place{}, "the pinned %s is missing, so clusters could not apply it", p.published().URL()).
			Fix("restore it with `fluxpack copy`, or push again and promote that; keep the registry from removing content tags")
	case err != nil:
		return err
	}
	p.manifest, p.Annotations = blobOf(m), m.Annotations
	return nil
}

// raiseLevel puts p above all that it pins. Artifacts that follow each other's
// tags have no right order, and get some order.
func raiseLevel(p *Plan, below map[*Plan][]*Plan, done map[*Plan]bool) {
	if done[p] {
		return
	}
	done[p] = true
	for _, child := range below[p] {
		raiseLevel(child, below, done)
		p.Level = max(p.Level, child.Level+1)
	}
}

// SignPinned signs the Untagged of Pins, unless signer is nil. It must end before Apply begins.
func SignPinned(ctx context.Context, client *registry.Client, pinned []*Plan, signer Signer) ([]report.Finding, error) {
	if signer == nil {
		return nil, nil
	}
	// Two pins may have led to one copy.
	err := forEach(ctx, groupByContent(pinned), func(group []*Plan) (err error) {
		p := group[0]
		p.SignerWarnings, err = signer.Ensure(ctx, client, p.Repository, p.manifest)
		return blame(p, err)
	})
	var warnings []report.Finding
	for _, p := range pinned {
		warnings = append(warnings, p.SignerWarnings...)
	}
	return warnings, err
}
