package builder

import (
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// plan is what kustomize is given for a build whose files are sound.
type plan struct {
	fs             treeFS
	kustomizations map[string]*kustomization // by directory

	mergesPatches bool // the built-in schema is needed
	customSchema  bool
	prints        bool // kustomize would write a warning
	ciphertext    bool // some inputs stand in for their decrypted selves

	decrypted []string // the files that Flux decrypts before it builds
}

func (b *build) prepare(spec flux.BuildSpec) {
	b.fs = treeFS{tree: b.Files, overlay: map[string][]byte{}}
	b.kustomizations = map[string]*kustomization{}
	for _, d := range b.graph.Dirs {
		k := newKustomization(d)
		if d.Top {
			k.rewriteAsFlux(spec)
		}
		if k.spellOutLocalPaths() || d.Top {
			b.fs.overlay[k.file] = k.text()
		}
		b.prints = b.prints || len(*k.CheckDeprecatedFields()) > 0
		k.FixKustomization()
		b.kustomizations[d.Path] = k
		b.customSchema = b.customSchema || len(k.OpenAPI) > 0
	}
	if spec.Decryption != nil {
		b.standInForEncrypted(b.graph.Dirs[0], map[*kustomize.Dir]bool{})
	}
	for _, k := range b.kustomizations {
		b.notePatches(k)
	}
}

func (b *build) notePatches(k *kustomization) {
	plugins := len(k.Generators) + len(k.Transformers) + len(k.Validators)
	b.mergesPatches = b.mergesPatches || plugins+len(k.PatchesStrategicMerge) > 0 //nolint:staticcheck // Flux still builds it
	for _, patch := range k.Patches {
		// A selector logs each label that it cannot compare as a number.
		if patch.Target != nil && strings.ContainsAny(patch.Target.LabelSelector+patch.Target.AnnotationSelector, "<>") {
			b.prints = true
		}
		body := b.patchBody(k, patch)
		b.mergesPatches = b.mergesPatches || len(body) == 0 || body[0].Kind != yaml.SequenceNode
	}
}

// patchBody returns the documents of a patch of k.
func (b *build) patchBody(k *kustomization, patch types.Patch) []*yaml.Node {
	if patch.Path == "" {
		return b.Parser.Parse([]byte(patch.Patch)).Roots()
	}
	return b.Parser.Parse(b.data(k.join(patch.Path))).Roots()
}
