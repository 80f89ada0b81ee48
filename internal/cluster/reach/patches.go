package reach

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

var patchedPathRE = regexp.MustCompile(`\b(?:path|value)"?:\s*["']?([^\s"',]+)`)

// followPatches takes each directory that the patches in a file may give a Flux Kustomization as its path.
func (s *spares) followPatches(f tree.File) {
	text := string(f.Data)
	if !strings.Contains(text, "/spec/path") && (!strings.Contains(text, "patch") || !strings.Contains(text, flux.KustomizeGroup)) {
		return
	}
	for _, root := range s.follower.parser.Parse(f.Data).Roots() {
		// The file is a JSON patch, or has patches as text.
		var patches []string
		for field, n := range yamldoc.Walk(root) {
			switch {
			case len(field) == 2 && field[0].IsItem && field[1].Key == "value":
				patches = append(patches, "value: "+n.Value)
			case slices.ContainsFunc(field, func(step yamldoc.Step) bool { return strings.HasPrefix(step.Key, "patches") }):
				patches = append(patches, n.Value)
			}
		}
		for _, match := range patchedPathRE.FindAllStringSubmatch(strings.Join(patches, "\n"), -1) {
			value := match[1]
			for strings.Count(value, "}") > strings.Count(value, "{") {
				value = value[:strings.LastIndexByte(value, '}')] // That brace ends a map in flow style.
			}
			if dir := (flux.Kustomization{Path: value}).Dir(); s.mayHave(dir) {
				s.takePath(dir, nil)
			}
		}
	}
}
