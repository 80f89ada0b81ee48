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

// link gives each job those that it pins, and a level above all of theirs.
func link(jobs []*job) error {
	var errs []error
	for _, j := range jobs {
		for _, in := range j.spec.Include {
			for _, glob := range in.Sync {
				before := len(j.pins)
				for _, other := range jobs {
					if pinsOf(j.spec.Name, []string{glob}, other.spec.Name) {
						j.pins = append(j.pins, other)
						if !slices.Contains(j.entry.Pins, other.spec.Name) {
							j.entry.Pins = append(j.entry.Pins, other.spec.Name)
						}
					}
				}
				if len(j.pins) == before {
					errs = append(errs, report.Errorf(report.RuleConfig, in.Of("sync"), "sync %q matches no other artifact", glob).
						Fix("correct the glob, or remove it; an artifact without these objects would prune their workloads"))
				}
			}
		}
	}
	done := map[*job]bool{}
	for _, j := range jobs {
		if err := setLevel(j, nil, done); err != nil {
			return err
		}
	}
	return errors.Join(errs...)
}

func setLevel(j *job, above []string, done map[*job]bool) error {
	if i := slices.Index(above, j.spec.Name); i >= 0 {
		return report.Errorf(report.RuleConfig, j.spec.Of("include"), "artifacts pin each other in a cycle: %s → %s", strings.Join(above[i:], " → "), j.spec.Name).
			Fix("narrow one of their sync globs")
	}
	if done[j] {
		return nil
	}
	for _, pinned := range j.pins {
		if err := setLevel(pinned, append(above, j.spec.Name), done); err != nil {
			return err
		}
		j.level = max(j.level, pinned.level+1)
	}
	done[j] = true
	return nil
}

// byLevel groups jobs so that each comes after all that it pins.
func byLevel(jobs []*job) [][]*job {
	var levels [][]*job
	for _, j := range jobs {
		for len(levels) <= j.level {
			levels = append(levels, nil)
		}
		levels[j.level] = append(levels[j.level], j)
	}
	return levels
}
