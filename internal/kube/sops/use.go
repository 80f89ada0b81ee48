package sops

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// FeedsSecret reports whether the file behind an edge may end up in the values of a Secret: it is the input of a
// secret generator, or a patch whose target may select a Secret. It errs towards yes, which suits masking.
func FeedsSecret(e kustomize.Edge) bool {
	return e.MakesSecret() || e.Kind == kustomize.RefPatch && MayPatchSecret(e.Parent)
}

// MayPatchSecret reports whether an entry of `patches`, or the config of a patch plugin, has a target that may select
// a Secret. The target's kind is a regular expression, and an absent one selects every kind.
func MayPatchSecret(patch *yaml.Node) bool {
	target := yamldoc.FieldFold(patch, "target")
	if target == nil || target.Kind != yaml.MappingNode {
		return false
	}
	kind := yamldoc.ScalarFold(target, "kind")
	matches, err := regexp.MatchString("^(?:"+kind+")$", "Secret")
	return kind == "" || matches || err != nil
}

// patchesSecret is the strict form of MayPatchSecret, on which an error can rest: the target names that kind.
func patchesSecret(patch *yaml.Node) bool {
	target := yamldoc.FieldFold(patch, "target")
	return strings.Trim(yamldoc.ScalarFold(target, "kind"), "^$") == "Secret" && yamldoc.ScalarFold(target, "group") == ""
}

// A use is a set of ways in which kustomizations refer to a file.
type use uint8

const (
	useResource    use = 1 << iota // or the config of a plugin
	usePatch                       // of any kind
	useSecretPatch                 // with a Secret as its target
	useSecretEnv
	useSecretFile
	useOther
)

// usesIn returns the use of each file that some kustomization refers to, and the keys of Secrets that it is the value of.
func usesIn(files *tree.Tree, parser *yamldoc.Parser) (uses map[string]use, keys map[string][]string) {
	uses, keys = map[string]use{}, map[string][]string{}
	for e := range kustomize.GraphOfTree(files, parser).Edges() {
		if e.Leads != kustomize.ToFile {
			continue
		}
		uses[e.Target] |= useOf(e.Reference)
		if useOf(e.Reference) == useSecretFile {
			keys[e.Target] = append(keys[e.Target], cmp.Or(e.Key, path.Base(e.Path)))
		}
	}
	return uses, keys
}

func useOf(r kustomize.Reference) use {
	switch {
	case r.Kind == kustomize.RefResource || r.Kind == kustomize.RefPlugin:
		return useResource
	case r.Kind == kustomize.RefPatch && patchesSecret(r.Parent):
		return usePatch | useSecretPatch
	case r.Kind == kustomize.RefPatch:
		return usePatch
	case r.MakesSecret() && r.Kind == kustomize.RefEnv:
		return useSecretEnv
	case r.MakesSecret():
		return useSecretFile
	}
	return useOther
}

// isResource reports whether kustomize would read the file's objects while they
// are still encrypted. Flux decrypts patches and generator inputs beforehand.
func (s scope) isResource() bool {
	if s.use != 0 {
		return s.use&useResource != 0
	}
	for dir := path.Dir(s.file.Path); ; dir = path.Dir(dir) {
		if len(kustomize.KustomizationsIn(s.files, dir)) > 0 {
			return false
		}
		if dir == "." {
			return kustomize.IsScanned(s.file.Path)
		}
	}
}
