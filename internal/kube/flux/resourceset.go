package flux

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// IsResourceSet reports whether an object is Flux Operator's ResourceSet, which makes objects from templates.
func IsResourceSet(h kube.Header) bool { return h.Is(OperatorGroup, KindResourceSet) }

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

// Templates returns those of a ResourceSet's spec and of its steps: the ones that are objects, and the ones that are text.
func Templates(spec *yaml.Node) (objects []*yaml.Node, texts []string) {
	for _, holder := range append([]*yaml.Node{spec}, yamldoc.Items(spec, "steps")...) {
		objects = append(objects, yamldoc.Items(holder, "resources")...)
		if text := yamldoc.Scalar(holder, "resourcesTemplate"); text != "" {
			texts = append(texts, text)
		}
	}
	return objects, texts
}

// Sketches returns those of a ResourceSet's spec. It reports false if a template is no YAML until it has run, and so may make anything.
func Sketches(spec *yaml.Node, parser *yamldoc.Parser) (sketches []Sketch, isComplete bool) {
	isComplete = true
	templates, texts := Templates(spec)
	for _, text := range texts {
		text = actionRE.ReplaceAllString(text, plainAction)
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
	ref := ReadRef(n)
	return Ref{Kind: sketchText(ref.Kind, input), Namespace: sketchText(ref.Namespace, input), Name: sketchText(ref.Name, input)}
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
