package sops

import (
	"slices"
	"strings"

	getsops "github.com/getsops/sops/v3"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// copies checks the annotations of a Secret or an encrypted object. kubectl and kapp keep a copy of the whole object
// in one, which stays readable when an exported object has only its data encrypted.
func (s scope) copies(doc document, isSecret bool) {
	for _, e := range yamldoc.WrittenEntries(yamldoc.FieldFold(doc.node, "metadata", "annotations")) {
		if s.copiesSecret(e.Value, isSecret, doc.metadata) {
			v := value{[]string{"metadata", "annotations", e.Key.Value}, e.Value.Value, e.Key.Line}
			s.refuse(v, v.name()+" holds a copy of the object's values in plain text",
				"remove the annotation, and replace the values if they were ever shared")
		}
	}
}

// copiesSecret reports whether an annotation holds an object in JSON with a readable value, where its own object has
// the values of a Secret or, by metadata, ciphertext. metadata may be nil.
func (g *Guard) copiesSecret(annotation *yaml.Node, isSecret bool, metadata *getsops.Metadata) bool {
	text := strings.TrimSpace(yamldoc.Scalar(annotation))
	if !strings.HasPrefix(text, "{") || !isSecret && (metadata == nil || isByComment(metadata)) {
		return false
	}
	return slices.ContainsFunc(g.parser.Parse([]byte(text)).Roots(), func(object *yaml.Node) bool {
		return slices.ContainsFunc(values(object), func(v value) bool {
			if isSecret {
				return isSecretValue(v.path) && g.exposesField(v)
			}
			return len(v.path) > 1 && covers(metadata, v.path) && isReadable(v.path[1], v.text)
		})
	})
}
