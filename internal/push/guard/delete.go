package guard

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Version is one version of an artifact.
type Version struct {
	// Artifact has the files and the paths that are counted.
	Artifact *cluster.Artifact
	// Evaluate is called only if the files mention Flux Kustomizations.
	Evaluate func() (*cluster.Set, error)
}

// Loss is what vanishes of one kind of thing.
type Loss struct {
	// Kind is "path" or "Kustomization".
	Kind  string
	Gone  []string
	Total int
}

// Losses lists the paths and Flux Kustomizations that held has and next lacks.
// The paths include those that held's own Kustomizations lead to.
func Losses(held, next Version) ([]Loss, error) {
	before, err := held.owners()
	if err != nil {
		return nil, err
	}
	ids := kustomizations(before)
	var after []*cluster.Owner
	if len(ids) > 0 {
		if after, err = next.owners(); err != nil {
			return nil, err
		}
	}
	left := kustomizations(after)
	all := []Loss{
		lostPaths(held, next, before, after),
		{Kind: "Kustomization", Total: len(ids), Gone: slices.DeleteFunc(ids, func(id string) bool {
			_, found := slices.BinarySearch(left, id)
			return found
		})},
	}
	return slices.DeleteFunc(all, func(l Loss) bool { return len(l.Gone) == 0 }), nil
}

// lostPaths is given what the two versions build. A Kustomization that now points
// elsewhere has lost its path only if there is nothing at the new one.
func lostPaths(held, next Version, before, after []*cluster.Owner) Loss {
	movedTo := map[string]string{}
	for _, p := range after {
		if p.Object != nil {
			movedTo[p.Declared()] = p.Dir
		}
	}
	lost := map[string]bool{}
	judge := func(dir, successor string) {
		lost[dir] = lost[dir] || compose.HasManifests(held.Artifact.Content.Files, dir) && !compose.HasManifests(next.Artifact.Content.Files, successor)
	}
	for _, p := range before {
		if p.Object != nil {
			judge(p.Dir, cmp.Or(movedTo[p.Declared()], p.Dir))
		}
	}
	for _, dir := range held.paths() {
		// A guess gives way to the Kustomization that is known to apply it.
		if _, followed := lost[dir]; !followed || !held.Artifact.Content.Guessed {
			judge(dir, dir)
		}
	}
	dirs := slices.Sorted(maps.Keys(lost))
	return Loss{Kind: "path", Total: len(dirs), Gone: slices.DeleteFunc(dirs, func(dir string) bool { return !lost[dir] })}
}

func (v Version) paths() []string {
	dirs := v.Artifact.Guesses()
	if len(dirs) > 0 {
		return dirs
	}
	for _, p := range v.Artifact.Content.Paths {
		dirs = append(dirs, p.Dir)
	}
	return dirs
}

// owners returns none for a version that cannot have Flux Kustomizations.
func (v Version) owners() ([]*cluster.Owner, error) {
	for f := range v.Artifact.Content.Files.Files() {
		if !bytes.Contains(f.Data, []byte(flux.KustomizeGroup+"/v")) {
			continue
		}
		set, err := v.Evaluate()
		if err != nil {
			return nil, err
		}
		return set.Own(), nil
	}
	return nil, nil
}

// kustomizations returns, sorted, NAMESPACE/NAME of each that the owners apply.
func kustomizations(owners []*cluster.Owner) []string {
	var ids []string
	for o := range cluster.ObjectsOf(owners) {
		if flux.IsKustomization(o.Header) {
			ids = append(ids, path.Join(o.Namespace, o.Name))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Finding lists the loss. It is an error when that exceeds limit and was not allowed.
func (l Loss) Finding(tag ociref.Ref, limit config.MaxDelete, allowed bool) report.Finding {
	f := report.Warningf(report.RuleDelete, report.Place{}, "%s loses %d of its %d %ss, and Flux prunes or orphans their workloads: %s",
		tag.URL(), len(l.Gone), l.Total, l.Kind, strings.Join(l.Gone, ", "))
	if most := limit.Of(l.Total); len(l.Gone) > most && !allowed {
		f.Severity = report.SeverityError
		f.Remedy = fmt.Sprintf("check.maxDelete allows %d; if this is meant, add --allow-delete", most)
	}
	return f
}
