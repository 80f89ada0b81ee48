package pipeline

import (
	"cmp"
	"context"
	"errors"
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
			c.spec.Check.Kubernetes = cmp.Or(r.Checks.Kubernetes, c.spec.Check.Kubernetes)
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
	if r.isBase() {
		r.fail(errors.Join(errs...)) // An `each` that matched nothing back then must not hide the other artifacts.
		return all, nil
	}
	return all, errors.Join(errs...)
}

func (r *run) expand(t config.Template) ([]candidate, error) {
	if t.Each == nil {
		return []candidate{{spec: t.Artifact}}, nil
	}
	matches, findings, err := compose.Matches(r.sources.ready[t.Each.Source], *t.Each)
	errs := []error{err}
	for _, f := range findings {
		if f.Severity == report.SeverityError {
			errs = append(errs, &report.Error{Finding: f})
		} else {
			r.add("", f)
		}
	}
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
	return report.Errorf(report.RuleConfig, second.Of("name"), "the artifact on line %d is named %q too", first.At.Line, first.Name).
		Fix("rename one")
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
