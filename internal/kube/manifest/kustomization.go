package manifest

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

// Kustomization is what a kustomization file says about other files.
type Kustomization struct {
	// Component is set for `kind: Component`, which cannot be applied alone.
	Component bool
	// References are in the order of the file. Those of inline plugin configs are among them.
	References []Reference
}

// Reference is one path or URL in a kustomization.
type Reference struct {
	Kind RefKind
	// Field is the keys that lead to it, such as "secretGenerator.envs".
	Field string
	// Path is as written, without the key of a generator's `key=path`.
	Path string
	// Key is the key of a generator's `key=path`, or "".
	Key string
	// Remote is set when kustomize would fetch Path over the network or with Git.
	Remote bool
	// Line and Column locate the value, or the anchor that an alias took it from.
	Line, Column int
}

// Target returns the clean path that r names when its kustomization is in dir.
// It may climb above the root. A remote or absolute reference has none.
func (r Reference) Target(dir string) (string, bool) {
	if r.Remote || path.IsAbs(r.Path) {
		return "", false
	}
	return path.Join(dir, r.Path), true
}

// IsHTTP reports whether r is an HTTP or HTTPS URL.
func (r Reference) IsHTTP() bool { return httpURL.MatchString(r.Path) }

// RefKind says what kustomize expects to find at a reference.
type RefKind int

// The kinds of reference.
const (
	// RefResource is a file of objects, or a directory with a kustomization.
	RefResource RefKind = iota
	// RefComponent is a directory with a Component.
	RefComponent
	// RefPlugin is a file that configures a generator, transformer or
	// validator, or a directory with a kustomization that yields such files.
	RefPlugin
	// RefPatch is a patch file.
	RefPatch
	// RefConfig is a file of CRDs, field specs, replacements or OpenAPI schemas.
	RefConfig
	// RefData is a file whose bytes become a value of a ConfigMap or Secret.
	RefData
	// RefEnv is a dotenv file whose lines become such values.
	RefEnv
	// RefHelmValues is a file of Helm values.
	RefHelmValues
	// RefHelmDir is a directory of charts or of Helm's own settings.
	RefHelmDir
)

// MayBeKustomization reports whether kustomize builds the reference when it is a directory.
func (k RefKind) MayBeKustomization() bool {
	return k == RefResource || k == RefComponent || k == RefPlugin
}

// referenceField is a field that can hold a path.
type referenceField struct {
	steps    string
	kind     RefKind
	orInline bool // the entry may be YAML text in place of a path
}

// referenceFields lists every such field of a kustomization.
var referenceFields = []referenceField{
	{steps: "resources []", kind: RefResource},
	{steps: "bases []", kind: RefResource},
	{steps: "components []", kind: RefComponent},
	{steps: "generators []", kind: RefPlugin, orInline: true},
	{steps: "transformers []", kind: RefPlugin, orInline: true},
	{steps: "validators []", kind: RefPlugin, orInline: true},
	{steps: "patches [] path", kind: RefPatch},
	{steps: "patchesJson6902 [] path", kind: RefPatch},
	{steps: "patchesStrategicMerge []", kind: RefPatch, orInline: true},
	{steps: "crds []", kind: RefConfig},
	{steps: "configurations []", kind: RefConfig},
	{steps: "replacements [] path", kind: RefConfig},
	{steps: "openapi path", kind: RefConfig},
	{steps: "configMapGenerator [] files []", kind: RefData},
	{steps: "configMapGenerator [] envs []", kind: RefEnv},
	{steps: "configMapGenerator [] env", kind: RefEnv},
	{steps: "secretGenerator [] files []", kind: RefData},
	{steps: "secretGenerator [] envs []", kind: RefEnv},
	{steps: "secretGenerator [] env", kind: RefEnv},
	{steps: "helmGlobals chartHome", kind: RefHelmDir},
	{steps: "helmGlobals configHome", kind: RefHelmDir},
	{steps: "helmCharts [] valuesFile", kind: RefHelmValues},
	{steps: "helmCharts [] additionalValuesFiles []", kind: RefHelmValues},
	{steps: "helmChartInflationGenerator [] chartHome", kind: RefHelmDir},
	{steps: "helmChartInflationGenerator [] helmHome", kind: RefHelmDir},
	{steps: "helmChartInflationGenerator [] values", kind: RefHelmValues},
}

// ParseKustomization reads the references of a kustomization file. It fails only
// when data is not a YAML map: unknown fields and wrong types are for the build
// to report.
func ParseKustomization(data []byte, limits limit.Limits) (Kustomization, error) {
	var k Kustomization
	docs, err := documents(data, limits)
	if err != nil || len(docs) == 0 {
		return k, err
	}
	root := docs[0].Content[0]
	if root.Kind != yaml.MappingNode {
		return k, errors.New("it is not a YAML map")
	}
	k.Component = slices.ContainsFunc(find(root, "kind"), func(n *yaml.Node) bool { return n.Value == "Component" })
	k.References = references(root, referenceFields, limits)
	return k, nil
}

// references returns the paths in the given fields of root, in the order of the file.
func references(root *yaml.Node, fields []referenceField, limits limit.Limits) []Reference {
	var refs []Reference
	for _, field := range fields {
		for _, n := range find(root, strings.Fields(field.steps)...) {
			if field.kind == RefPlugin && IsInline(n.Value) {
				refs = append(refs, inlineReferences(n, limits)...)
			}
			if n.Value == "" || n.ShortTag() == "!!null" || field.orInline && IsInline(n.Value) {
				continue
			}
			ref := Reference{
				Kind:  field.kind,
				Field: dotted.Replace(field.steps),
				Path:  n.Value,
				Line:  n.Line, Column: n.Column,
			}
			if key, file, ok := strings.Cut(ref.Path, "="); ok && ref.Kind == RefData {
				ref.Key, ref.Path = key, file
			}
			ref.Remote = ref.IsHTTP() || ref.Kind.MayBeKustomization() && gitURL.MatchString(ref.Path)
			refs = append(refs, ref)
		}
	}
	slices.SortStableFunc(refs, func(a, b Reference) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return refs
}

var dotted = strings.NewReplacer(" []", "", " ", ".")

// IsInline tells YAML text from a path, in the fields that take either.
func IsInline(entry string) bool {
	return strings.Contains(strings.TrimSpace(entry), "\n") || strings.Contains(entry, ": ") || strings.HasPrefix(entry, `{"`)
}

// kustomize downloads any file from an HTTP URL, and clones a directory from
// the forms in gitURL.
var (
	httpURL = regexp.MustCompile(`(?i)^https?://`)
	gitURL  = regexp.MustCompile(`(?i)^(git::)?((https?|ssh|file)://|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]+[/:])`)
)
