package scaffold

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
)

// Variable is one that paths use, and whose value only the cluster has.
type Variable struct {
	Name string `json:"name"`
	// Value, which may hold captures, is told from the directories' names, and is for the user to confirm.
	// It is "" for one that the user has to fill in.
	Value string `json:"value,omitempty"`
}

// guess is what a variable evidently is in some clusters. The zero guess has no value.
type guess struct {
	// literal is its value in all of them. Otherwise, if isSegment is set, it is that segment of each one's directory.
	literal   string
	isSegment bool
	segment   int
}

func (g guess) valueFor(segments []string) string {
	if g.isSegment {
		return segments[g.segment]
	}
	return g.literal
}

// variables returns the names of all that the cluster's paths were seen to use.
func (c *cluster) variables() []string {
	names := slices.Concat(c.unknown, c.rootVars)
	for _, v := range c.values {
		names = append(names, v.Name)
	}
	return names
}

// guessVariables finds the values that are evident for clusters of one depth. It follows the clusters again with those,
// which may bring further variables to light.
func (s *survey) guessVariables(ctx context.Context, family []*cluster) (map[string]guess, error) {
	guesses := map[string]guess{}
	for {
		possible := map[string]map[*cluster][]string{}
		for _, c := range family {
			for name, values := range s.possibleValues(c) {
				if possible[name] == nil {
					possible[name] = map[*cluster][]string{}
				}
				possible[name][c] = values
			}
		}
		for name, byCluster := range possible {
			if guesses[name] == (guess{}) {
				guesses[name] = guessOf(byCluster)
			}
		}
		isSettled := true
		for _, c := range family {
			known := len(c.values)
			for _, name := range c.unknown {
				v := Variable{Name: name, Value: guesses[name].valueFor(strings.Split(c.dir, "/"))}
				if v.Value != "" && !slices.Contains(c.values, v) {
					c.values = append(c.values, v)
				}
			}
			if len(c.values) > known {
				isSettled = false
				if _, err := s.follow(ctx, c); err != nil {
					return nil, err
				}
			}
		}
		if isSettled {
			return guesses, nil
		}
	}
}

// guessOf returns the one segment that is a possible value in most clusters, or else the only possible value.
// A cluster may lack its directories, which is then for the check to report.
func guessOf(possible map[*cluster][]string) guess {
	votes, all := map[int]int{}, map[string]bool{}
	for c, values := range possible {
		for i, segment := range strings.Split(c.dir, "/") {
			if slices.Contains(values, segment) {
				votes[i]++
			}
		}
		for _, value := range values {
			all[value] = true
		}
	}
	var guesses []guess
	for i, count := range votes {
		if 2*count > len(possible) {
			guesses = append(guesses, guess{isSegment: true, segment: i})
		}
	}
	if len(guesses) == 0 {
		for value := range all {
			guesses = append(guesses, guess{literal: value})
		}
	}
	if len(guesses) != 1 {
		return guess{}
	}
	return guesses[0]
}

// possibleValues returns, for each variable with no value, those with which one of the cluster's paths exists.
func (s *survey) possibleValues(c *cluster) map[string][]string {
	possible := map[string][]string{}
	for _, name := range c.unknown {
		possible[name] = nil
	}
	for _, dir := range c.openPaths {
		for _, meaning := range s.meanings(dir) {
			for name, value := range meaning {
				if values, isOpen := possible[name]; isOpen && !slices.Contains(values, value) {
					possible[name] = append(values, value)
				}
			}
		}
	}
	return possible
}

// useRE matches a variable in a path. It captures the name if the value is put in as it is.
var useRE = regexp.MustCompile(`\$\{(\w+)(?::?[-=][^}]*)?\}|\$\{[^}]*\}`)

// meanings returns, for each directory that a path with variables may mean, the values that lead there.
func (s *survey) meanings(dir string) []map[string]string {
	uses, parts := useRE.FindAllStringSubmatch(dir, -1), useRE.Split(dir, -1)
	prefix := parts[0]
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	matcher, err := regexp.Compile("^" + strings.Join(parts, "([^/]+)") + "$")
	if err != nil {
		return nil
	}
	var meanings []map[string]string
	for candidate := range s.files.Dirs() {
		if !strings.HasPrefix(candidate, prefix) {
			continue
		}
		if match := matcher.FindStringSubmatch(candidate); match != nil {
			values := map[string]string{}
			for i, use := range uses {
				values[use[1]] = match[i+1]
			}
			meanings = append(meanings, values)
		}
	}
	return meanings
}

// noteQuestions adds to the proposal what the user has to confirm or fill in about an entry.
func (p *planner) noteQuestions(e entry) {
	p.release = cmp.Or(p.release, e.release)
	for _, v := range slices.Concat(e.rootVars, e.vars) {
		if !slices.Contains(p.variables, v) {
			p.variables = append(p.variables, v)
		}
	}
}
