package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// addImages lists the images of top and of all that it pins.
func (d *Description) addImages(ctx context.Context, src artifact.Store, top *opened, parser *yamldoc.Parser, charts helm.Provider) error {
	reached, err := artifact.Walk(ctx, src, top.Stored)
	if err != nil {
		return err
	}
	slices.SortStableFunc(reached, func(a, b *artifact.Node) int { return b.Level - a.Level })
	all := make([]*opened, len(reached))
	all[0] = top
	g, reading := errgroup.WithContext(ctx)
	g.SetLimit(workers)
	for i := 1; i < len(all); i++ {
		g.Go(func() (err error) {
			all[i], err = open(reading, src, reached[i].Stored, parser)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}

	resolve := func(source flux.OCIRepository) *cluster.Artifact {
		for i, node := range reached[1:] {
			if source.Reads(node.Pin.Path, node.Pin.Tag, node.Pin.Digest) {
				return all[i+1].consumed
			}
		}
		return nil
	}
	names := map[*cluster.Artifact]string{}
	for _, o := range all {
		names[o.consumed] = o.Name
	}
	images, applied := map[string]bool{}, map[*cluster.Artifact]bool{}
	// A pinned artifact that no Kustomization reads is built by itself.
	for _, o := range all {
		if applied[o.consumed] {
			continue
		}
		set, err := cluster.Evaluate(ctx, o.consumed, cluster.Options{Resolve: resolve, Charts: charts, AllCharts: true, Disguise: diff.Disguise})
		if err != nil {
			return fmt.Errorf("%s: %w", o.Name, err)
		}
		if o == top {
			d.Paths = set.Paths()
		}
		d.warn(o.Name, cluster.UnseenReleases(set.Owners)...)
		for _, owner := range set.Owners {
			applied[owner.Artifact] = true
			d.warnUnbuilt(names[owner.Artifact], owner)
			known, unknown := owner.Images()
			for _, image := range known {
				images[image] = true
			}
			d.warn(names[owner.Artifact], unknown...)
		}
	}
	d.Images = append([]string{}, slices.Sorted(maps.Keys(images))...)
	return nil
}
