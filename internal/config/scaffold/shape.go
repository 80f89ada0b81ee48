package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
)

// maxExcludes is how many exceptions a pattern may have and still describe a regular layout.
const maxExcludes = 4

// shape is a pattern for directories of one depth.
type shape struct {
	dirs     []string
	segments []string
	// varying has the indexes of the segments in which dirs differ. The caller gives each a capture.
	varying []int
}

func shapeOf(dirs []string) *shape {
	s := &shape{dirs: dirs, segments: strings.Split(dirs[0], "/")}
	for i, segment := range s.segments {
		if slices.ContainsFunc(dirs, func(dir string) bool { return strings.Split(dir, "/")[i] != segment }) {
			s.varying = append(s.varying, i)
		}
		s.segments[i] = pattern.Escape(segment)
	}
	return s
}

func (s *shape) String() string { return strings.Join(s.segments, "/") }

func (s *shape) capture(i int, name string) { s.segments[i] = "{" + name + "}" }

// captures returns the varying segments, as in {env}.
func (s *shape) captures() []string {
	var captures []string
	for _, i := range s.varying {
		captures = append(captures, s.segments[i])
	}
	return captures
}

// fill returns text with the captures that one of the directories gives.
func (s *shape) fill(text, dir string) string {
	captures, segments := pattern.Captures{}, strings.Split(dir, "/")
	for _, i := range s.varying {
		captures[strings.Trim(s.segments[i], "{}")] = segments[i]
	}
	return pattern.Fill(text, captures)
}

// eachOf returns an `each` that matches the shape's directories and no others, by a file in them, or by themselves if
// marker is "". It fails if that takes many exceptions.
func (s *survey) eachOf(sh *shape, marker string) (config.Each, bool) {
	each := config.Each{Match: sh.String() + "/" + marker}
	matches, _, err := compose.Matches(s.source, each)
	wanted := 0
	for _, captures := range matches {
		dir, excluded := strings.Split(sh.dirs[0], "/"), slices.Clone(sh.segments)
		for _, i := range sh.varying {
			dir[i] = captures[strings.Trim(sh.segments[i], "{}")]
			excluded[i] = pattern.Escape(dir[i])
		}
		if slices.Contains(sh.dirs, path.Join(dir...)) {
			wanted++
			continue
		}
		// A directory such as dev/base has its like in each environment, and in those to come.
		if i := slices.IndexFunc(sh.varying, func(i int) bool { return isSharedName(dir[i]) && !sh.has(i, dir[i]) }); i >= 0 {
			for _, other := range sh.varying {
				if other != sh.varying[i] {
					excluded[other] = "*"
				}
			}
		}
		if exclude := strings.Join(excluded, "/"); !slices.Contains(each.Exclude, exclude) {
			each.Exclude = append(each.Exclude, exclude)
		}
	}
	return each, err == nil && wanted == len(sh.dirs) && len(each.Exclude) <= max(maxExcludes, len(sh.dirs)/2)
}

// has reports whether one of the directories has a name as its segment i.
func (s *shape) has(i int, name string) bool {
	return slices.ContainsFunc(s.dirs, func(dir string) bool { return strings.Split(dir, "/")[i] == name })
}

// addEach adds an entry for all of a shape's directories, provided that it gives each a valid name of its own.
func (p *planner) addEach(sh *shape, e entry) bool {
	var found []Found
	for _, dir := range sh.dirs {
		filled := sh.fill(e.name, dir)
		name := strings.ToLower(filled)
		// A cluster's Flux objects keep their own names, so that of its artifact need not suit Kubernetes.
		isValid := name == slug(name) || e.layout == Cluster && clusterNameRE.MatchString(name)
		if !isValid || p.names[name] || slices.ContainsFunc(found, func(f Found) bool { return f.Name == name }) {
			return false
		}
		e.each.LowerNames = e.each.LowerNames || name != filled
		found = append(found, Found{name, e.layout, dir})
	}
	for _, f := range found {
		p.names[f.Name] = true
	}
	e.name = strings.ToLower(e.name)
	p.found, p.entries = append(p.found, found...), append(p.entries, e)
	return true
}
