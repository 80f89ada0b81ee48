package pipeline

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// selectAwaited selects what the request names and what that pins. It adds the artifacts that pin those, since a source
// appears or changes only once they are applied, and returns their names.
func (r *run) selectAwaited(ctx context.Context, opts Waiting) (above map[string]bool, err error) {
	if ref := opts.From.Ref; ref != nil {
		tags := opts.Tags
		if ref.Tag != "" || ref.Digest == "" && len(tags) == 0 {
			tags = append([]string{ociref.Ref{Tag: ref.Tag}.Identifier()}, tags...)
		}
		_, err := r.selectRef(candidate{spec: config.Artifact{Name: path.Base(ref.Path)}}, *ref, tags)
		return nil, err
	}
	if opts.From.Report != nil {
		opts.From.Report = r.withoutFailed(opts.From.Report)
	}
	if err := r.selectNamed(ctx, opts); err != nil {
		return nil, err
	}
	named, asked := r.Names, r.selected
	pinners := r.pinners(opts.From.Report, asked)
	if len(named) == 0 || len(pinners) == 0 {
		return nil, nil
	}
	r.Names, r.selected = slices.Concat(named, pinners), nil
	err = r.selectNamed(ctx, opts)
	all := r.selected
	r.Names, r.selected = named, nil
	if err != nil {
		return nil, err
	}

	// The second selection also has all else that the pinning artifacts pin, which is left out again.
	kept, above := map[string]bool{}, map[string]bool{}
	for _, a := range asked {
		kept[a.spec.Name] = true
	}
	for grown := true; grown; {
		grown = false
		for _, a := range all {
			leads := slices.ContainsFunc(a.pins, func(name string) bool { return above[name] || selects(named, name) })
			if leads && !kept[a.spec.Name] {
				kept[a.spec.Name], above[a.spec.Name], grown = true, true, true
			}
		}
	}
	for _, a := range all {
		if kept[a.spec.Name] {
			a.index, r.selected = len(r.selected), append(r.selected, a)
		}
	}
	return above, nil
}

// withoutFailed leaves out of a report what `push --keep-going` left behind, with a warning.
// It keeps those that were named, and all if none was published, so that selecting them fails.
func (r *run) withoutFailed(saved *report.Report) *report.Report {
	kept := *saved
	kept.Artifacts = nil
	var failed []string
	for _, a := range saved.Artifacts {
		if a.Status != report.Failed || slices.Contains(r.Names, a.Name) {
			kept.Artifacts = append(kept.Artifacts, a)
		} else if selects(r.Names, a.Name) {
			failed = append(failed, a.Name)
		}
	}
	if len(kept.Artifacts) == 0 {
		return saved
	}
	if len(failed) > 0 {
		r.add("", report.Warningf(report.RuleRollout, report.Place{}, "not published, and so not waited for: %s", strings.Join(failed, ", ")))
	}
	return &kept
}

func (r *run) selectNamed(ctx context.Context, opts Waiting) error {
	saved := opts.From.Report
	if saved == nil {
		_, err := r.selectPublishable(ctx, opts.Tags, "")
		return err
	}
	selected, err := r.selectFromReport(ctx, saved, opts.Tags)
	for _, a := range selected {
		if len(opts.Tags) == 0 {
			a.tags = saved.Artifacts[slices.IndexFunc(saved.Artifacts, func(e *report.Artifact) bool { return e.Name == a.spec.Name })].Tags
		}
	}
	return err
}

// pinners returns globs for the artifacts that pin others, if any of them pins one of selected.
func (r *run) pinners(saved *report.Report, selected []*selectedArtifact) (globs []string) {
	relevant := false
	add := func(glob string, pins []string) {
		if len(pins) > 0 {
			globs = append(globs, glob)
			relevant = relevant || slices.ContainsFunc(selected, func(a *selectedArtifact) bool {
				return selects(r.Names, a.spec.Name) && pinsOf(glob, pins, a.spec.Name)
			})
		}
	}
	if saved != nil {
		for _, a := range saved.Artifacts {
			add(a.Name, a.Pins)
		}
	} else {
		for _, t := range r.Config.Artifacts {
			stars := pattern.Captures{}
			for _, name := range pattern.NamesIn(t.NamePattern) {
				stars[name] = "*"
			}
			if t.URL != "" {
				add(pattern.Fill(t.NamePattern, stars), syncGlobs(t.AnyMatch()))
			}
		}
	}
	if !relevant {
		return nil
	}
	return globs
}
