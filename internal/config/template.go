package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Template is one entry of `artifacts`. With Each it stands for one Artifact
// per match, and otherwise for exactly one.
type Template struct {
	// Artifact is complete when there is no Each. With one, every capture in it
	// is filled with its own name, which is enough to validate it once and to
	// tell its registry.
	Artifact
	// NamePattern is the name as written, captures included.
	NamePattern string

	node *yaml.Node
	dir  string
	env  LookupEnv
}

// Expand returns the artifact for one match of Each.
func (t Template) Expand(captures pattern.Captures) (Artifact, error) {
	d := &decoder{file: t.At.File, dir: t.dir, env: t.env, captures: captures, lowerNames: t.Each != nil && t.Each.LowerNames}
	a := Artifact{Defaults: t.Defaults}
	d.object(t.node, reflect.ValueOf(&a).Elem(), field{key: "an artifact"})
	if len(d.errs) == 0 {
		d.artifact(&a)
	}
	return a, d.err()
}

// AnyMatch returns the artifact with * for every capture, so that its sync globs
// cover those of all its matches without fetching a source. It is not validated.
func (t Template) AnyMatch() Artifact {
	if t.Each == nil {
		return t.Artifact
	}
	stars := pattern.Captures{}
	for _, name := range pattern.NamesIn(t.Each.Match) {
		stars[name] = "*"
	}
	a, _ := t.Expand(stars)
	return a
}

func (t *Template) decode(d *decoder, n *yaml.Node, f field) {
	t.node, t.dir, t.env = n, d.dir, d.env
	d.object(n, reflect.ValueOf(&t.Artifact).Elem(), f)
	t.NamePattern = t.Name
}

func (d *decoder) template(t *Template, c *Config) {
	t.Defaults = d.defaults
	samples := pattern.Captures{}
	if t.Each != nil {
		d.sourceName(t.Each.Source, t.Each.Of("source"), c)
		if t.Each.Match == "" {
			d.failf(t.Each.At, "each has no match").Fix(`add a pattern such as match: "apps/{app}/"`)
			return
		}
		match := d.pattern("each", t.Each.Match, t.Each.Of("match"))
		for _, exclude := range t.Each.Exclude {
			d.pattern("exclude", exclude, t.Each.Of("exclude"))
		}
		if match == nil {
			return
		}
		for _, name := range match.Names() {
			samples[name] = strings.ToLower(strings.Trim(name, "_"))
		}
	}
	for _, in := range t.Include {
		// A source that a capture chooses is known only once it is filled.
		if pattern.Fill(in.Source, samples) == in.Source {
			d.sourceName(in.Source, in.Of("source"), c)
		}
	}
	for _, given := range t.Check.Given {
		if pattern.Fill(given.Source, samples) == given.Source {
			d.sourceName(given.Source, given.Of("source"), c)
		}
	}
	a, err := t.Expand(samples)
	if err != nil {
		d.errs = append(d.errs, err)
	}
	t.Artifact = a
}

func (d *decoder) sourceName(name string, at report.Place, c *Config) {
	if _, err := c.Source(name); err != nil {
		d.errs = append(d.errs, report.Locate(err, at))
	}
}

// Source returns the source of that name, or the config's directory for "".
func (c *Config) Source(name string) (Source, error) {
	if s, ok := c.Sources[name]; ok {
		return s, nil
	}
	if name == "" {
		return Source{Path: c.Dir}, nil
	}
	err := report.Errorf(report.RuleConfig, report.Place{}, "there is no source %q", name)
	if near := report.Nearest(name, slices.Sorted(maps.Keys(c.Sources))); near != "" {
		return Source{}, err.Fix("did you mean %q?", near)
	}
	return Source{}, err.Fix("add it under `sources`, or leave out `source` to read the config's directory")
}
