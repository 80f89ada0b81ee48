package catalog

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"golang.org/x/sync/errgroup"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// addImages lists the images of top and of all that it pins.
func (d *Description) addImages(ctx context.Context, src artifact.Store, top *opened) error {
	reached, err := artifact.Walk(ctx, src, top.Stored)
	if err != nil {
		return err
	}
	slices.SortStableFunc(reached, func(a, b *artifact.Node) int { return b.Level - a.Level })
	all := make([]*opened, len(reached))
	all[0] = top
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(workers)
	for i := 1; i < len(all); i++ {
		g.Go(func() (err error) {
			all[i], err = open(ctx, src, reached[i].Stored)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}

	images := map[string]bool{}
	var flux []builder.Object
	for i, o := range all {
		builds, err := o.builds(consumers(flux, reached[i].Pin))
		if err != nil {
			return fmt.Errorf("%s: %w", o.Name, err)
		}
		for _, b := range builds {
			d.warnUnbuilt(o.Name, []check.Path{b.Path})
			for _, object := range b.Objects {
				if strings.Contains(object.APIVersion, ".toolkit.fluxcd.io/") {
					flux = append(flux, object)
				}
				for _, written := range podImages(object.Node.YNode()) {
					image, err := envsubst.Eval(written, func(name string) (string, bool) {
						value, found := b.variables[name]
						return value, found
					})
					if err != nil || image == "" || strings.HasPrefix(image, "ENC[") {
						d.warn(o.Name, report.Warningf(report.RuleUnbuilt, report.Place{}, "an image of %s %s is not listed: it is encrypted, or needs a variable that only the cluster has", object.Kind, object.Name))
						continue
					}
					images[image] = true
				}
			}
		}
	}
	d.Images = append([]string{}, slices.Sorted(maps.Keys(images))...)
	return nil
}

// fluxSpec is the spec of a Flux Kustomization.
type fluxSpec struct {
	flux.BuildSpec `yaml:",inline"`
	Path           string
	SourceRef      struct{ Kind, Namespace, Name string } `yaml:"sourceRef"`
	PostBuild      struct{ Substitute map[string]string } `yaml:"postBuild"`
}

// build is a built path, with the variables that are yet to be substituted in it.
type build struct {
	check.Path
	variables map[string]string
}

// builds returns the artifact's paths as the Flux Kustomizations with specs
// build them, since those can patch images. With no specs they are built bare.
func (o *opened) builds(specs []fluxSpec) ([]build, error) {
	var builds []build
	for _, p := range o.built.Paths {
		if len(specs) == 0 || p.Kustomization != "" {
			builds = append(builds, build{Path: p})
		}
	}
	for _, spec := range specs {
		dir := path.Join(".", path.Clean("/"+spec.Path))
		objects, err := builder.Build(ignore.Cluster(o.content.Files), dir, spec.BuildSpec, o.content.Limits)
		if report.IsLimit(err) {
			return nil, err
		}
		builds = append(builds, build{check.Path{Dir: dir, Built: err == nil, Objects: objects}, spec.PostBuild.Substitute})
	}
	return builds, nil
}

// consumers returns the specs of the Flux Kustomizations among objects that read pin.
func consumers(objects []builder.Object, pin ociref.Ref) []fluxSpec {
	type id struct{ namespace, name string }
	sources := map[id]bool{}
	for _, o := range objects {
		var source struct {
			Spec struct {
				URL string
				Ref struct{ Tag, Digest string }
			}
		}
		if o.Kind != "OCIRepository" || o.Node.YNode().Decode(&source) != nil {
			continue
		}
		// The host may be that of a mirror.
		ref := source.Spec.Ref
		if strings.HasSuffix(source.Spec.URL, "/"+pin.Path) && ref.Digest == pin.Digest && (pin.Digest != "" || ref.Tag == pin.Tag) {
			sources[id{o.Namespace, o.Name}] = true
		}
	}
	var specs []fluxSpec
	for _, o := range objects {
		var k struct{ Spec fluxSpec }
		if !check.IsFluxKustomization(o) || o.Node.YNode().Decode(&k) != nil {
			continue
		}
		ref := k.Spec.SourceRef
		if ref.Namespace == "" {
			ref.Namespace = o.Namespace
		}
		if ref.Kind == "OCIRepository" && sources[id{ref.Namespace, ref.Name}] {
			specs = append(specs, k.Spec)
		}
	}
	return specs
}

// podImages finds the containers and image volumes of pod specs at any depth,
// so that it knows custom resources too.
func podImages(n *kyaml.Node) []string {
	var images []string
	for i, child := range n.Content {
		images = append(images, podImages(child)...)
		if n.Kind != kyaml.MappingNode || i%2 == 0 || child.Kind != kyaml.SequenceNode {
			continue
		}
		field := []string{"image"}
		switch n.Content[i-1].Value {
		case "containers", "initContainers", "ephemeralContainers":
		case "volumes":
			field = append(field, "reference")
		default:
			continue
		}
		for _, item := range child.Content {
			// The look-up fails where the list is not that of a pod.
			if image, err := kyaml.NewRNode(item).Pipe(kyaml.Lookup(field...)); err == nil && !image.IsNilOrEmpty() && image.YNode().Value != "" {
				images = append(images, image.YNode().Value)
			}
		}
	}
	return images
}
