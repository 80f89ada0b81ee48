package pipeline

import (
	"context"
	"errors"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

// candidate is an artifact of the config, selected or not.
type candidate struct {
	spec     config.Artifact
	captures pattern.Captures
}

// selectJobs returns a job for each selected artifact, in the config's order.
// tags, if any, replace those of the selected artifacts.
func (r *run) selectJobs(ctx context.Context, tags []string) ([]*job, error) {
	for _, glob := range r.Names {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, report.Errorf(report.RuleUsage, report.Place{}, "%q is neither a name nor a glob", glob)
		}
	}
	all, selected, err := r.withPinned(ctx)
	if err != nil {
		return nil, err
	}
	errs := []error{r.unmatched(all)}
	var jobs []*job
	taken := tagOwners{}
	for _, c := range all {
		own := c.spec.Tags
		if selected[c.spec.Name] {
			if len(tags) > 0 {
				own, err = fillTags(tags, c.captures)
				errs = append(errs, err)
			}
			own = unique(own)
			jobs = append(jobs, r.newJob(c, own))
		}
		errs = append(errs, taken.claim(c.spec, own))
	}
	return jobs, errors.Join(append(errs, link(jobs))...)
}

func (r *run) newJob(c candidate, tags []string) *job {
	spec := c.spec
	j := &job{spec: spec, captures: c.captures, tags: tags, entry: report.NewArtifact(spec.Name)}
	j.entry.Tags = tags
	if spec.URL != "" {
		j.entry.Repository = spec.Repository.String()
	}
	r.report.Artifacts = append(r.report.Artifacts, j.entry)
	return j
}

// candidates expands the config. It leaves out each `each` that cannot yield a
// name that globs select, so that its source is not fetched.
func (r *run) candidates(ctx context.Context, globs []string) ([]candidate, error) {
	var templates []config.Template
	var needed []string
	for _, t := range r.Config.Artifacts {
		if t.Each != nil {
			if len(globs) > 0 && !slices.ContainsFunc(globs, func(glob string) bool { return mayName(t.NamePattern, glob) }) {
				continue
			}
			needed = append(needed, t.Each.Source)
		}
		templates = append(templates, t)
	}
	if err := r.sources.fetch(ctx, needed); err != nil {
		return nil, err
	}

	var all []candidate
	var errs []error
	byName := map[string]candidate{}
	for _, t := range templates {
		expanded, err := r.expand(t)
		errs = append(errs, err)
		for _, c := range expanded {
			// Names become directories, and some file systems fold case.
			key := strings.ToLower(c.spec.Name)
			if first, taken := byName[key]; !taken {
				byName[key] = c
				all = append(all, c)
			} else if !reflect.DeepEqual(first.spec, c.spec) {
				errs = append(errs, nameClash(first.spec, c.spec))
			}
		}
	}
	return all, errors.Join(errs...)
}

func (r *run) expand(t config.Template) ([]candidate, error) {
	if t.Each == nil {
		return []candidate{{spec: t.Artifact}}, nil
	}
	matches, err := compose.Matches(r.sources.ready[t.Each.Source], *t.Each)
	errs := []error{err}
	var all []candidate
	for _, captures := range matches {
		if spec, err := t.Expand(captures); err != nil {
			errs = append(errs, err)
		} else {
			all = append(all, candidate{spec, captures})
		}
	}
	return all, errors.Join(errs...)
}

func nameClash(first, second config.Artifact) error {
	if first.At == second.At {
		return report.Errorf(report.RuleConfig, second.Of("name"), "two matches of each give different artifacts the name %q", second.Name).
			Fix("use every capture in the name")
	}
	return report.Errorf(report.RuleConfig, second.Of("name"), "the artifact on line %d is named %q too", first.At.Line, first.Name).Fix("rename one")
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

// mayName reports whether some filling of a name's captures could match glob.
// It compares the literal text at both ends, and errs towards yes.
func mayName(name, glob string) bool {
	head, tail := literalEnds(name, "{", "}")
	globHead, globTail := literalEnds(glob, `*?[\`, `*?]\`)
	if globHead == glob {
		return strings.HasPrefix(glob, head) && strings.HasSuffix(glob, tail)
	}
	return (strings.HasPrefix(head, globHead) || strings.HasPrefix(globHead, head)) &&
		(strings.HasSuffix(tail, globTail) || strings.HasSuffix(globTail, tail))
}

func literalEnds(text, opening, closing string) (head, tail string) {
	i := strings.IndexAny(text, opening)
	if i < 0 {
		return text, text
	}
	return text[:i], text[strings.LastIndexAny(text, closing)+1:]
}
