package flux

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// SubstituteOptOut is the label or annotation that, set to "disabled", exempts an object.
const SubstituteOptOut = "kustomize.toolkit.fluxcd.io/substitute"

// The errors of Substitute. They quote nothing: the object may be a Secret.
var (
	ErrSyntax = errors.New("has a ${…} expression that Flux's substitution cannot read")
	ErrYAML   = errors.New("is no longer valid YAML once its variables are filled in")
)

// Substitution is an object after substitution.
type Substitution struct {
	// Node still has ${NAME} wherever NAME is undefined.
	Node *yaml.Node
	// Undefined lists the variables that have neither a value nor a default.
	Undefined []string
	Retyped   []Retyped
	// Err is ErrSyntax or ErrYAML. With one, Node is the object as it was.
	Err error
}

var (
	nameRE = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)
	// An undefined variable is filled with a word that is harmless anywhere in YAML.
	standInRE = regexp.MustCompile(`fluxpack-undefined-(\w+)-end`)
)

// IsVariableName reports whether Flux accepts name for a variable.
func IsVariableName(name string) bool { return nameRE.MatchString(name) }

// OptsOutOfSubstitution reports whether Flux leaves the variables of an object as they are.
func OptsOutOfSubstitution(object *yaml.Node) bool {
	return yamldoc.Scalar(object, "metadata", "labels", SubstituteOptOut) == "disabled" ||
		yamldoc.Scalar(object, "metadata", "annotations", SubstituteOptOut) == "disabled"
}

// Substitute fills vars into object, which it does not change, with Flux's own evaluator.
// Where Flux stops at the first undefined variable, it goes on and lists them all.
func Substitute(object *yaml.Node, vars map[string]string) Substitution {
	if OptsOutOfSubstitution(object) || !hasDollar(object) {
		return Substitution{Node: object}
	}
	failed := Substitution{Node: object, Err: ErrYAML}
	before, err := kyaml.NewRNode(object).MarshalJSON()
	if err != nil {
		return failed
	}
	// Flux works on this spelling of the object, in which the author's quotes are gone.
	text, err := k8syaml.JSONToYAML(before)
	if err != nil {
		return failed
	}
	filled, undefined, err := evaluate(string(text), vars)
	if err != nil {
		return Substitution{Node: object, Err: err}
	}
	after, err := k8syaml.YAMLToJSON([]byte(filled)) //nolint:forbidigo // Flux's own reading of the text that it has filled in
	if err != nil {
		return failed
	}
	node := &kyaml.RNode{}
	if node.UnmarshalJSON(standInRE.ReplaceAll(after, []byte("$${$1}"))) != nil {
		return failed
	}
	return Substitution{Node: node.YNode(), Undefined: undefined, Retyped: retyped(object, node.YNode())}
}

func hasDollar(n *yaml.Node) bool {
	return strings.Contains(n.Value, "$") || slices.ContainsFunc(n.Content, hasDollar)
}

func evaluate(text string, vars map[string]string) (filled string, undefined []string, err error) {
	template, err := envsubst.Parse(text)
	if err != nil {
		return "", nil, ErrSyntax
	}
	missing := map[string]bool{}
	for {
		// Strict evaluation fails on the variable that it asked for last.
		var last string
		filled, err = template.Execute(func(name string) (string, bool) {
			last = name
			if missing[name] {
				return "fluxpack-undefined-" + name + "-end", true
			}
			value, ok := vars[name]
			return strings.ReplaceAll(value, "\n", ""), ok
		})
		if err == nil {
			return filled, slices.Sorted(maps.Keys(missing)), nil
		}
		if missing[last] {
			return "", nil, ErrSyntax
		}
		missing[last] = true
	}
}

// HasBadExpression reports whether Flux's substitution cannot read some ${…} in text.
func HasBadExpression(text string) bool {
	_, err := envsubst.Parse(text)
	return err != nil
}

var variableRE = regexp.MustCompile(`\$\$|\$\{#?(\w+)`)

// VariablesIn returns the names of the variables that text uses. Flux reads $$ as a dollar sign.
func VariablesIn(text string) []string {
	var names []string
	for _, use := range variableRE.FindAllStringSubmatch(text, -1) {
		if use[1] != "" && !slices.Contains(names, use[1]) {
			names = append(names, use[1])
		}
	}
	return names
}
