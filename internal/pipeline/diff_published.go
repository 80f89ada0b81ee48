package pipeline

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

// publishedSide checks the published versions, with today's config, to tell which findings are old.
type publishedSide struct {
	run  *run
	held memo.Map[string, heldVersion]
	// reported has the findings of each published version's own check.
	reported map[string][]report.Finding
}

func (r *run) compareWithPublished() {
	r.novelty.other = &publishedSide{run: r, reported: map[string][]report.Finding{}}
}

// heldVersion is the published version of a checked artifact.
type heldVersion struct {
	*checkedArtifact
	// isSame says that it has the content of this run. Otherwise set is its evaluation, or nil if nothing is published.
	isSame bool
	set    *cluster.Set
}

// read returns the published version of each artifact. One that cannot be read has no old findings. That is reported
// only where it decides the outcome, since planning and the guards meet the same failure.
func (p *publishedSide) read(ctx context.Context, artifacts []*checkedArtifact) []heldVersion {
	r := p.run
	r.indexTargets()
	defer r.indexTargets() // More artifacts are yet to be planned.
	// A plan has read the first tag already. Only clusters that follow a range may hold another.
	isPublished := map[string]bool{}
	for _, a := range r.planned {
		isPublished[a.spec.Name] = a.plan.PreviousDigest == a.plan.Digest && a.spec.Flux.Source.OCIRepository().Ref.SemVer == ""
	}
	return runPureStage(ctx, r, downloadWorkers, artifacts, func(a *checkedArtifact) (heldVersion, error) {
		return p.held.Get(a.spec.Name, func() (heldVersion, error) {
			if isPublished[a.spec.Name] {
				return heldVersion{checkedArtifact: a, isSame: true}, nil
			}
			held, err := p.fetch(ctx, a)
			if !r.Checks.OnlyNew || !report.IsRemote(err) {
				err = nil
			}
			return held, err
		})
	})
}

func (p *publishedSide) fetch(ctx context.Context, a *checkedArtifact) (heldVersion, error) {
	version := heldVersion{checkedArtifact: a}
	held, err := p.lookUp(ctx, &a.selectedArtifact)
	if err != nil || held == nil {
		return version, err
	}
	packed, err := pack.Pack(a.content.Files, pack.Metadata{})
	if version.isSame = err == nil && packed.ContentDigest == held.Annotations[pack.ContentAnnotation]; version.isSame {
		return version, nil
	}
	published, err := p.run.readPublished(ctx, &a.selectedArtifact, held.Digest, a.content)
	version.set = published.set
	return version, err
}

// lookUp returns what clusters hold now, or nil. For tags that do not exist yet, the config's own tags stand in.
func (p *publishedSide) lookUp(ctx context.Context, a *selectedArtifact) (*push.Held, error) {
	client := p.run.Remotes.Registry
	if held, err := push.Superseded(ctx, client, a.spec.Repository, a.tags, a.spec.Flux.Source.OCIRepository()); held != nil || err != nil {
		return held, err
	}
	for _, tag := range unique(slices.Concat(a.tags, []string{a.from}, a.spec.Tags)) {
		if tag == "" {
			continue
		}
		m, err := client.Lookup(ctx, a.spec.Repository, tag)
		if err == nil {
			return &push.Held{Tags: []string{tag}, Digest: m.Digest, Annotations: m.Annotations}, nil
		}
		if !errors.Is(err, registry.ErrNotFound) {
			return nil, err
		}
	}
	return nil, nil
}

func (p *publishedSide) findings(ctx context.Context, artifacts []*checkedArtifact, keys *sops.Keys) map[string][]report.Finding {
	found := map[string][]report.Finding{}
	for _, held := range p.read(ctx, artifacts) {
		name := held.spec.Name
		if held.isSame {
			found[name] = held.findings
		} else if held.set != nil {
			if p.run.isChecked(held.spec) {
				// The run notices by itself that ctx has ended.
				p.reported[name], _ = memo.Abandonable(ctx, func() ([]report.Finding, error) { return check.Run(held.set, keys), nil })
			}
			found[name] = p.run.adjust(held.spec, append(held.placed(p.reported[name]), held.unchangedWarnings()...))
		}
	}
	return found
}

func (p *publishedSide) fleetFindings(ctx context.Context, artifacts []*checkedArtifact, own []report.Finding, keys *sops.Keys) map[string][]report.Finding {
	r, found := p.run, map[string][]report.Finding{}
	versions := p.read(ctx, artifacts)
	if !slices.ContainsFunc(versions, func(held heldVersion) bool { return !held.isSame }) {
		return byArtifact(own)
	}
	sets := p.evaluateFleet(ctx, versions)
	// Most published objects are those of today. Nothing is kept of the others, since work.keep is not called.
	work := r.newFleetWork()
	for _, held := range versions {
		if held.set != nil {
			work.artifacts[held.set.Artifact] = held.checkedArtifact
		}
	}
	opts := check.Options{Keys: keys, Partial: len(sets) < len(r.selected) || r.leftOut, Create: work.create}
	findings, err := memo.Abandonable(ctx, func() ([]report.Finding, error) { return check.Fleet(cluster.NewFleet(sets), opts), nil })
	r.fail(err)
	grouped := byArtifact(findings)
	for _, held := range versions {
		name := held.spec.Name
		about := slices.DeleteFunc(grouped[name], func(f report.Finding) bool { return hasSameFault(p.reported[name], f) })
		found[name] = r.adjust(held.spec, held.placed(about))
	}
	return found
}

// byArtifact groups findings by the name of their artifact.
func byArtifact(findings []report.Finding) map[string][]report.Finding {
	grouped := map[string][]report.Finding{}
	for _, f := range findings {
		grouped[f.Artifact] = append(grouped[f.Artifact], f)
	}
	return grouped
}

// evaluateFleet is that of the run, for the published versions.
func (p *publishedSide) evaluateFleet(ctx context.Context, versions []heldVersion) []*cluster.Set {
	versions = slices.Clone(versions)
	slices.SortStableFunc(versions, func(a, b heldVersion) int { return b.level - a.level })
	var sets []*cluster.Set
	var addresses []address
	for _, held := range versions {
		set := held.set
		if held.isSame {
			set, _ = held.evaluation() // The check has reported any error.
		}
		if set == nil {
			continue
		}
		sets = append(sets, set)
		for _, repository := range []ociref.Repository{held.spec.ClusterRepository(), held.spec.Repository} {
			addresses = append(addresses, address{repository: repository, tags: slices.Concat(held.spec.Tags, held.tags), artifact: set.Artifact})
		}
	}
	resolve := resolverAt(addresses)
	for i, set := range sets {
		if slices.ContainsFunc(set.OpenSources(), func(s flux.OCIRepository) bool { return resolve(s) != nil }) {
			if wider, _ := p.run.evaluate(ctx, set.Artifact, cluster.Options{Resolve: resolve}); wider != nil {
				sets[i] = wider
			}
		}
	}
	return sets
}

// placed returns findings about the published files, each at the file that its own comes from today, or at none.
func (held heldVersion) placed(findings []report.Finding) []report.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		if !held.isSame {
			file, _ := held.content.Files.File(f.File)
			findings[i].Source, findings[i].File = file.Origin.Source, file.Origin.Path
		}
	}
	return findings
}

// unchangedWarnings returns the warnings of composing that are not about a file that changed.
// How the published version was composed is not known.
func (held heldVersion) unchangedWarnings() []report.Finding {
	changed := map[report.Place]bool{}
	for f := range held.content.Files.Files() {
		if old, ok := held.set.Artifact.Content.Files.File(f.Path); !ok || !bytes.Equal(old.Data, f.Data) {
			changed[report.Place{Source: f.Origin.Source, File: f.Origin.Path}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(held.composedArtifact.findings), func(f report.Finding) bool {
		return f.Rule == report.RuleUnreached || changed[report.Place{Source: f.Source, File: f.File}]
	})
}
