package importer

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Source returns the source that reads what a GitRepository, an OCIRepository or a Bucket with that spec reads. It has
// no credentials. root is the directory at which its files lie in Flux's artifact, which keeps a bucket's prefix.
func Source(kind string, spec *yaml.Node) (_ config.Source, root string, _ error) {
	im := &importer{registries: map[string]*registry{}}
	o := &object{id: id{Kind: kind}, spec: value{im: im, node: spec, path: "spec", asked: map[*yaml.Node]bool{}}}
	s, layers := im.source(o)
	root = "."
	if kind == flux.KindBucket && len(layers[0].to) > 0 {
		root = join(layers[0].to)
	}
	text := func(key string) string { return strings.ReplaceAll(yamldoc.Scalar(s.keys, key), "$${", "${") }
	return config.Source{
		Git: text("git"), OCI: text("oci"), Bucket: text("bucket"), Endpoint: text("endpoint"), Region: text("region"),
		Branch: text("branch"), Tag: text("tag"), Commit: strings.ToLower(text("commit")), Digest: text("digest"), Ref: text("ref"),
		SemVer: text("semver"), SemverFilter: text("semverFilter"),
		Submodules: text("submodules") == "true", LayerMediaType: text("layerMediaType"),
	}, root, errors.Join(im.errs...)
}
