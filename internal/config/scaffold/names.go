package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxName leaves room for a number within the 63 characters of an object's name.
const maxName = 56

var notInNameRE = regexp.MustCompile(`[^a-z0-9]+`)

var clusterNameRE = regexp.MustCompile(`^[a-z0-9]+([-_.][a-z0-9]+)*$`)

// groupings are directory names that say nothing about what they hold.
var groupings = []string{"apps", "clusters", "deploy", "environments", "envs", "flux", "k8s", "kubernetes", "kustomize", "manifests",
	"overlays"}

// slug returns text as a name that suits an artifact, a repository and a
// Kubernetes object, or "". A long one is cut at the start, since paths differ most at their end.
func slug(text string) string {
	name := strings.Trim(notInNameRE.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return strings.TrimLeft(name[max(0, len(name)-maxName):], "-")
}

// withoutGroupings returns the segments of a path that are worth having in a name: apps/shop/overlays/prod gives shop and prod.
func withoutGroupings(segments []string) []string {
	return slices.DeleteFunc(slices.Clone(segments), func(s string) bool { return slices.Contains(groupings, s) })
}

// uniqueName reserves the shortest free name for dir.
func (p *planner) uniqueName(dir string) string {
	full := cmp.Or(slug(dir), slug(p.project), "manifests")
	name := cmp.Or(slug(strings.Join(withoutGroupings(strings.Split(dir, "/")), "-")), full)
	if p.names[name] {
		name = full
	}
	for n := 2; p.names[name]; n++ {
		name = fmt.Sprintf("%s-%d", full, n)
	}
	p.names[name] = true
	return name
}

var sharedNameRE = regexp.MustCompile(`(?i)^(_.*|(bases?|common|components|shared|templates?)([-_].*)?)$`)

// isSharedName reports whether a directory's name says that it holds what those beside it have in common.
func isSharedName(name string) bool { return sharedNameRE.MatchString(name) }
