package scaffold

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	fluxrender "github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// planClusters makes an artifact of each cluster. Those at one depth below one top directory may share an entry.
func (p *planner) planClusters(ctx context.Context) error {
	clusters, err := p.findClusters(ctx)
	if err != nil {
		return err
	}
	var order []string
	families := map[string][]*cluster{}
	for _, c := range clusters {
		top, _, _ := strings.Cut(path.Dir(c.dir), "/")
		key := top + strings.Repeat("/", strings.Count(c.dir, "/"))
		if families[key] == nil {
			order = append(order, key)
		}
		families[key] = append(families[key], c)
	}
	for _, key := range order {
		guesses, err := p.guessVariables(ctx, families[key])
		if err != nil {
			return err
		}
		p.addFamily(families[key], clusters, guesses)
	}
	for _, c := range clusters {
		maps.Copy(p.claimed, c.shipped)
	}
	return nil
}

// addFamily adds one entry for the most clusters that can share it, and one for each of the rest.
func (p *planner) addFamily(family, all []*cluster, guesses map[string]guess) {
	var regular []*cluster
	for _, c := range family {
		alike := slices.DeleteFunc(slices.Clone(family), func(other *cluster) bool {
			return other.replaces != c.replaces || (len(other.rootVars) > 0) != (len(c.rootVars) > 0) ||
				p.keepsAddress(other, all) != p.keepsAddress(c, all)
		})
		if len(alike) > len(regular) {
			regular = alike
		}
	}
	if !p.addRegular(regular, p.keepsAddress(regular[0], all), guesses) {
		regular = nil
	}
	for _, c := range family {
		if slices.Contains(regular, c) {
			continue
		}
		e := clusterEntry(pattern.Escape(c.dir), []*cluster{c}, guesses, strings.Split(c.dir, "/"))
		if p.keepsAddress(c, all) {
			e.url, e.tag = c.url, otherTag(c.tag)
		}
		p.add(Cluster, c.dir, e)
		p.noteQuestions(e)
	}
}

// keepsAddress reports whether a cluster reads an OCI repository that no other does, and the user has named no other.
func (p *planner) keepsAddress(c *cluster, all []*cluster) bool {
	_, err := ociref.Parse(c.url + ":" + cmp.Or(c.tag, "latest"))
	isShared := slices.ContainsFunc(all, func(other *cluster) bool { return other != c && other.url == c.url })
	return p.url == config.DefaultURLPrefix && strings.HasPrefix(c.url, "oci://") && err == nil && !isShared
}

// otherTag returns "" for the tag that is the default.
func otherTag(tag string) string {
	if tag == "latest" {
		return ""
	}
	return tag
}

// addRegular adds one entry with `each`, such that a cluster that is added later is picked up.
func (p *planner) addRegular(clusters []*cluster, keepsAddress bool, guesses map[string]guess) bool {
	var dirs []string
	for _, c := range clusters {
		dirs = append(dirs, c.dir)
	}
	shape := shapeOf(dirs)
	if len(dirs) == 1 {
		if !isInClusters(dirs[0]) || keepsAddress {
			return false
		}
		shape.varying = []int{len(shape.segments) - 1}
	}
	for n, i := range shape.varying {
		switch len(shape.varying) - n {
		case 1:
			shape.capture(i, "cluster")
		case 2:
			shape.capture(i, "group")
		default:
			shape.capture(i, "group"+strconv.Itoa(n+1))
		}
	}
	segments := strings.Split(dirs[0], "/")
	for _, i := range shape.varying {
		segments[i] = shape.segments[i]
	}
	e := clusterEntry(shape.String(), clusters, guesses, segments)
	e.name = strings.Join(shape.captures(), "-")
	if keepsAddress {
		first := clusters[0]
		prefix, fits := strings.CutSuffix(first.url, shape.fill(e.name, first.dir))
		e.url, e.tag = prefix+e.name, otherTag(first.tag)
		if !fits || slices.ContainsFunc(clusters, func(c *cluster) bool { return c.url != shape.fill(e.url, c.dir) || c.tag != first.tag }) {
			return false
		}
	}
	for _, marker := range p.markers(shape) {
		var ok bool
		if e.each, ok = p.eachOf(shape, marker); ok && p.addEach(shape, e) {
			p.noteQuestions(e)
			return true
		}
	}
	return false
}

// markers returns the ways to tell a cluster's directory, the best first: by its place alone, or by a file that all have.
func (s *survey) markers(sh *shape) []string {
	var markers []string
	for f := range s.files.Below(sh.dirs[0]) {
		name := tree.Rel(sh.dirs[0], f.Path)
		isFlux := path.Base(name) == fluxrender.SyncFile || s.countKustomizations(f.Path) > 0
		if isFlux && !slices.ContainsFunc(sh.dirs, func(dir string) bool { return !s.has(path.Join(dir, name)) }) {
			markers = append(markers, pattern.Escape(name))
		}
	}
	if i := slices.IndexFunc(markers, func(name string) bool { return path.Base(name) == fluxrender.SyncFile }); i > 0 {
		markers[0], markers[i] = markers[i], markers[0]
	}
	// At the top of a repository, a new directory is seldom a new cluster.
	if sh.varying[0] == 0 {
		return markers
	}
	return append([]string{""}, markers...)
}

// clusterEntry returns the entry for clusters with like settings. segments are those of dir, as a variable's value spells them.
func clusterEntry(dir string, clusters []*cluster, guesses map[string]guess, segments []string) entry {
	e := entry{layout: Cluster, includes: []include{{cluster: dir}}, replaces: clusters[0].replaces, release: releaseFor(clusters)}
	isOfRoot := map[string]bool{}
	for _, c := range clusters {
		for _, name := range c.variables() {
			isOfRoot[name] = isOfRoot[name] || slices.Contains(c.rootVars, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(isOfRoot)) {
		v := Variable{Name: name, Value: guesses[name].valueFor(segments)}
		if isOfRoot[name] {
			e.rootVars = append(e.rootVars, v)
		} else {
			e.vars = append(e.vars, v)
		}
	}
	return e
}
