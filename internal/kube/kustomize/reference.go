package kustomize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Reference is one path or URL in a kustomization.
type Reference struct {
	Kind RefKind
	// Field is the keys that lead to it, such as "secretGenerator.envs".
	Field string
	// Path is as written, without the key of a generator's `key=path`.
	Path string
	// Key is the key of a generator's `key=path`, or "".
	Key string
	// Remote says that Path has the form of an address. An Edge knows whether it names a local file after all.
	Remote bool
	// Line and Column locate the value, or the anchor that an alias took it from.
	Line, Column int
	// Parent is the map that has the reference, such as an entry of `patches` with its target.
	Parent *yaml.Node
}

// IsHTTP reports whether r is an HTTP or HTTPS URL.
func (r Reference) IsHTTP() bool { return httpURL.MatchString(r.Path) }

// MakesSecret reports whether the file's content becomes the values of a generated Secret.
func (r Reference) MakesSecret() bool {
	return strings.HasPrefix(strings.ToLower(r.Field), "secretgenerator.")
}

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

// IsHelm reports whether only kustomize's support for Helm reads the reference. Flux has that switched off.
func (k RefKind) IsHelm() bool { return k == RefHelmValues || k == RefHelmDir }

// referenceField is a field that can hold a path.
type referenceField struct {
	steps    string
	kind     RefKind
	orInline bool // the entry may be YAML text in place of a path
}

// kustomizationFields lists every such field of a kustomization.
var kustomizationFields = []referenceField{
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

// references returns the paths in the given fields of root, in the order of the file.
func references(parser *yamldoc.Parser, root *yaml.Node, fields []referenceField) []Reference {
	var refs []Reference
	for _, field := range fields {
		find(nil, root, field.steps, func(parent, n *yaml.Node) {
			written := yamldoc.Scalar(n)
			if field.kind == RefPlugin && IsInline(written) {
				refs = append(refs, inlineReferences(parser, n)...)
			}
			if written == "" || field.orInline && IsInline(written) {
				return
			}
			ref := Reference{Kind: field.kind, Field: dotted.Replace(field.steps), Path: written, Line: n.Line, Column: n.Column, Parent: parent}
			if key, file, ok := strings.Cut(ref.Path, "="); ok && ref.Kind == RefData {
				ref.Key, ref.Path = key, file
			}
			ref.Remote = ref.IsHTTP() || ref.Kind.MayBeKustomization() && gitURL.MatchString(ref.Path)
			refs = append(refs, ref)
		})
	}
	slices.SortStableFunc(refs, byPosition)
	return refs
}

func byPosition(a, b Reference) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

// find visits each node that steps lead to from n, with the last map on the way. Steps are parted by spaces.
// Each is a key in any letter case, or "[]" for every item of a list.
func find(parent, n *yaml.Node, steps string, visit func(parent, n *yaml.Node)) {
	step, rest, _ := strings.Cut(steps, " ")
	switch step {
	case "":
		visit(parent, n)
	case "[]":
		for _, item := range yamldoc.Items(n) {
			find(parent, item, rest, visit)
		}
	default:
		for _, e := range yamldoc.Entries(n) {
			if strings.EqualFold(e.Key.Value, step) {
				find(n, e.Value, rest, visit)
			}
		}
	}
}

var dotted = strings.NewReplacer(" []", "", " ", ".")

// IsInline tells YAML text from a path, in the fields that take either.
func IsInline(entry string) bool {
	if gitURL.MatchString(entry) {
		return false
	}
	return strings.Contains(strings.TrimSpace(entry), "\n") || strings.Contains(entry, ": ") || strings.HasPrefix(entry, `{"`)
}

// kustomize downloads any file from an HTTP URL, and clones a directory from
// the forms in gitURL. Both err on the side of matching, as a build must never reach the network.
var (
	httpURL = regexp.MustCompile(`(?i)^https?:`)
	gitURL  = regexp.MustCompile(`(?i)^(git::|https?:|(ssh|file)://|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]*[/:])`)
)
