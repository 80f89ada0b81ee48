// Package versions chooses a version among tag names, by Flux's rules.
package versions

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxpack/fluxpack/internal/report"
)

// ErrNoMatch is in the chain of the error about a valid range that holds none of the tags.
var ErrNoMatch = errors.New("no tag matches")

// shown bounds the tags that an error lists.
const shown = 10

// Highest returns the tag with the highest version in the range constraint.
// A version has three parts and may start with "v"; other tags do not count.
// A pre-release matches only a range that has one itself. filter, unless it is
// empty, is an unanchored regular expression that a tag must match as well.
// Of equal versions, the tag that sorts last wins.
func Highest(tags []string, constraint, filter string) (tag string, err error) {
	best, err := Tied(tags, constraint, filter)
	if err != nil {
		return "", err
	}
	return best[0], nil
}

// Tied is Highest for a caller that can tell equal versions apart, such as
// 1.0.0+a and 1.0.0+b. It returns all that are highest, Highest's choice first.
func Tied(tags []string, constraint, filter string) ([]string, error) {
	allowed, err := parseRange(constraint)
	if err != nil {
		return nil, err
	}
	wanted, err := regexp.Compile(filter)
	if err != nil {
		return nil, report.Errorf(report.RuleSource, report.Place{}, "semverFilter is not a regular expression: %w", err)
	}
	all := parse(tags)
	var best []version
	for _, v := range all {
		if wanted.MatchString(v.tag) && allowed.Check(v.number) && (len(best) == 0 || v.number.Equal(best[0].number)) {
			best = append(best, v)
		}
	}
	if len(best) == 0 {
		return nil, noMatch(tags, all, constraint, filter)
	}
	return names(best), nil
}

func parseRange(constraint string) (*semver.Constraints, error) {
	allowed, err := semver.NewConstraint(constraint)
	if err != nil {
		return nil, report.Errorf(report.RuleSource, report.Place{}, "%q is not a version range", constraint).
			Fix(`write a range such as 1.x or ">=1.2.0 <2.0.0"`)
	}
	return allowed, nil
}

// IsWhole reports whether text is one version, and not a range.
func IsWhole(text string) bool { return Of(text) != nil }

// Of returns nil for a tag that Flux does not take for a version.
func Of(tag string) *semver.Version {
	// The library would complete "1.2" and "20240101", which Flux passes over.
	if strings.Count(tag, ".") < 2 {
		return nil
	}
	number, _ := semver.NewVersion(tag)
	return number
}

var numberRE = regexp.MustCompile(`\d+(\.\d+){0,2}`)

// Near returns the few versions among tags that lie around the first number in wanted, a version or a range, the
// highest first. Pre-releases count only if wanted is one, or if there is nothing else.
func Near(tags []string, wanted string) []string {
	const few = 4
	all := parse(tags)
	stable := slices.DeleteFunc(slices.Clone(all), func(v version) bool { return v.number.Prerelease() != "" })
	if len(stable) > 0 && !strings.Contains(wanted, "-") {
		all = stable
	}
	above := 0
	if number, err := semver.NewVersion(numberRE.FindString(wanted)); err == nil {
		above, _ = slices.BinarySearchFunc(all, number, func(v version, n *semver.Version) int { return n.Compare(v.number) })
	}
	start := max(0, min(above-few/2, len(all)-few))
	return slices.Compact(names(all[start:min(start+few, len(all))]))
}

type version struct {
	tag    string
	number *semver.Version
}

// parse returns the versions among tags, the highest first.
func parse(tags []string) []version {
	var all []version
	for _, tag := range tags {
		if number := Of(tag); number != nil {
			all = append(all, version{tag, number})
		}
	}
	slices.SortFunc(all, func(a, b version) int {
		return cmp.Or(b.number.Compare(a.number), strings.Compare(b.tag, a.tag))
	})
	return all
}

func names(all []version) []string {
	tags := make([]string, len(all))
	for i, v := range all {
		tags[i] = v.tag
	}
	return tags
}

func noMatch(tags []string, all []version, constraint, filter string) error {
	problem := fmt.Sprintf("the range %q", constraint)
	if filter != "" {
		problem += fmt.Sprintf(" and the filter %q", filter)
	}
	err := report.Errorf(report.RuleSource, report.Place{}, "%w %s", ErrNoMatch, problem)
	switch {
	case len(tags) == 0:
		return err.Fix("there are no tags yet; publish one such as v1.0.0")
	case len(all) == 0:
		return err.Fix("a version has three parts, such as v1.0.0; set tag to one of: %s",
			report.FirstOf(slices.Sorted(slices.Values(tags)), shown))
	case all[0].number.Prerelease() != "":
		return err.Fix(`choose a range for one of: %s; a pre-release needs a range that has one, such as ">=1.0.0-0"`,
			report.FirstOf(names(all), shown))
	}
	return err.Fix("choose a range for one of: %s", report.FirstOf(names(all), shown))
}
