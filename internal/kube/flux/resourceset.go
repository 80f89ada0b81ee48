package flux

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// IsResourceSet reports whether an object is Flux Operator's ResourceSet, which makes objects from templates.
func IsResourceSet(h kube.Header) bool { return h.Is(OperatorGroup, "ResourceSet") }

// Sketch is what can be told of an object that a ResourceSet may make, without running its templates.
// In each text, ${input} stands for any text.
type Sketch struct {
	// Ref has no namespace where the template has none.
	Ref
	// Sources are those that it reads, if it is a Kustomization or an ArtifactGenerator.
	Sources []Ref
}

const (
	anyInput = "${input}"
	// plainAction is an action that is plain text to YAML wherever it stands.
	plainAction = "<<input>>"
)

var (
	actionRE = regexp.MustCompile(`(?s)<<.*?>>`)
	// An action with a line to itself opens or closes a block, or inserts one.
	actionLineRE = regexp.MustCompile(`(?m)^[ \t]*` + plainAction + `[ \t\r]*$`)
	inputRE      = regexp.MustCompile(`^<<-?\s*inputs\.(\w+)\s*(\|\s*quote\s*)?-?>>$`)
)

// Sketches returns those of a ResourceSet's spec. It reports false if a template is no YAML until it has run, and so may make anything.
func Sketches(spec *yaml.Node, parser *yamldoc.Parser) (sketches []Sketch, isComplete bool) {
	isComplete = true
	var templates []*yaml.Node
	for _, holder := range append([]*yaml.Node{spec}, yamldoc.Items(spec, "steps")...) {
		templates = append(templates, yamldoc.Items(holder, "resources")...)
		text := actionRE.ReplaceAllString(yamldoc.Scalar(holder, "resourcesTemplate"), plainAction)
		file := parser.Parse([]byte(actionLineRE.ReplaceAllString(text, "")))
		templates, isComplete = append(templates, file.Objects()...), isComplete && file.Err() == nil
	}
	inputs := yamldoc.Items(spec, "inputs")
	if len(inputs) == 0 || yamldoc.Field(spec, "inputsFrom") != nil || yamldoc.Field(spec, "inputStrategy") != nil {
		inputs = []*yaml.Node{nil}
	}
	for _, input := range inputs {
		for _, t := range templates {
			s := Sketch{Ref: sketchRef(yamldoc.Field(t, "metadata"), input)}
			s.Kind = sketchText(yamldoc.Scalar(t, "kind"), input)
			isComplete = isComplete && !strings.Contains(s.Kind, anyInput)
			if source := yamldoc.Field(t, "spec", "sourceRef"); source != nil && s.Kind == KindKustomization {
				s.Sources = append(s.Sources, sketchRef(source, input))
			}
			for _, source := range yamldoc.Items(t, "spec", "sources") {
				s.Sources = append(s.Sources, sketchRef(source, input))
			}
			sketches = append(sketches, s)
		}
	}
	return sketches, isComplete
}

func sketchRef(n, input *yaml.Node) Ref {
	text := func(key string) string { return sketchText(yamldoc.Scalar(n, key), input) }
	return Ref{Kind: text("kind"), Namespace: text("namespace"), Name: text("name")}
}

// sketchText fills in each action that only names a value of input.
func sketchText(template string, input *yaml.Node) string {
	return actionRE.ReplaceAllStringFunc(template, func(action string) string {
		if m := inputRE.FindStringSubmatch(action); m != nil && yamldoc.Scalar(input, m[1]) != "" {
			return yamldoc.Scalar(input, m[1])
		}
		return anyInput
	})
}
