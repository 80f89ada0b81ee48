package builder

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// kustomize downloads any file that matches httpURL, and may run git for a
// directory that matches gitURL. Both err on the side of matching.
var (
	httpURL = regexp.MustCompile(`(?i)^https?:`)
	gitURL  = regexp.MustCompile(`(?i)^(git::|https?:|(ssh|file)://|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]*[/:])`)
)

// target returns the path that ref names, or records why it has none. subject
// stands for ref in messages: where a slip can put a secret in place of a path,
// it does not quote ref.
func (p *plan) target(k *kustomization, ref string, at place, remote *regexp.Regexp, subject string) (string, bool) {
	name := k.join(ref)
	switch {
	case remote.MatchString(ref):
		if p.remote == nil {
			p.remote = fmt.Errorf("%s: %w", at, ErrRemote)
		}
	case strings.Contains(ref, "://") && !p.fs.has(name):
		p.fail(at, "kustomize cannot fetch this kind of URL", "include its content in the artifact, and refer to that")
	case path.IsAbs(ref) || tree.Escapes(name):
		p.fail(at, subject+" lies outside the artifact", "include it in the artifact, and use a relative path")
	case !p.fs.has(name):
		p.fail(at, subject+" is not in the artifact", "correct the path, or include it")
	default:
		if data, isFile := p.fs.read(name); isFile {
			p.spend(at, cost{files: 1, bytes: int64(len(data))})
		}
		return name, true
	}
	return "", false
}

// file is target for a reference that must be a file.
func (p *plan) file(k *kustomization, ref string, at place, subject string) (string, bool) {
	name, ok := p.target(k, ref, at, httpURL, subject)
	if ok && p.fs.tree.IsDir(name) {
		p.fail(at, subject+" is a directory", "name a file")
		return "", false
	}
	return name, ok
}

// yamlFile is file for one that kustomize parses.
func (p *plan) yamlFile(k *kustomization, ref string, at place, subject string) {
	if name, ok := p.file(k, ref, at, subject); ok {
		p.parseFile(name)
	}
}

// inputs inspects the files that the fields of k itself read.
func (p *plan) inputs(k *kustomization) {
	for i, patch := range k.Patches {
		var body []*yaml.Node
		if at := k.entry("patches", i); patch.Path == "" {
			body, _ = p.parse([]byte(patch.Patch), at, true)
		} else if name, ok := p.file(k, patch.Path, at, "the patch "+patch.Path); ok {
			p.standInForPatch(name)
			body, _ = p.parseFile(name)
		}
		// A selector logs each label that it cannot compare as a number.
		if patch.Target != nil && strings.ContainsAny(patch.Target.LabelSelector+patch.Target.AnnotationSelector, "<>") {
			p.prints = true
		}
		p.mergesPatches = p.mergesPatches || first(body).Kind != yaml.SequenceNode
	}
	for i, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // deprecated, but Flux still builds it
		p.mergesPatches = true
		p.inlineOrFile(k, string(patch), k.entry("patchesStrategicMerge", i))
	}
	plain := func(field string, i int, ref string) {
		if ref != "" {
			p.yamlFile(k, ref, k.entry(field, i), "the file "+ref)
		}
	}
	for i, patch := range k.PatchesJson6902 { //nolint:staticcheck // deprecated, but Flux still builds it
		plain("patchesJson6902", i, patch.Path)
		p.admit(patch.Patch, k.entry("patchesJson6902", i))
	}
	for i, r := range k.Replacements {
		plain("replacements", i, r.Path)
	}
	for i, ref := range k.Crds {
		plain("crds", i, ref)
	}
	for i, ref := range k.Configurations {
		plain("configurations", i, ref)
	}
	if ref, ok := k.OpenAPI["path"]; ok {
		p.yamlFile(k, ref, k.field("openapi"), "the schema "+ref)
	}
	for _, g := range generatorFields {
		for i, args := range k.generated(g.field) {
			at := k.entry(g.field, i)
			p.declarations = append(p.declarations, declaration{place: at, kind: g.kind, name: args.Name, namespace: args.Namespace, generated: true})
			for _, name := range p.generatorInputs(k, args.KvPairSources, at) {
				if g.kind == "Secret" {
					p.standInForDotenv(name)
				}
			}
		}
	}
}

var generatorFields = []struct{ field, kind string }{{"configMapGenerator", "ConfigMap"}, {"secretGenerator", "Secret"}}

func (p *plan) inlineOrFile(k *kustomization, entry string, at place) {
	if !p.admit(entry, at) {
		return
	}
	if _, err := parseObjects([]byte(entry)); err != nil {
		p.yamlFile(k, entry, at, "this patch is not a valid object, and as a path it")
	}
}

// generatorInputs inspects a generator's files, and returns the dotenv ones.
func (p *plan) generatorInputs(k *kustomization, sources types.KvPairSources, at place) (envs []string) {
	for i, source := range sources.FileSources {
		subject := "the file " + source
		if _, ref, keyed := strings.Cut(source, "="); keyed {
			source, subject = ref, fmt.Sprintf("the file of this generator's files[%d]", i)
		}
		p.file(k, source, at, subject)
	}
	for i, ref := range sources.EnvSources {
		subject := "the dotenv file " + ref
		if strings.Contains(ref, "=") {
			subject = fmt.Sprintf("the file of this generator's envs[%d]", i)
		}
		if name, ok := p.file(k, ref, at, subject); ok {
			envs = append(envs, name)
		}
	}
	return envs
}
