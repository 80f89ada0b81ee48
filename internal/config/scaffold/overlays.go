package scaffold

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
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
		if p.addEach(members[f]) {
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

// addEach adds one entry for all of dirs, provided that a pattern matches just
// those and gives each a valid name of its own.
func (p *planner) addEach(dirs []string) bool {
	if len(dirs) < 2 {
		return false
	}
	segments, ok := generalise(dirs)
	if !ok {
		return false
	}
	overlay, name := strings.Join(segments, "/"), strings.Join(telling(segments), "-")
	each := config.Each{Match: overlay + "/kustomization.yaml"}
	if base := path.Dir(overlay) + "/base"; strings.HasSuffix(overlay, "}") && !p.matchesOnly(each, overlay, dirs) {
		each.Exclude = []string{strings.ReplaceAll(base, "{app}", "*") + "/kustomization.yaml"}
	}
	if !p.matchesOnly(each, overlay, dirs) {
		return false
	}
	matcher, err := pattern.Parse(overlay)
	if err != nil {
		return false
	}
	var found []Found
	for _, dir := range dirs {
		captures, _ := matcher.Match(dir, true)
		filled := pattern.Fill(name, captures)
		if filled != slug(filled) || p.names[filled] || slices.ContainsFunc(found, func(f Found) bool { return f.Name == filled }) {
			return false
		}
		found = append(found, Found{filled, Overlay, dir})
	}
	for _, f := range found {
		p.names[f.Name] = true
	}
	p.found = append(p.found, found...)
	p.entries = append(p.entries, entry{layout: Overlay, each: each, name: name, includes: []include{{overlay: overlay}}})
	return true
}

// generalise returns the segments of a pattern for dirs, which have one depth.
// It fails if they differ in more than an app and an environment.
func generalise(dirs []string) ([]string, bool) {
	segments := strings.Split(dirs[0], "/")
	var varying []int
	for i, segment := range segments {
		if slices.ContainsFunc(dirs, func(dir string) bool { return strings.Split(dir, "/")[i] != segment }) {
			varying = append(varying, i)
		}
		segments[i] = pattern.Escape(segment)
	}
	for n, i := range varying {
		capture := "name"
		switch {
		case i < len(segments)-1 && n == 0:
			capture = "app"
		case n > 0 || i > 0 && segments[i-1] == "overlays":
			capture = "env"
		}
		segments[i] = fmt.Sprintf("{%s}", capture)
	}
	return segments, len(varying) <= 2
}

func (s *survey) matchesOnly(each config.Each, overlay string, dirs []string) bool {
	matches, _, err := compose.Matches(s.source, each)
	return err == nil && len(matches) == len(dirs) && !slices.ContainsFunc(matches, func(c pattern.Captures) bool {
		return !slices.Contains(dirs, pattern.Fill(overlay, c))
	})
}
