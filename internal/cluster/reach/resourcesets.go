package reach

import (
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

var templatePathRE = regexp.MustCompile(`(?m)^\s*path:\s*["']?([^"'\n]+?)["']?\s*$`)

// followResourceSet takes the paths of the Kustomizations that a ResourceSet makes to read the artifact.
// Those that name a replaced source go on reading that, since flux.replaces edits no template.
func (s *spares) followResourceSet(set *cluster.Object) {
	self := s.Spec.Flux.Self()
	isSelf := func(ref flux.Ref) bool { return ref.In(self.Namespace) == self }
	objects, texts := flux.Templates(yamldoc.Field(set.Node, "spec"))
	for _, object := range objects {
		d := document{Header: kube.HeaderOf(object), node: object}
		if spec, ok := d.kustomization(); ok && isSelf(spec.SourceRef) {
			s.takePath(spec.Dir(), spec.Components)
		}
		s.takeCopies(d, isSelf)
	}
	for _, text := range texts {
		if !mentions(text, self) {
			continue
		}
		for _, match := range templatePathRE.FindAllStringSubmatch(text, -1) {
			if dir := (flux.Kustomization{Path: match[1]}).Dir(); dir != "." {
				s.takePath(dir, nil)
			}
		}
	}
}

// mentions reports whether a template may name a source. It goes by the text, which need not be YAML until it has run.
func mentions(template string, source flux.Ref) bool {
	return strings.Contains(template, source.Kind) && strings.Contains(template, source.Name)
}
