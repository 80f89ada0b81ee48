package push

import (
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Promotion is a Target whose manifest is published already. It has no Artifact.
type Promotion struct {
	Target
	// From is a tag or a digest of the same repository.
	From string
	// Optional is for one that is promoted only because another pins it. Unless From
	// holds what is pinned, its plan gets the status Absent, and there is no error.
	Optional bool
}

// Absent is the status of an optional promotion with nothing to promote. Such a
// plan must not be applied.
const Absent Status = "absent"

// PreparePromotions is Prepare for manifests that are published already. It
// resolves every one before Apply moves any tag.
func PreparePromotions(ctx context.Context, client *registry.Client, promotions []Promotion) ([]*Plan, error) {
	plans, jobs := make([]*Plan, len(promotions)), make([][]*Plan, len(promotions))
	asked := map[*Plan]Promotion{}
	for i, promotion := range promotions {
		plans[i] = &Plan{Target: promotion.Target}
		jobs[i], asked[plans[i]] = plans[i:i+1], promotion
	}
	if err := checkTags(plans); err != nil {
		return nil, err
	}
	err := forEach(ctx, jobs, func(job []*Plan) error {
		return inArtifact(job[0].Name, preparePromotion(ctx, client, job[0], asked[job[0]]))
	})
	if err != nil {
		return nil, err
	}
	return plans, nil
}

func preparePromotion(ctx context.Context, client *registry.Client, p *Plan, asked Promotion) error {
	from := p.Repository.WithTag(asked.From)
	if ociref.CheckDigest(asked.From) == nil {
		from = p.Repository.WithDigest(asked.From)
	}
	m, err := client.Manifest(ctx, from)
	switch {
	case errors.Is(err, registry.ErrNotFound) && asked.Optional:
		p.Status = Absent
		return nil
	case errors.Is(err, registry.ErrNotFound):
		return report.Errorf(report.RuleTag, report.Place{}, "there is no %s to promote", from.URL()).
			Fix("see what there is with `fluxpack list %s`", p.Repository.URL())
	case err != nil:
		return err
	}
	s := newRepoState(client, Target{Repository: p.Repository})
	for _, tag := range p.Tags {
		if _, err := s.lookup(ctx, tag); err != nil {
			return err
		}
	}
	p.manifest, p.Annotations = m, m.Annotations
	p.decide(s)
	return nil
}

// ManifestAnnotations returns those of the manifest that the tags will hold.
func (p *Plan) ManifestAnnotations() map[string]string { return p.manifest.Annotations }
