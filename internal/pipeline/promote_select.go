package pipeline

import (
	"context"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// selectPromoted returns the artifacts whose tags move, each with the tag or digest that it is promoted from.
func (r *run) selectPromoted(ctx context.Context, from Origin, tags []string) ([]*selectedArtifact, error) {
	switch {
	case from.Ref != nil:
		a, err := r.selectRef(candidate{spec: config.Artifact{Name: path.Base(from.Ref.Path)}}, *from.Ref, tags)
		return []*selectedArtifact{a}, err
	case from.Report != nil:
		return r.selectFromReport(ctx, from.Report, tags)
	}
	return r.selectPublishable(ctx, tags, from.Tag)
}

// selectRef selects the manifest at ref as the artifact c, whichever repository the config gives c.
func (r *run) selectRef(c candidate, ref ociref.Ref, tags []string) (*selectedArtifact, error) {
	c.spec.URL, c.spec.Repository = ref.Repository.URL(), ref.Repository
	tags, err := fillTags(tags, c.captures)
	a := r.addSelected(c, unique(tags))
	a.from = ref.Identifier()
	return a, err
}

// selectFromReport selects the digests that an earlier run published.
func (r *run) selectFromReport(ctx context.Context, saved *report.Report, tags []string) ([]*selectedArtifact, error) {
	if saved.DryRun {
		return nil, report.Errorf(report.RuleUsage, report.Place{}, "the report is of a dry run, which published nothing").
			Fix("use the report of a real push")
	}
	configured, err := r.candidates(ctx, r.Names)
	if err != nil {
		return nil, err
	}
	var listed []candidate
	selected := selectedIn(saved, r.Names)
	for _, a := range saved.Artifacts {
		c := candidate{spec: config.Artifact{Name: a.Name}}
		listed = append(listed, c)
		if !selected[a.Name] {
			continue
		}
		ref, err := ociref.Parse(ociref.Scheme + a.Repository + "@" + a.Digest)
		if err != nil || !slices.Contains([]report.Status{report.Pushed, report.Tagged, report.Unchanged}, a.Status) {
			return nil, report.Errorf(report.RuleUsage, report.Place{},
				"the report does not show %s as published: its status is %q", a.Name, a.Status).
				Fix("use the report of a push that succeeded, or name only the artifacts that it finished")
		}
		if i := slices.IndexFunc(configured, func(c candidate) bool { return c.spec.Name == a.Name }); i >= 0 {
			c = configured[i]
		}
		promoted, err := r.selectRef(c, ref, tags)
		if err != nil {
			return nil, err
		}
		promoted.pins, promoted.commit, promoted.reportedSources = a.Pins, a.Commit, a.Sources
	}
	if len(saved.Artifacts) == 0 {
		return nil, report.Errorf(report.RuleUsage, report.Place{}, "the report lists no artifact").
			Fix("save one with `fluxpack push -o json`")
	}
	return r.selected, r.unmatched(listed)
}

// selectedIn returns the artifacts of a report that globs name, and all that those pin.
func selectedIn(saved *report.Report, globs []string) map[string]bool {
	selected := map[string]bool{}
	for grown := true; grown; {
		grown = false
		for _, a := range saved.Artifacts {
			if !selected[a.Name] && !selects(globs, a.Name) {
				continue
			}
			for _, name := range append([]string{a.Name}, a.Pins...) {
				grown, selected[name] = grown || !selected[name], true
			}
		}
	}
	return selected
}
