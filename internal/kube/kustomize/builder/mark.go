package builder

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// The annotations of a marked build. kustomize carries those of this domain across JSON patches.
const (
	// declarationMark holds the index of the object's declaration.
	declarationMark = "internal.config.kubernetes.io/fluxpack-declaration"
	// patchMark is followed by the index of a patch that selects the object.
	patchMark = "internal.config.kubernetes.io/fluxpack-patch-"
)

// markedFiles returns the build's inputs with a mark on each object and generator, and with a patch before each
// patch that marks the objects that it selects. A file that cannot be marked stays as it is.
func (b *build) markedFiles(declarations []*declaration, patches []*patch) map[string][]byte {
	files, unmarkable := map[string][]byte{}, map[string]bool{}
	copies := map[*kustomization]*kustomization{}
	copyOf := func(k *kustomization) *kustomization {
		if copies[k] == nil {
			copies[k] = &kustomization{Kustomization: editable(&k.Kustomization), file: k.file}
		}
		return copies[k]
	}
	for i, d := range declarations {
		if d.generator != nil {
			markGenerator(copyOf(d.by), *d.generator, strconv.Itoa(i))
			continue
		}
		text, err := edited(d.node, kyaml.SetAnnotation(declarationMark, strconv.Itoa(i)))
		files[d.at.File] = append(files[d.at.File], text...)
		unmarkable[d.at.File] = unmarkable[d.at.File] || err != nil
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return unmarkable[name] })
	for i, p := range slices.Backward(patches) {
		pointer := "/metadata/annotations/" + strings.ReplaceAll(patchMark, "/", "~1") + strconv.Itoa(i)
		marking := types.Patch{Target: p.target, Patch: fmt.Sprintf(`[{"op": "add", "path": %q, "value": "x"}]`, pointer)}
		k := copyOf(p.by)
		k.Patches = slices.Insert(k.Patches, p.before, marking)
	}
	for _, k := range copies {
		files[k.file] = k.text()
	}
	return files
}

func markGenerator(k *kustomization, like generator, mark string) {
	for _, g := range generators(&k.Kustomization) {
		if g.field != like.field || g.index != like.index {
			continue
		}
		var options types.GeneratorOptions
		if g.args.Options != nil {
			options = *g.args.Options
		}
		annotations := map[string]string{declarationMark: mark}
		maps.Copy(annotations, options.Annotations)
		options.Annotations, g.args.Options = annotations, &options
	}
}
