// Package published reads an artifact back from a registry, and builds it as a
// cluster would, so that it can be compared with what is to replace it.
package published

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Artifact is what a reference held when it was fetched.
type Artifact struct {
	Repository  ociref.Repository
	Digest      string
	Annotations map[string]string
	Files       *tree.Tree
	// Gzipped says that the layer is in the one format that Flux extracts.
	Gzipped bool
	// Limits are those that it was read under, and is built under.
	Limits limit.Limits

	// apps stand in for the paths that it does not name.
	apps []string
}

// Fetch downloads an artifact. layerMediaType may be "". The error for a
// reference that does not exist matches registry.ErrNotFound.
func Fetch(ctx context.Context, client *registry.Client, ref ociref.Ref, layerMediaType string) (*Artifact, error) {
	content, err := client.Content(ctx, ref, layerMediaType)
	if err != nil {
		return nil, err
	}
	return Unpack(content, ref.Repository, ref.URL(), client.Limits())
}

// Unpack reads the files of a layer. name stands for the artifact in errors.
func Unpack(content *registry.Content, repo ociref.Repository, name string, limits limit.Limits) (*Artifact, error) {
	index, err := archive.Unpack(content.Data, limits)
	if err != nil {
		return nil, report.Errorf(report.RuleArchive, report.Place{}, "cannot unpack %s: %w", name, err).Fix("point at an artifact that holds files")
	}
	files, err := compose.Flatten(index, limits)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Artifact{
		Repository: repo, Digest: content.Digest, Annotations: content.Annotations, Files: files,
		Limits: limits, Gzipped: bytes.HasPrefix(content.Data, []byte("\x1f\x8b")),
	}, nil
}

// Before returns a as the version that next replaces. If a names no paths, as
// when another tool pushed it, or too few, it has the apps that spec's splits
// would find. spec may be nil.
//
// exact has a's own files, so it keeps its guessed paths while an app is a bare
// file. asSplit has each such app in a directory, where it can be counted.
func (a *Artifact) Before(spec *config.Artifact, next *compose.Result) (exact, asSplit *Artifact) {
	named := pack.PathsOf(a.Annotations)
	unnamed := func(p compose.Path) bool {
		return !slices.Contains(named, p.Dir) && compose.HasManifests(a.Files, p.Dir)
	}
	if spec == nil || named != nil && !slices.ContainsFunc(next.Paths, unnamed) {
		return a, a
	}
	split := *a
	if split.Files, split.apps = compose.EarlierApps(*spec, a.Files, next); split.Files != a.Files {
		return a, &split
	}
	return &split, &split
}

// Composed returns the artifact as composing it would have. Its paths are those
// that it was published with, its apps, and those of spec that it has: a kept
// manifest does not learn of an edit to `paths`. spec may be nil.
func (a *Artifact) Composed(spec *config.Artifact) *compose.Result {
	r := &compose.Result{Files: a.Files, Parser: yamldoc.NewParser(a.Limits)}
	dirs := pack.PathsOf(a.Annotations)
	var index config.PathIndex
	if spec != nil {
		index = spec.PathIndex()
		named := slices.Sorted(slices.Values(dirs))
		for _, dir := range append([]string{"."}, slices.Collect(a.Files.Dirs())...) {
			_, isNamed := slices.BinarySearch(named, dir)
			if _, isApp := slices.BinarySearch(a.apps, dir); !isNamed && (isApp || index.Resolve(dir).Declared != nil) {
				dirs = append(dirs, dir)
			}
		}
	}
	if dirs == nil {
		dirs, r.Guessed = []string{"."}, true
	}
	for _, dir := range dirs {
		r.Paths = append(r.Paths, index.Resolve(dir))
	}
	return r
}

// Build builds the artifact's paths with the Flux specs of spec, which may be nil.
// A path that does not build is in the result, marked so; the error is check.Run's.
func (a *Artifact) Build(ctx context.Context, spec *config.Artifact) (check.Result, error) {
	own := config.Artifact{Flux: a.ownSource()}
	if spec != nil {
		own = *spec
	}
	own.Check.AllowEmpty = true
	return check.Run(ctx, own, a.Composed(spec), nil)
}

// ownSource guesses which OCIRepository stands for the artifact: the one in its
// bootstrap, or else one named after its repository.
func (a *Artifact) ownSource() config.Flux {
	for f := range a.Files.Files() {
		var source struct {
			Kind     string
			Metadata struct{ Name, Namespace string }
			Spec     struct{ URL string }
		}
		if path.Base(f.Path) == "gotk-sync.yaml" && yaml.Unmarshal(f.Data, &source) == nil &&
			source.Kind == "OCIRepository" && strings.HasSuffix(source.Spec.URL, "/"+path.Base(a.Repository.Path)) {
			return config.Flux{Name: source.Metadata.Name, Namespace: source.Metadata.Namespace}
		}
	}
	return config.Flux{Name: path.Base(a.Repository.Path), Namespace: config.DefaultNamespace}
}
