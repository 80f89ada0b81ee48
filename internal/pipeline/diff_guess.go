package pipeline

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// evaluateUnconfigured evaluates two versions of an artifact for which no config says which source its Flux Kustomizations
// know it by. What either version shows about that holds for both, so that no object seems to come or go by a guess.
// pinned finds what each version pins. The findings name the guesses that rest on paths alone.
func evaluateUnconfigured(
	ctx context.Context, sides [2]*published.Artifact, pinned [2]cluster.Resolver, charts helm.Provider,
) (sets [2]*cluster.Set, guesses []report.Finding, err error) {
	consumed := [2]*cluster.Artifact{sides[0].Consumed(nil), sides[1].Consumed(nil)}
	var aliases []flux.Ref
	// A path that is followed can hold Kustomizations that name further sources. No path is built twice.
	for incomplete := true; incomplete; {
		for i, a := range consumed {
			opts := cluster.Options{Resolve: pinned[i], Aliases: aliases, Charts: charts, AllCharts: true, Disguise: diff.Disguise}
			if sets[i], err = cluster.Evaluate(ctx, a, opts); err != nil {
				return sets, nil, err
			}
		}
		incomplete = false
		for _, c := range cluesIn(sides, sets) {
			if slices.Contains(aliases, c.ref) || !c.proven && !c.fits() {
				continue
			}
			if !c.proven {
				guesses = append(guesses, report.Warningf(report.RuleUnchecked, report.Place{},
					"%s is taken for this artifact, which has the paths that its Kustomizations ask for", c.ref).
					Fix("to rule out a guess, compare with a config that sets flux.name"))
			}
			aliases, incomplete = append(aliases, c.ref), incomplete || c.unfollowed
		}
	}
	return sets, guesses, nil
}

// clues is what the built objects say about one OCIRepository.
type clues struct {
	ref flux.Ref
	// proven and foreign say that its name or URL is the artifact's, or that its URL is another's.
	proven, foreign bool
	// found and missing say that a path it is asked for is in the artifact, or is not.
	found, missing bool
	unfollowed     bool
}

func (c *clues) fits() bool { return c.found && !c.missing && !c.foreign }

func cluesIn(sides [2]*published.Artifact, sets [2]*cluster.Set) []*clues {
	var all []*clues
	about := func(ref flux.Ref) *clues {
		i := slices.IndexFunc(all, func(c *clues) bool { return c.ref == ref })
		if i < 0 {
			i, all = len(all), append(all, &clues{ref: ref})
		}
		return all[i]
	}
	for _, set := range sets {
		for o := range cluster.ObjectsOf(set.Owners) {
			if o.Is(flux.SourceGroup, flux.KindOCIRepository) {
				about(flux.RefTo(o.Header).In(config.DefaultNamespace)).weighURL(yamldoc.Scalar(o.Node, "spec", "url"), sides)
			}
		}
		for _, o := range set.Owners {
			isPinned := o.Artifact != nil && o.Artifact != set.Artifact
			if o.Object != nil && o.Release == nil && !isPinned && o.Spec.SourceRef.Kind == flux.KindOCIRepository {
				about(o.Spec.SourceRef.In(o.ID.Namespace)).weighPath(o.Dir, o.Artifact != nil, sides)
			}
		}
	}
	return all
}

// weighURL ignores the host, since clusters may pull from a mirror. A mirror may
// also add a prefix, so an equal last segment leaves the question to the paths.
func (c *clues) weighURL(url string, sides [2]*published.Artifact) {
	ref, err := ociref.Parse(url)
	open := strings.Contains(url, "${")
	for _, a := range sides {
		c.proven = c.proven || err == nil && a.Repository.Host != "" && ref.Path == a.Repository.Path
		open = open || a.Repository.Host == "" || path.Base(url) == path.Base(a.Repository.Path)
	}
	c.foreign = c.foreign || !open
}

func (c *clues) weighPath(dir string, followed bool, sides [2]*published.Artifact) {
	c.proven, c.unfollowed = c.proven || followed, c.unfollowed || !followed
	switch {
	case dir == ".", strings.Contains(dir, "${"): // any artifact may have these
	case sides[0].Files.IsDir(dir) || sides[1].Files.IsDir(dir):
		c.found = true
	default:
		c.missing = true
	}
}
