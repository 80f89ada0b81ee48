package guard

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Version is one version of an artifact.
type Version struct {
	Composed *compose.Result
	// Build is called only if the files mention Flux Kustomizations.
	Build func(context.Context) (check.Result, error)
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
func Losses(ctx context.Context, held, next Version) ([]Loss, error) {
	before, err := held.built(ctx)
	if err != nil {
		return nil, err
	}
	ids := kustomizations(before)
	var after []check.Path
	if len(ids) > 0 {
		if after, err = next.built(ctx); err != nil {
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
func lostPaths(held, next Version, before, after []check.Path) Loss {
	movedTo := map[string]string{}
	for _, p := range after {
		if p.Kustomization != "" {
			movedTo[p.Kustomization] = p.Dir
		}
	}
	lost := map[string]bool{}
	judge := func(dir, successor string) {
		lost[dir] = lost[dir] || compose.HasManifests(held.Composed.Files, dir) && !compose.HasManifests(next.Composed.Files, successor)
	}
	for _, p := range before {
		if p.Kustomization != "" {
			judge(p.Dir, cmp.Or(movedTo[p.Kustomization], p.Dir))
		}
	}
	for _, dir := range held.paths() {
		// A guess gives way to the Kustomization that is known to apply it.
		if _, followed := lost[dir]; !followed || !held.Composed.Guessed {
			judge(dir, dir)
		}
	}
	dirs := slices.Sorted(maps.Keys(lost))
	return Loss{Kind: "path", Total: len(dirs), Gone: slices.DeleteFunc(dirs, func(dir string) bool { return !lost[dir] })}
}

func (v Version) paths() []string {
	if v.Composed.Guessed {
		if dirs := check.NewSurvey(config.Artifact{}, v.Composed.Files, v.Composed.Parser.Limits()).Guesses(); len(dirs) > 0 {
			return dirs
		}
	}
	var dirs []string
	for _, p := range v.Composed.Paths {
		dirs = append(dirs, p.Dir)
	}
	return dirs
}

// built returns nothing for a version that cannot have Flux Kustomizations.
func (v Version) built(ctx context.Context) ([]check.Path, error) {
	for f := range v.Composed.Files.Files() {
		if bytes.Contains(f.Data, []byte("kustomize.toolkit.fluxcd.io/v")) {
			result, err := v.Build(ctx)
			return result.Paths, err
		}
	}
	return nil, nil
}

// kustomizations returns, sorted, NAMESPACE/NAME of each that paths build.
func kustomizations(paths []check.Path) []string {
	var ids []string
	for _, p := range paths {
		for _, o := range p.Objects {
			if check.IsFluxKustomization(o) {
				ids = append(ids, path.Join(o.Namespace, o.Name))
			}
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
