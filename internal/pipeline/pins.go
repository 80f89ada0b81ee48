package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// syncGlobs returns the globs of an artifact's sync includes.
func syncGlobs(spec config.Artifact) []string {
	var globs []string
	for _, in := range spec.Include {
		globs = append(globs, in.Sync...)
	}
	return globs
}

// pinsOf reports whether one of globs, written in the artifact owner, selects name.
func pinsOf(owner string, globs []string, name string) bool {
	return name != owner && len(globs) > 0 && selects(globs, name)
}

// withPinned expands the config, and returns with it the names that the request
// selects, directly or through the sync includes of those that it selects.
func (r *run) withPinned(ctx context.Context) ([]candidate, map[string]bool, error) {
	for globs := slices.Clone(r.Names); ; {
		all, err := r.candidates(ctx, globs)
		if err != nil {
			return nil, nil, err
		}
		selected, known := map[string]bool{}, len(globs)
		for _, c := range all {
			if !selects(globs[:known], c.spec.Name) {
				continue
			}
			selected[c.spec.Name] = true
			for _, glob := range syncGlobs(c.spec) {
				if known > 0 && !slices.Contains(globs, glob) {
					globs = append(globs, glob)
				}
			}
		}
		if len(globs) == known {
			return all, selected, nil
		}
	}
}

// linkPins gives each selected artifact the names of those that it pins, and a level above all of theirs.
func linkPins(selected []*selectedArtifact) error {
	var errs []error
	byName := map[string]*selectedArtifact{}
	for _, a := range selected {
		byName[a.spec.Name] = a
		for _, in := range a.spec.Include {
			for _, glob := range in.Sync {
				before := len(a.pins)
				for _, other := range selected {
					if pinsOf(a.spec.Name, []string{glob}, other.spec.Name) {
						a.pins, other.isPinned = append(a.pins, other.spec.Name), true
					}
				}
				if len(a.pins) == before {
					errs = append(errs, report.Errorf(report.RuleConfig, in.Of("sync"), "sync %q matches no other artifact", glob).
						Fix("correct the glob, or remove it; an artifact without these objects would prune their workloads"))
				}
			}
		}
		a.pins = unique(a.pins)
	}
	for _, a := range selected {
		if err := setLevel(a, byName, nil); err != nil {
			return err
		}
	}
	return errors.Join(errs...)
}

// setLevel sets the level of a, and of all that it pins. pinnedBy is the chain of artifacts that led to a.
func setLevel(a *selectedArtifact, byName map[string]*selectedArtifact, pinnedBy []string) error {
	chain := append(slices.Clone(pinnedBy), a.spec.Name)
	if i := slices.Index(pinnedBy, a.spec.Name); i >= 0 {
		return report.Errorf(report.RuleConfig, a.spec.Of("include"),
			"artifacts pin each other in a cycle: %s", strings.Join(chain[i:], " → ")).
			Fix("narrow one of their sync globs")
	}
	if a.level > 0 {
		return nil // It was reached before, through another artifact.
	}
	for _, name := range a.pins {
		if err := setLevel(byName[name], byName, chain); err != nil {
			return err
		}
		a.level = max(a.level, byName[name].level+1)
	}
	return nil
}

// unfilled warns about the variables in an artifact's config that stay text. It asks the config for the artifacts that
// pin this one, since the run may not have selected them.
func (r *run) unfilled(spec config.Artifact) []report.Finding {
	findings := spec.Unfilled(false)
	substitutes := func(t config.Template) bool {
		root := t.AnyMatch()
		return pinsOf(root.Name, syncGlobs(root), spec.Name) && root.MaySubstitute()
	}
	if len(findings) > 0 && (spec.Bootstrap() != nil && spec.MaySubstitute() || slices.ContainsFunc(r.Config.Artifacts, substitutes)) {
		return spec.Unfilled(true)
	}
	return findings
}
