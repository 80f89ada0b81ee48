package push

import (
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/push/guard"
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
const Absent report.Status = "absent"

// PreparePromotions is Prepare for manifests that are published already. It
// resolves every one before Apply moves any tag.
func PreparePromotions(ctx context.Context, client *registry.Client, promotions []Promotion) ([]*Plan, error) {
	plans := make([]*Plan, len(promotions))
	asked := map[*Plan]Promotion{}
	for i, promotion := range promotions {
		plans[i] = &Plan{Target: promotion.Target}
		asked[plans[i]] = promotion
	}
	if err := checkTags(plans); err != nil {
		return nil, err
	}
	err := batch.Run(ctx, plans, (*Plan).host, func(p *Plan) error {
		return inArtifact(p.Name, preparePromotion(ctx, client, p, asked[p]))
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
	verb := "promote"
	if p.Author.Action == history.Rollback {
		verb = "go back to"
	}
	m, err := client.Manifest(ctx, from)
	switch {
	case errors.Is(err, registry.ErrNotFound) && asked.Optional:
		p.Status = Absent
		return nil
	case errors.Is(err, registry.ErrNotFound):
		return report.Errorf(report.RuleTag, report.Place{}, "there is no %s to %s", from.URL(), verb).
			Fix("see what there is with `fluxpack list %s`", p.Repository.URL())
	case err != nil:
		return err
	}
	s := newRepoState(client, p.Target)
	for _, tag := range p.Tags {
		if _, err := s.lookup(ctx, tag); err != nil {
			return err
		}
	}
	p.manifest, p.Annotations = m, m.Annotations
	p.decide(s)
	if from.Tag != "" && p.movesTags() && p.History != config.HistoryOff {
		p.useCommitOf(ctx, client, from.Tag)
	}
	return nil
}

// useCommitOf has the promotion name the commit that last moved the tag that it starts at, which after a revert is later
// than the manifest's. Without a history that can be read, the guards go by the manifest, and can only be stricter.
func (p *Plan) useCommitOf(ctx context.Context, client *registry.Client, tag string) {
	logs, _ := history.List(ctx, client, p.Repository)
	if commit, _, _ := recordedCommit(ctx, logs.Of(tag), p.manifest); commit != nil {
		p.Annotations = guard.WithCommit(p.Annotations, *commit)
	}
}

// Pins is what promoted manifests pin by digest, directly or not.
type Pins struct {
	// Untagged are the pinned manifests that no promotion has. They are for
	// SignPinned, and must not be applied.
	Untagged []*Plan
	nodes    map[*Plan]*artifact.Node
}

// Of returns the sorted URLs of all that p pins by digest.
func (pins Pins) Of(p *Plan) []string {
	var urls []string
	if n := pins.nodes[p]; n != nil {
		for _, pinned := range n.PinnedByDigest() {
			urls = append(urls, pinned.Ref.WithDigest(pinned.Digest).URL())
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls)
}

// ResolvePins reads what the plans of promotions pin, and fails if a digest is
// missing or a pin cannot be read. What was published says what it pins, whatever
// the config says today: it decides the plans' levels, and which optional ones are Absent.
func ResolvePins(ctx context.Context, client *registry.Client, promotions []Promotion, plans []*Plan) (Pins, error) {
	resolver := promotionResolver{client: client, plans: map[ociref.Repository][]*Plan{}}
	var required []*Plan
	var roots []artifact.Stored
	for i, p := range plans {
		resolver.plans[p.Repository] = append(resolver.plans[p.Repository], p)
		if !promotions[i].Optional {
			required, roots = append(required, p), append(roots, p.stored())
		}
	}
	graph, err := artifact.Walk(ctx, resolver, roots...)
	if err != nil {
		return Pins{}, err
	}
	pins := Pins{nodes: map[*Plan]*artifact.Node{}}
	for i, p := range required {
		pins.nodes[p] = graph[i]
	}
	for _, n := range graph[len(roots):] {
		promoted := resolver.plansOf(n.Pin)
		for _, p := range promoted {
			if p.Digest == n.Digest {
				pins.nodes[p] = n
			}
		}
		if promoted == nil {
			target := Target{Name: n.Name, Repository: n.Ref.Repository}
			pins.Untagged = append(pins.Untagged, &Plan{Target: target, Digest: n.Digest, Annotations: n.Annotations, manifest: n.Manifest})
		}
	}
	for _, p := range plans {
		if n := pins.nodes[p]; n != nil {
			p.Level = n.Level
		} else {
			p.Status = Absent
		}
	}
	return pins, nil
}

func (p *Plan) stored() artifact.Stored {
	return artifact.Stored{Manifest: p.manifest, Ref: p.Repository.WithDigest(p.Digest), Name: p.Name}
}

// promotionResolver resolves pins as clusters will see them after the promotions.
type promotionResolver struct {
	client *registry.Client
	plans  map[ociref.Repository][]*Plan
}

// plansOf returns the promotions of what pin names: those with its digest or, for
// a pin by tag, those of the artifact whose clusters watch that tag.
func (r promotionResolver) plansOf(pin ociref.Ref) []*Plan {
	var plans []*Plan
	for _, p := range r.plans[pin.Repository] {
		follows := pin.Digest == "" && (slices.Contains(p.UsualTags, pin.Tag) || slices.Contains(p.Tags, pin.Tag))
		if p.Status != Absent && (follows || p.Digest == pin.Digest) {
			plans = append(plans, p)
		}
	}
	return plans
}

// Resolve does not follow a tag that this run leaves alone. An artifact that it has to
// read takes the name of the one that pins it, under which its errors are reported.
func (r promotionResolver) Resolve(ctx context.Context, pin ociref.Ref, by artifact.Stored) (artifact.Stored, error) {
	if plans := r.plansOf(pin); plans != nil {
		return plans[0].stored(), nil
	}
	if pin.Digest == "" {
		return artifact.Stored{}, nil
	}
	// by may be a copy, whose pinned artifacts are on its own host. But if this run
	// promotes in the very repository that the pin names, that is the one in use.
	host := by.Ref.Host
	if r.plans[pin.Repository] != nil {
		host = pin.Host
	}
	found, err := artifact.ReadPinned(ctx, r.client, pin, host)
	if errors.Is(err, registry.ErrNotFound) {
		err = report.Errorf(report.RulePinned, report.Place{}, "the pinned %s is missing, so clusters could not apply it", pin.URL()).
			Fix("restore it with `fluxpack copy`, or push again and promote that; keep the registry from removing content tags")
	}
	found.Name = by.Name
	return found, inArtifact(by.Name, err)
}

// SignPinned signs the Untagged of Pins, unless signer is nil. It must end before Apply begins.
func SignPinned(ctx context.Context, client *registry.Client, pinned []*Plan, signer Signer) ([]report.Finding, error) {
	if signer == nil {
		return nil, nil
	}
	// Two pins may have led to one manifest, which is signed once.
	err := forEach(ctx, groupByContent(pinned), func(group []*Plan) error { return group[0].sign(ctx, client, signer) })
	var warnings []report.Finding
	for _, p := range pinned {
		warnings = append(warnings, p.LateWarnings...)
	}
	return warnings, err
}
