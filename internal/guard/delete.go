package guard

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/manifest"
	"github.com/fluxpack/fluxpack/internal/ociref"
	"github.com/fluxpack/fluxpack/internal/tree"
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
func Losses(ctx context.Context, held, next Version) ([]Loss, error) {
	paths := held.paths()
	all := []Loss{{Kind: "path", Total: len(paths), Gone: slices.DeleteFunc(paths, func(dir string) bool {
		return !hasManifests(held.Composed.Files, dir) || hasManifests(next.Composed.Files, dir)
	})}}
	before, err := held.kustomizations(ctx)
	if err == nil && len(before) > 0 {
		var after []string
		after, err = next.kustomizations(ctx)
		all = append(all, Loss{Kind: "Kustomization", Total: len(before), Gone: slices.DeleteFunc(before, func(id string) bool {
			_, found := slices.BinarySearch(after, id)
			return found
		})})
	}
	return slices.DeleteFunc(all, func(l Loss) bool { return len(l.Gone) == 0 }), err
}

func (v Version) paths() []string {
	if v.Composed.Guessed {
		if dirs := check.NewSurvey(config.Artifact{}, v.Composed.Files).Guesses(); len(dirs) > 0 {
			return dirs
		}
	}
	var dirs []string
	for _, p := range v.Composed.Paths {
		dirs = append(dirs, p.Dir)
	}
	return dirs
}

// hasManifests decides whether a path still exists: one that is merely no longer
// listed takes nothing from a cluster, and one with only a README takes all.
func hasManifests(files *tree.Tree, dir string) bool {
	for f := range files.Below(dir) {
		if manifest.IsScanned(f.Path) || manifest.IsKustomization(f.Path) {
			return true
		}
	}
	return false
}

// kustomizations returns, sorted, NAMESPACE/NAME of each that the version builds.
func (v Version) kustomizations(ctx context.Context) ([]string, error) {
	mentioned := false
	for f := range v.Composed.Files.Files() {
		mentioned = mentioned || bytes.Contains(f.Data, []byte("kustomize.toolkit.fluxcd.io/v"))
	}
	if !mentioned {
		return nil, nil
	}
	built, err := v.Build(ctx)
	var ids []string
	for _, p := range built.Paths {
		for _, o := range p.Objects {
			if check.IsFluxKustomization(o) {
				ids = append(ids, path.Join(o.Namespace, o.Name))
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// Finding lists the loss. It is an error when that exceeds limit and was not allowed.
func (l Loss) Finding(tag ociref.Ref, limit config.MaxDelete, allowed bool) diag.Finding {
	f := diag.Warningf(RuleDelete, diag.Place{}, "%s loses %d of its %d %ss, and Flux prunes or orphans their workloads: %s",
		tag.URL(), len(l.Gone), l.Total, l.Kind, strings.Join(l.Gone, ", "))
	if most := limit.Of(l.Total); len(l.Gone) > most && !allowed {
		f.Severity = diag.SeverityError
		f.Remedy = fmt.Sprintf("check.maxDelete allows %d; if this is meant, add --allow-delete", most)
	}
	return f
}
