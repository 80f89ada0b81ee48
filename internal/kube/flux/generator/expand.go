package generator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Request is one artifact that a generator makes, with the captures of its pathPattern filled in.
type Request struct {
	flux.OutputArtifact
	// Index is that of its entry in the spec.
	Index int
	// Dir is the directory that pathPattern has matched, or "".
	Dir string
}

// Validate returns the faults of a spec that need no source to be seen. With any, the generator makes nothing.
func Validate(spec flux.Generator) []Fault {
	var faults []Fault
	fail := func(field yamldoc.Path, remedy, format string, args ...any) {
		faults = append(faults, Fault{Field: field, Problem: fmt.Sprintf(format, args...), Remedy: remedy, Rule: report.RuleBuild})
	}
	if len(spec.Sources) == 0 || len(spec.Artifacts) == 0 {
		fail(nil, "list at least one of each", "lacks sources or artifacts")
		return faults
	}
	var aliases []string
	for i, s := range spec.Sources {
		if slices.Contains(aliases, s.Alias) {
			fail(yamldoc.Keys("sources").Item(i).Key("alias"), "give each source its own", "repeats %q", s.Alias)
		}
		aliases = append(aliases, s.Alias)
	}
	checkAlias := func(field yamldoc.Path, text flux.AliasPath) {
		if alias, _, ok := text.Split(); !ok || !slices.Contains(aliases, alias) {
			fail(field, "start it with one of @"+strings.Join(aliases, "/, @")+"/", "is %q, which names no source", text)
		}
	}
	var captures []string
	checkCaptures := func(field yamldoc.Path, text string) {
		if rest := fill(text, captures, make([]string, len(captures))); spec.PathPattern != "" && strings.ContainsAny(rest, "{}") {
			fail(field, "use braces only around a {name} of pathPattern", "is %q, whose braces hold no capture", text)
		}
	}
	if spec.PathPattern != "" {
		at := yamldoc.Keys("pathPattern")
		captures = pattern.NamesIn(string(spec.PathPattern))
		checkAlias(at, spec.PathPattern)
		checkCaptures(at, string(spec.PathPattern))
		if len(slices.Compact(slices.Sorted(slices.Values(captures)))) < len(captures) {
			fail(at, "give each capture its own name", "repeats a capture")
		}
	}
	named := map[[2]string]bool{}
	for i, a := range spec.Artifacts {
		at, id := yamldoc.Keys("artifacts").Item(i), [2]string{a.Namespace, a.Name}
		switch checkCaptures(at.Key("name"), a.Name); {
		case named[id]:
			fail(at.Key("name"), "give each artifact its own", "repeats %q", a.Name)
		case spec.PathPattern == "" && len(validation.IsDNS1123Subdomain(a.Name)) > 0:
			fail(at.Key("name"), nameRemedy, "is %q, which no object can be called", a.Name)
		}
		named[id] = true
		if a.Revision != "" && !slices.Contains(aliases, strings.TrimPrefix(a.Revision, "@")) {
			fail(at.Key("revision"), "write one of @"+strings.Join(aliases, ", @"), "is %q, which names no source", a.Revision)
		}
		if len(a.Copy) == 0 {
			fail(at.Key("copy"), "list at least one", "is missing or empty")
		}
		for k, c := range a.Copy {
			step := at.Key("copy").Item(k)
			checkAlias(step.Key("from"), c.From)
			checkCaptures(step.Key("from"), string(c.From))
			checkCaptures(step.Key("to"), string(c.To))
			if _, ok := c.Target(); !ok {
				fail(step.Key("to"), "write @artifact/PATH", "is %q, which is not a path in the artifact", c.To)
			}
			if !c.Strategy.IsKnown() {
				fail(step.Key("strategy"), "use Overwrite, Merge or Extract", "is %q, which is unknown", c.Strategy)
			}
		}
	}
	return faults
}

const nameRemedy = "use letters, digits and '-'"

// Expand returns the artifacts of a valid spec. source is the one that its pathPattern names, if it has one.
// One directory with a name that does not fit stalls the whole generator.
func Expand(spec flux.Generator, source *tree.Tree) ([]Request, *Fault) {
	var requests []Request
	if spec.PathPattern == "" {
		for i, a := range spec.Artifacts {
			requests = append(requests, Request{a, i, ""})
		}
		return requests, nil
	}
	_, text, _ := spec.PathPattern.Split()
	names, expression := pattern.NamesIn(text), regexp.QuoteMeta(text)
	for _, name := range names {
		expression = strings.Replace(expression, `\{`+name+`\}`, "([^/]+)", 1)
	}
	matcher, madeFrom := regexp.MustCompile("^"+expression+"$"), map[[2]string]string{}
	for dir := range source.Dirs() {
		match := matcher.FindStringSubmatch(dir)
		if match == nil {
			continue
		}
		var lower []string
		for _, value := range match[1:] {
			lower = append(lower, strings.ToLower(value))
			if len(validation.IsValidLabelValue(strings.ToLower(value))) > 0 {
				return nil, faultf("pathPattern", "rename or ignore that directory",
					"matches %s, and %q cannot be the value of a label", dir, value)
			}
		}
		for i, a := range spec.Artifacts {
			a.Name, a.Namespace, a.Copy = fill(a.Name, names, lower), fill(a.Namespace, names, lower), slices.Clone(a.Copy)
			for k, c := range a.Copy {
				a.Copy[k].From, a.Copy[k].To = fill(c.From, names, match[1:]), fill(c.To, names, match[1:])
			}
			id := [2]string{a.Namespace, a.Name}
			if len(validation.IsDNS1123Subdomain(a.Name)) > 0 {
				return nil, faultf("pathPattern", nameRemedy, "matches %s, and no object can be called %q", dir, a.Name)
			}
			if earlier := madeFrom[id]; earlier != "" {
				return nil, faultf("pathPattern", "use every capture in the artifact's name",
					"gives %s and %s the same artifact, %s", earlier, dir, a.Name)
			}
			madeFrom[id], requests = dir, append(requests, Request{a, i, dir})
		}
	}
	return requests, nil
}

// fill replaces each {name} by the value with the same index.
func fill[T ~string](text T, names, values []string) T {
	captures := pattern.Captures{}
	for i, name := range names {
		captures[name] = values[i]
	}
	return T(pattern.Fill(string(text), captures))
}
