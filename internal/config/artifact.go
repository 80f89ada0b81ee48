package config

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The values of mediaTypes.
const (
	MediaTypesFlux = "flux"
	MediaTypesOCI  = "oci"
)

// artifact validates a and sets its defaults.
func (d *decoder) artifact(a *Artifact) {
	switch {
	case a.Name == "":
		d.failf(a.At, "this artifact has no name").Fix("add `name`")
	case d.unfilled("name", a.Name, a.Of("name")):
	case !isName(a.Name):
		d.failf(a.Of("name"), "%q cannot name an artifact", a.Name).Fix(nameRemedy)
	}
	if a.URL != "" && !d.unfilled("url", a.URL, a.Of("url")) {
		a.Repository = d.repository(a.URL, a.Of("url"))
	}
	d.tags(a)
	if len(a.Include) == 0 {
		d.failf(a.Of("include"), "this artifact includes nothing").Fix("add an `include` list, such as [{fromPath: deploy}]")
	}
	for i := range a.Include {
		d.include(a, &a.Include[i])
	}
	if a.Has("paths") && a.Paths == nil {
		d.failf(a.Of("paths"), "paths is empty").Fix("list a directory, remove the key, or write paths: [] for a library")
	}
	if a.IsLibrary() && slices.ContainsFunc(a.Include, func(in Include) bool { return in.Has("bootstrap") || in.Has("cluster") }) {
		d.failf(a.Of("paths"), "paths: [] says that no cluster applies this artifact, but it has a bootstrap or a cluster include").
			Fix("remove one of the two")
	}
	for _, p := range a.Paths {
		if p.Path == "" {
			d.failf(p.At, "this entry of paths has no path").Fix("add `path`")
		}
		if match := d.pattern("path", p.Path, p.Of("path")); match != nil {
			d.unfilled("name", p.Name, p.Of("name"), match.Names()...)
		}
	}
	for _, given := range a.Check.Given {
		if !d.unfilled("given", given.FromPath, given.Of("fromPath")) {
			d.pattern("given", given.FromPath, given.Of("fromPath"))
		}
	}
	if err := a.Check.Severities().Validate(); err != nil {
		d.errs = append(d.errs, report.Locate(err, a.Check.Of("warn")))
	}
	d.flux(a)
}

// IsLibrary reports whether the artifact has `paths: []`: it is a base or a chart that others consume.
func (a Artifact) IsLibrary() bool { return a.Paths != nil && len(a.Paths) == 0 }

func (d *decoder) repository(url string, at report.Place) ociref.Repository {
	ref, err := ociref.Parse(url)
	switch {
	case err != nil:
		d.failf(at, "%w", err)
	case ref.Tag != "" || ref.Digest != "":
		d.failf(at, "url names a repository, with no tag or digest").Fix("write url: %s, and list tags under `tags`", ref.Repository.URL())
	}
	return ref.Repository
}

func (d *decoder) tags(a *Artifact) {
	switch {
	case !a.Has("tags"):
		a.Tags = []string{"latest"}
	case len(a.Tags) == 0:
		d.failf(a.Of("tags"), "tags is empty").Fix("list a tag, or remove the key to push latest")
	}
	for _, tag := range a.Tags {
		if err := CheckTag(tag); err != nil && !d.unfilled("tags", tag, a.Of("tags")) {
			d.errs = append(d.errs, report.Locate(err, a.Of("tags")))
		}
	}
}

// CheckTag returns an error unless users may push to tag.
func CheckTag(tag string) error {
	if err := ociref.CheckTag(tag); err != nil {
		return report.Errorf(report.RuleConfig, report.Place{}, "%w", err)
	}
	if ociref.IsContentTag(tag) {
		return report.Errorf(report.RuleConfig, report.Place{}, "tag %q has the form of a content tag, which must never move", tag).
			Fix("choose another")
	}
	return nil
}

// unfilled reports, as an error, a {name} in text that nothing captures.
func (d *decoder) unfilled(key, text string, at report.Place, known ...string) bool {
	for _, name := range pattern.NamesIn(text) {
		if slices.Contains(known, name) || d.captured(name) {
			continue
		}
		err := d.failf(at, "%s uses {%s}, which nothing captures", key, name)
		for captured := range d.captures {
			known = append(known, captured)
		}
		slices.Sort(known)
		if len(known) == 0 {
			err.Fix(`add a pattern such as each: "apps/{%s}/", or write ${%[1]s} for an environment variable`, name)
		} else {
			err.Fix("use {%s}", strings.Join(known, "} or {"))
		}
		return true
	}
	return false
}

// captured reports whether {name} arrived inside a captured value, as text.
func (d *decoder) captured(name string) bool {
	for _, value := range d.captures {
		if strings.Contains(value, "{"+name+"}") {
			return true
		}
	}
	return false
}

// pattern returns nil, and reports why, when text is not a pattern.
func (d *decoder) pattern(key, text string, at report.Place) *pattern.Pattern {
	p, err := pattern.Parse(text)
	if err != nil {
		e := d.failf(at, "%s %w", key, err)
		if strings.Contains(text, "..") && key != "path" {
			e.Fix("declare that directory under `sources`, with `path`, and read from that source")
		}
	}
	return p
}

func (d *decoder) oneOf(key, value string, at report.Place, allowed ...string) {
	if !slices.Contains(allowed, value) {
		d.failf(at, "%s cannot be %q", key, value).Fix("use one of %s", strings.Join(allowed, ", "))
	}
}
