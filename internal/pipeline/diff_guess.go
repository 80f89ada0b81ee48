package pipeline

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const kindOCIRepository = "OCIRepository"

// buildUnconfigured builds two versions of an artifact for which no config says
// which source its Flux Kustomizations know it by. What either version shows
// about that holds for both, so that no object seems to come or go by a guess.
// The findings name the guesses that rest on paths alone.
func buildUnconfigured(ctx context.Context, sides [2]*published.Artifact) (versions [2]diff.Version, guesses []report.Finding, _ error) {
	var own []config.SourceRef
	for i, a := range sides {
		result, err := a.Build(ctx, nil)
		if err != nil {
			return versions, nil, err
		}
		versions[i] = diff.Version{Files: a.Files, Paths: result.Paths}
	}
	// A path that is followed can hold Kustomizations that name further sources.
	for {
		incomplete := false
		for _, c := range cluesIn(sides, versions) {
			switch {
			case slices.Contains(own, c.ref), !c.proven && !c.fits():
				continue
			case !c.proven:
				guesses = append(guesses, report.Warningf(report.RuleUnchecked, report.Place{}, "%s is taken for this artifact, which has the paths that its Kustomizations ask for", c.ref).
					Fix("to rule out a guess, compare with a config that sets flux.name"))
			}
			own, incomplete = append(own, c.ref), incomplete || c.unfollowed
		}
		if !incomplete {
			return versions, guesses, nil
		}
		spec := &config.Artifact{Flux: config.Flux{Namespace: config.DefaultNamespace, Replaces: own}}
		for i, a := range sides {
			result, err := a.Build(ctx, spec)
			if err != nil {
				return versions, nil, err
			}
			versions[i].Paths = result.Paths
		}
	}
}

// clues is what the built objects say about one OCIRepository.
type clues struct {
	ref config.SourceRef
	// proven and foreign say that its name or URL is the artifact's, or that its URL is another's.
	proven, foreign bool
	// found and missing say that a path it is asked for is in the artifact, or is not.
	found, missing bool
	unfollowed     bool
}

func (c *clues) fits() bool { return c.found && !c.missing && !c.foreign }

// fluxObject is the part of a Kustomization or an OCIRepository that gives clues.
type fluxObject struct {
	Spec struct {
		URL, Path string
		SourceRef struct{ Kind, Namespace, Name string } `yaml:"sourceRef"`
	}
}

func cluesIn(sides [2]*published.Artifact, versions [2]diff.Version) []*clues {
	var all []*clues
	about := func(namespace, name string) *clues {
		ref := config.SourceRef{Kind: kindOCIRepository, Namespace: namespace, Name: name}
		i := slices.IndexFunc(all, func(c *clues) bool { return c.ref == ref })
		if i < 0 {
			i, all = len(all), append(all, &clues{ref: ref})
		}
		return all[i]
	}
	for _, v := range versions {
		followed := map[string]bool{}
		for _, p := range v.Paths {
			followed[p.Kustomization] = true
		}
		for _, p := range v.Paths {
			for _, o := range p.Objects {
				var object fluxObject
				if o.Kind != kindOCIRepository && !check.IsFluxKustomization(o) || o.Node.YNode().Decode(&object) != nil {
					continue
				}
				switch namespace, source := cmp.Or(o.Namespace, config.DefaultNamespace), object.Spec.SourceRef; {
				case o.Kind == kindOCIRepository:
					about(namespace, o.Name).weighURL(object.Spec.URL, sides)
				case source.Kind == kindOCIRepository:
					about(cmp.Or(source.Namespace, namespace), source.Name).weighPath(object.Spec.Path, followed[path.Join(namespace, o.Name)], sides)
				}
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

func (c *clues) weighPath(written string, followed bool, sides [2]*published.Artifact) {
	c.proven, c.unfollowed = c.proven || followed, c.unfollowed || !followed
	switch dir := path.Join(".", path.Clean("/"+written)); {
	case dir == ".", strings.Contains(dir, "${"): // any artifact may have these
	case sides[0].Files.IsDir(dir) || sides[1].Files.IsDir(dir):
		c.found = true
	default:
		c.missing = true
	}
}
