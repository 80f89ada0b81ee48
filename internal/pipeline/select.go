package pipeline

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// selectedArtifact is an artifact that the command works on.
type selectedArtifact struct {
	candidate
	// index is its position among the selected artifacts, and in the report.
	index int
	// tags are those of this run: the spec's, unless the command replaces them.
	tags []string
	// from is the tag or digest that a promotion starts at, or that a preview is compared with.
	from string
	// pins names the artifacts that its sync includes point at, and level is above all of theirs.
	pins  []string
	level int
	// isPinned says that another selected artifact pins it.
	isPinned bool
	// commit is what an earlier run's report says of it, in a promotion from that report.
	commit *report.Commit
	// reportedSources is the same for its sources.
	reportedSources []report.Source
}

func (a *selectedArtifact) selection() *selectedArtifact { return a }

// addSelected adds an artifact to the selection. It is in the report from then on, even if selecting others fails.
func (r *run) addSelected(c candidate, tags []string) *selectedArtifact {
	a := &selectedArtifact{candidate: c, index: len(r.selected), tags: tags}
	if r.byName == nil {
		r.byName = map[string]*selectedArtifact{}
	}
	r.selected, r.byName[c.spec.Name] = append(r.selected, a), a
	return a
}

// selectedAbout returns the selected artifacts that a finding with that Artifact is about: all of them for "".
func (r *run) selectedAbout(name string) []*selectedArtifact {
	if name == "" {
		return r.selected
	}
	// Some commands drop artifacts from the selection again.
	if a := r.byName[name]; a != nil && a.index < len(r.selected) && r.selected[a.index] == a {
		return []*selectedArtifact{a}
	}
	return nil
}

// selectArtifacts returns the artifacts that the request names and those that they pin, in the config's order.
// tags, if any, replace their own.
func (r *run) selectArtifacts(ctx context.Context, tags []string) ([]*selectedArtifact, error) {
	for _, glob := range r.Names {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, report.Errorf(report.RuleUsage, report.Place{}, "%q is neither a name nor a glob", glob)
		}
	}
	all, selected, err := r.withPinned(ctx)
	if err != nil {
		return nil, err
	}
	var errs []error
	if !r.isBase() {
		errs = append(errs, r.unmatched(all))
	}
	taken := tagOwners{}
	for _, c := range all {
		own := c.spec.Tags
		if selected[c.spec.Name] {
			if len(tags) > 0 {
				own, err = fillTags(tags, c.captures)
				errs = append(errs, err)
			}
			own = unique(own)
			r.addSelected(c, own)
		}
		errs = append(errs, taken.claim(c.spec, own))
	}
	r.leftOut = len(r.selected) < len(all) || r.skipsTemplate(all)
	errs = append(errs, linkPins(r.selected))
	return r.selected, errors.Join(errs...)
}

// skipsTemplate reports whether an entry of `artifacts` was not expanded, as happens when no name can select it.
func (r *run) skipsTemplate(all []candidate) bool {
	expanded := map[report.Place]bool{}
	for _, c := range all {
		expanded[c.spec.At] = true
	}
	return len(r.Names) > 0 && len(expanded) < len(r.Config.Artifacts)
}

// selectPublishable is selectArtifacts for a command that needs the repository of each artifact.
// from, unless "", is filled with each one's captures to give its from field.
func (r *run) selectPublishable(ctx context.Context, tags []string, from string) ([]*selectedArtifact, error) {
	selected, err := r.selectArtifacts(ctx, tags)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, a := range selected {
		if a.spec.URL == "" {
			missing := report.Errorf(report.RuleConfig, a.spec.At, "this artifact has no url").
				Fix("add url: oci://HOST/REPOSITORY, or use `fluxpack build`, which needs none")
			missing.Artifact = a.spec.Name
			errs = append(errs, missing)
		}
	}
	if len(errs) > 0 || from == "" {
		return selected, errors.Join(errs...)
	}
	for _, a := range selected {
		if err := a.setFrom(from); err != nil {
			return nil, err
		}
	}
	return selected, nil
}

// setFrom takes a tag, which captures fill, or a digest.
func (a *selectedArtifact) setFrom(from string) error {
	a.from = pattern.Fill(from, a.captures)
	if strings.HasPrefix(a.from, "sha256:") {
		if err := ociref.CheckDigest(a.from); err != nil {
			return report.Errorf(report.RuleUsage, report.Place{}, "%w", err).Fix("give the whole digest")
		}
	} else if err := ociref.CheckTag(a.from); err != nil {
		return report.Errorf(report.RuleUsage, report.Place{}, "%w", err).Fix("give a tag; the name of a report ends in .json")
	}
	return nil
}

// unmatched returns an error for each of the request's names that selects nothing.
func (r *run) unmatched(all []candidate) error {
	names := make([]string, len(all))
	for i, c := range all {
		names[i] = c.spec.Name
	}
	var errs []error
	for _, glob := range r.Names {
		if slices.ContainsFunc(names, func(name string) bool { return selects([]string{glob}, name) }) {
			continue
		}
		err := report.Errorf(report.RuleUsage, report.Place{}, "no artifact is named %q", glob)
		if near := report.Nearest(glob, names); near != "" {
			errs = append(errs, err.Fix("did you mean %q?", near))
			continue
		}
		var written []string
		for _, t := range r.Config.Artifacts {
			written = append(written, t.NamePattern)
		}
		errs = append(errs, err.Fix("the config has %s", strings.Join(written, ", ")))
	}
	return errors.Join(errs...)
}

func selects(globs []string, name string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, name) // globs were validated
		return ok
	})
}
