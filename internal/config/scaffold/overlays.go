package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/report"
)

// planOverlays makes an artifact of each kustomization that nothing else uses.
func (p *planner) planOverlays() {
	// Overlays at one depth below one top directory may share one entry with `each`.
	type family struct {
		top   string
		depth int
	}
	var order []family
	var read []string
	files := p.overlayFiles()
	source := builder.Source{Files: files, Hidden: p.hidden, Parser: p.parser}
	members := map[family][]string{}
	for _, dir := range p.standalone {
		_, isForeign := p.foreign(dir)
		if isForeign || slices.ContainsFunc(kustomize.KustomizationNames(), func(name string) bool { return p.claimed[path.Join(dir, name)] }) {
			continue
		}
		read = append(read, kustomize.GraphOfPath(files, p.parser, dir, flux.BuildSpec{}).Reads()...)
		faults := source.Faults(dir)
		if i := slices.IndexFunc(faults, func(f report.Finding) bool { return f.Severity == report.SeverityError }); i >= 0 {
			p.notes = append(p.notes, Omission{dir, "does not build: " + faults[i].Message})
			continue
		}
		segments := strings.Split(dir, "/")
		f := family{segments[0], len(segments)}
		if members[f] == nil {
			order = append(order, f)
		}
		members[f] = append(members[f], dir)
	}
	p.claim(read)
	for _, f := range order {
		if p.addOverlays(members[f]) {
			continue
		}
		for _, dir := range members[f] {
			p.add(Overlay, dir, entry{includes: []include{{overlay: pattern.Escape(dir)}}})
		}
	}
}

// overlayFiles adds the files on Flux's default ignore list, such as images, since an overlay can ship those.
func (s *survey) overlayFiles() *tree.Tree {
	var restored []tree.File
	for name, rule := range s.hidden {
		if rule.IsDefault() && tree.CheckPath(name) == nil {
			restored = append(restored, tree.File{Path: name})
		}
	}
	files, err := s.files.With(restored...)
	if err != nil {
		return s.files
	}
	return files
}

// addOverlays adds one entry for all of dirs, provided that they differ in no more than an app and an environment.
func (p *planner) addOverlays(dirs []string) bool {
	if len(dirs) < 2 {
		return false
	}
	shape := shapeOf(dirs)
	if len(shape.varying) > 2 {
		return false
	}
	for n, i := range shape.varying {
		capture := "name"
		switch {
		case i < len(shape.segments)-1 && n == 0:
			capture = "app"
		case n > 0 || i > 0 && shape.segments[i-1] == "overlays":
			capture = "env"
		}
		shape.capture(i, capture)
	}
	each, ok := p.eachOf(shape, "kustomization.yaml")
	e := entry{
		layout: Overlay, each: each, name: strings.Join(withoutGroupings(shape.segments), "-"), includes: []include{{overlay: shape.String()}},
	}
	return ok && p.addEach(shape, e)
}
