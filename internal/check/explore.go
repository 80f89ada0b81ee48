package check

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

// maxRounds bounds how often variables that name ConfigMaps that hold further
// variables are chased. Real trees settle in two rounds.
const maxRounds = 8

// explore builds roots and all that they lead to. The ConfigMap that one build
// reads its variables from may come out of any other, so it repeats the walk
// until those stay the same. Builds are cached, and only substitution is redone.
func (c *checker) explore(ctx context.Context, roots []request) ([]*unit, error) {
	var known configMaps
	for round := 1; ; round++ {
		units, err := c.walk(ctx, roots, known)
		if err != nil {
			return nil, err
		}
		units = withoutNeedlessGuesses(units)
		found := collectConfigMaps(units)
		if round == maxRounds || !slices.ContainsFunc(units, func(u *unit) bool { return found.differ(known, u.request) }) {
			return units, nil
		}
		known = found
	}
}

// walk goes breadth first, and builds each level concurrently.
func (c *checker) walk(ctx context.Context, roots []request, known configMaps) ([]*unit, error) {
	var all, level []*unit
	for _, r := range roots {
		level = append(level, &unit{request: r})
	}
	type visit struct {
		root     int
		id, spec string
	}
	seen := map[visit]bool{}
	for depth := int64(1); len(level) > 0; depth++ {
		// A variable can give a Kustomization that applies itself a new name each time.
		if err := c.limits.Check(limit.Nesting, depth, "the chain of Flux Kustomizations"); err != nil {
			return nil, report.Locate(err, level[0].at)
		}
		children := make([][]*unit, len(level))
		var g errgroup.Group
		g.SetLimit(runtime.GOMAXPROCS(0))
		for i := range level {
			g.Go(func() error {
				if err := ctx.Err(); err != nil {
					return err
				}
				level[i], children[i] = c.visit(level[i], known)
				return nil
			})
		}
		if err := g.Wait(); err != nil {
			return nil, err
		}
		all, level = append(all, level...), nil
		for _, child := range slices.Concat(children...) {
			if v := (visit{child.root, child.id(), text(child.spec)}); !seen[v] && !child.recurs() {
				seen[v] = true
				level = append(level, child)
			}
		}
	}
	return all, nil
}

// visit builds u and returns it with its children. A path with no spec that
// holds a Kustomization of itself, as a cluster's root does, gives way to that one.
func (c *checker) visit(u *unit, known configMaps) (*unit, []*unit) {
	c.build(u)
	c.substitute(u, known)
	children := c.follow(u)
	if self := slices.IndexFunc(children, func(child *unit) bool { return child.dir == u.dir }); u.bare && self >= 0 {
		children[self].parent, children[self].guessed = nil, u.guessed
		return c.visit(children[self], known)
	}
	return u, children
}

// recurs reports whether u is a Kustomization that led to itself.
func (u *unit) recurs() bool {
	for above := u.parent; above != nil; above = above.parent {
		if above.dir == u.dir && above.id() == u.id() {
			return true
		}
	}
	return false
}

// withoutNeedlessGuesses drops each guessed path, with what it led to, that a
// Flux Kustomization elsewhere builds with its real spec.
func withoutNeedlessGuesses(units []*unit) []*unit {
	followedFrom := map[string][]int{}
	for _, u := range units {
		if u.parent != nil {
			followedFrom[u.dir] = append(followedFrom[u.dir], u.root)
		}
	}
	dropped := map[int]bool{}
	for _, u := range units {
		if u.guessed && slices.ContainsFunc(followedFrom[u.dir], func(root int) bool { return root != u.root && !dropped[root] }) {
			dropped[u.root] = true
		}
	}
	return slices.DeleteFunc(units, func(u *unit) bool { return dropped[u.root] })
}
