// Package published reads an artifact back from a registry, so
// that it can be compared with what is to replace it.
package published

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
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
	parser  *yamldoc.Parser

	// apps stand in for the paths that it does not name.
	apps []string
	// given is what the cluster has from elsewhere, which no version of the artifact holds.
	given []*compose.GivenFile
	// charts is what releases read from a source that the artifact replaces, which no version holds either.
	charts *tree.Tree
	// yielded has the literal paths that the next version's patterns or splits also yield, so that both name them alike.
	yielded map[string]bool
}

// Fetch downloads an artifact. layerMediaType may be "". The error for a
// reference that does not exist matches registry.ErrNotFound.
func Fetch(ctx context.Context, client *registry.Client, ref ociref.Ref, layerMediaType string, parser *yamldoc.Parser) (*Artifact, error) {
	content, err := client.Content(ctx, ref, layerMediaType)
	if err != nil {
		return nil, err
	}
	return memo.Abandonable(ctx, func() (*Artifact, error) { return Unpack(content, ref.Repository, ref.URL(), parser) })
}

// Unpack reads the files of a layer. name stands for the artifact in errors.
func Unpack(content *registry.Content, repo ociref.Repository, name string, parser *yamldoc.Parser) (*Artifact, error) {
	limits := parser.Limits()
	index, err := archive.Unpack(content.Data, limits)
	if err != nil {
		return nil, report.Errorf(report.RuleArchive, report.Place{}, "cannot unpack %s: %w", name, err).
			Fix("point at an artifact that holds files")
	}
	files, err := compose.Flatten(index, limits)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	a := Of(files, repo, parser)
	a.Digest, a.Annotations, a.Gzipped = content.Digest, content.Annotations, bytes.HasPrefix(content.Data, []byte("\x1f\x8b"))
	return a, nil
}

// Of returns the artifact that has those files, and no manifest.
func Of(files *tree.Tree, repo ociref.Repository, parser *yamldoc.Parser) *Artifact {
	return &Artifact{Repository: repo, Files: files, parser: parser}
}

// Before returns a as the version that next replaces. If a names no paths, as
// when another tool pushed it, or too few, it has the apps that spec's splits
// would find. spec may be nil.
//
// exact has a's own files, so it keeps its guessed paths while an app is a bare
// file. asSplit has each such app in a directory, where it can be counted.
func (a *Artifact) Before(spec *config.Artifact, next *compose.Result) (exact, asSplit *Artifact) {
	a = new(*a)
	a.given, a.charts, a.yielded = next.Given, next.Charts, map[string]bool{}
	for _, p := range next.Paths {
		a.yielded[p.Dir] = p.Yielded
	}
	named := pack.PathsOf(a.Annotations)
	unnamed := func(p compose.Path) bool {
		return !slices.Contains(named, p.Dir) && compose.HasManifests(a.Files, p.Dir)
	}
	if spec == nil || named != nil && !slices.ContainsFunc(next.Paths, unnamed) {
		return a, a
	}
	split := *a
	split.Files, split.apps = compose.EarlierApps(*spec, a.Files, next)
	if split.Files != a.Files {
		return a, &split
	}
	return &split, &split
}

// composed returns the artifact as composing it would have. Its paths are those
// that it was published with, its apps, and those of spec that it has: a kept
// manifest does not learn of an edit to `paths`. spec may be nil.
func (a *Artifact) composed(spec *config.Artifact) *compose.Result {
	r := &compose.Result{Files: a.Files, Sources: a.sources(), Given: a.given, Charts: a.charts, Parser: a.parser}
	r.IsLibrary = spec != nil && spec.IsLibrary() || spec == nil && pack.IsLibrary(a.Annotations)
	if r.IsLibrary {
		return r
	}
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
	if len(dirs) == 0 {
		dirs, r.Guessed = []string{"."}, true
	}
	for _, dir := range dirs {
		p := index.Resolve(dir)
		p.Yielded = p.Yielded || a.yielded[dir]
		r.Paths = append(r.Paths, p)
	}
	return r
}

// sources returns the revisions that the manifest says it was made of, those of remote bases too.
func (a *Artifact) sources() []compose.Pin {
	var pins []compose.Pin
	for _, key := range slices.Sorted(maps.Keys(a.Annotations)) {
		if name, ok := strings.CutPrefix(key, pack.SourceAnnotationPrefix); ok {
			value := a.Annotations[key]
			i := strings.LastIndexByte(value, ' ')
			pins = append(pins, compose.Pin{Name: name, URL: value[:max(i, 0)], Revision: value[i+1:]})
		}
	}
	return pins
}

// Consumed returns the artifact as the clusters of spec consume it. spec is nil if no config describes it.
func (a *Artifact) Consumed(spec *config.Artifact) *cluster.Artifact {
	if spec == nil {
		return cluster.NewArtifact(config.Artifact{Flux: a.ownSource()}, a.composed(nil))
	}
	return cluster.NewArtifact(*spec, a.composed(spec))
}

// ownSource guesses which OCIRepository stands for the artifact: the one in its bootstrap, or else one named after its repository.
func (a *Artifact) ownSource() config.Flux {
	if sources := a.BootstrapSources(); len(sources) > 0 {
		return config.Flux{Name: sources[0].Name, Namespace: sources[0].Namespace}
	}
	return config.Flux{Name: path.Base(a.Repository.Path), Namespace: config.DefaultNamespace}
}

// BootstrapSources returns the OCIRepositories by which the artifact's bootstraps read the artifact.
func (a *Artifact) BootstrapSources() []flux.Ref {
	var sources []flux.Ref
	for f := range a.Files.Files() {
		if path.Base(f.Path) != "gotk-sync.yaml" {
			continue
		}
		for _, object := range a.parser.Parse(f.Data).Objects() {
			h := kube.HeaderOf(object)
			if h.Kind == flux.KindOCIRepository && strings.HasSuffix(yamldoc.Scalar(object, "spec", "url"), "/"+path.Base(a.Repository.Path)) {
				sources = append(sources, flux.RefTo(h))
			}
		}
	}
	return sources
}
