package flux

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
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
	Node *kyaml.RNode
	// Undefined lists the variables that have neither a value nor a default.
	Undefined []string
	Retyped   []Retyped
}

var (
	nameRE = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)
	// An undefined variable is filled with a word that is harmless anywhere in YAML.
	standInRE = regexp.MustCompile(`fluxpack-undefined-(\w+)-end`)
)

// IsVariableName reports whether Flux accepts name for a variable.
func IsVariableName(name string) bool { return nameRE.MatchString(name) }

// Substitute fills vars into object, which it does not change, with Flux's own evaluator.
// Where Flux stops at the first undefined variable, it goes on and lists them all.
func Substitute(object *kyaml.RNode, vars map[string]string) (Substitution, error) {
	if object.GetLabels()[SubstituteOptOut] == "disabled" || object.GetAnnotations()[SubstituteOptOut] == "disabled" {
		return Substitution{Node: object}, nil
	}
	before, err := object.MarshalJSON()
	if err != nil || !bytes.Contains(before, []byte("$")) {
		return Substitution{Node: object}, err
	}
	// Flux works on this spelling of the object, in which the author's quotes are gone.
	text, err := yaml.JSONToYAML(before)
	if err != nil {
		return Substitution{}, err
	}
	filled, undefined, err := evaluate(string(text), vars)
	if err != nil {
		return Substitution{}, err
	}
	after, err := yaml.YAMLToJSON([]byte(filled))
	if err != nil {
		return Substitution{}, ErrYAML
	}
	node := &kyaml.RNode{}
	if node.UnmarshalJSON(standInRE.ReplaceAll(after, []byte("$${$1}"))) != nil {
		return Substitution{}, ErrYAML
	}
	return Substitution{Node: node, Undefined: undefined, Retyped: retyped(object, node)}, nil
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

// BadLine returns the index of the first of lines that has an unreadable expression, or -1.
func BadLine(lines []string) int {
	return slices.IndexFunc(lines, func(line string) bool {
		_, err := envsubst.Parse(line)
		return err != nil && !strings.HasPrefix(strings.TrimSpace(line), "#")
	})
}
