package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Artifact is one version of an artifact, with what its config says of how clusters consume it. It keeps its builds,
// so that a directory is built once with each spec, however many evaluations reach it.
type Artifact struct {
	Config  config.Artifact
	Content *compose.Result

	source        func() builder.Source
	hasCiphertext func() bool
	given         func() []*Object
	builds        *memo.Map[buildKey, *builder.Result]
	generated     memo.Map[string, *Generated]
	// supplier is nil unless the artifact is lazy.
	supplier    *compose.Supplier
	definitions definitions
}

// NewArtifact reads nothing until it is asked.
func NewArtifact(spec config.Artifact, content *compose.Result) *Artifact {
	a := &Artifact{Config: spec, Content: content, builds: new(memo.Map[buildKey, *builder.Result])}
	a.source = sync.OnceValue(a.filter)
	a.given = sync.OnceValue(a.readGiven)
	a.hasCiphertext = sync.OnceValue(func() bool {
		for f := range content.Files.Files() {
			if bytes.Contains(f.Data, []byte("ENC[")) {
				return true
			}
		}
		return false
	})
	return a
}

// Source returns the files that source-controller keeps of the artifact.
func (a *Artifact) Source() builder.Source { return a.source() }

func (a *Artifact) filter() builder.Source {
	source := builder.Source{Files: ignore.Cluster(a.Content.Files), Hidden: a.Content.Hidden, Absent: a.Content.Absent, Parser: a.Content.Parser}
	written := a.Config.Flux.Source.OCIRepository().Ignore
	if written == "" {
		return source
	}
	rules, _ := ignore.ParseFile(strings.Split(written, "\n"), ".", report.Place{File: "flux.source.ignore"})
	source.Hidden = map[string]ignore.Rule{}
	maps.Copy(source.Hidden, a.Content.Hidden)
	var kept []tree.File
	for f := range source.Files.Files() {
		if rule, hides := rules.Hides(f.Path, false); hides {
			source.Hidden[f.Path] = rule
		} else {
			kept = append(kept, f)
		}
	}
	source.Files, _ = tree.New(kept) // a part of a valid tree is valid
	return source
}

// buildKey is equal for builds with the same result.
type buildKey struct{ dir, spec string }

func (a *Artifact) build(dir string, spec flux.BuildSpec) *builder.Result {
	if spec.Decryption != nil && !a.hasCiphertext() {
		spec.Decryption = nil
	}
	result, _ := a.builds.Get(buildKey{dir, keyOf(spec)}, func() (*builder.Result, error) {
		return a.sourceFor(dir, spec).Build(dir, spec), nil
	})
	return result
}

// keyOf is equal for equal values.
func keyOf[T flux.BuildSpec | flux.Kustomization | map[string]string](value T) string {
	data, _ := json.Marshal(value) // each is plain data
	return string(data)
}

// Guesses returns the directories that clusters probably apply, where nothing names the artifact's paths and its root has
// no kustomization: the kustomizations that no other refers to. Flux's scan of the root would apply each base beside its overlays.
func (a *Artifact) Guesses() []string {
	files := a.Source().Files
	if !a.Content.Guessed || len(kustomize.KustomizationsIn(files, ".")) > 0 {
		return nil
	}
	return kustomize.GraphOfTree(files, a.Content.Parser).Standalone()
}

// ReadsCiphertext reports whether building one of the artifact's paths reads an encrypted file. It builds nothing,
// so that what is rendered does not depend on whether the checks ran.
func (a *Artifact) ReadsCiphertext(p config.ResolvedPath) bool {
	if !a.hasCiphertext() || !a.Content.Files.IsDir(p.Dir) {
		return false
	}
	spec := a.Config.SpecOf(p.Declared, p.Captures).Kustomization()
	_, found := a.FirstEncrypted(kustomize.GraphOfPath(a.Content.Files, a.Content.Parser, p.Dir, spec.BuildSpec).Reads())
	return found
}

// FirstEncrypted returns the first of the named files that is encrypted with SOPS.
func (a *Artifact) FirstEncrypted(names []string) (tree.File, bool) {
	for _, name := range names {
		if f, _ := a.Content.Files.File(name); sops.IsEncrypted(a.Content.Parser, f.Data) {
			return f, true
		}
	}
	return tree.File{}, false
}

// isNamed reports whether Flux Kustomizations know the artifact by that source.
func (a *Artifact) isNamed(ref flux.Ref) bool {
	return ref == a.Config.Flux.Self() || slices.Contains(a.Config.Flux.Replaces, ref)
}

// roots returns an owner, not yet built, for each of the artifact's paths.
func (a *Artifact) roots() []*Owner {
	paths, guesses := a.Content.Paths, a.Guesses()
	if a.Content.IsLibrary {
		paths = a.Parts()
	}
	if len(guesses) > 0 {
		paths = nil
		for _, dir := range guesses {
			paths = append(paths, config.ResolvedPath{Dir: dir})
		}
	}
	names, _ := render.KustomizationNames(a.Config, paths) // a bad name is an error only where it is rendered
	roots := make([]*Owner, len(paths))
	for i, p := range paths {
		written := a.Config.SpecOf(p.Declared, p.Captures)
		o := &Owner{
			ID:   flux.Ref{Kind: flux.KindKustomization, Namespace: p.Namespace(a.Config), Name: names[i]},
			Spec: written.Kustomization(), Dir: p.Dir, Artifact: a,
			Guessed: len(guesses) > 0, Unspecified: written.IsEmpty() && !a.Config.Defaults.PathsHaveNoSpec,
			IsNamedAfterDir: !a.Content.Guessed && render.IsNamedAfterDir(a.Config, p),
			tree:            i, configured: configured{path: a.Config.Of("include"), spec: written},
		}
		if p.Declared != nil {
			o.configured.path = p.Declared.Of("path")
		}
		o.Root, o.Spec.Path, o.Spec.SourceRef = o, p.Dir, a.Config.Flux.Self()
		// A rendered Kustomization prunes, and decrypts wherever there is ciphertext.
		o.Spec.Prune = o.Spec.Prune || !written.Sets("prune")
		o.Spec.Decryption = cmp.Or(o.Spec.Decryption, &flux.Decryption{Provider: "sops"})
		if a.Content.IsLibrary {
			o.makePart()
		}
		roots[i] = o
	}
	return roots
}
