package importer

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// view returns the files that a source object serves: its own and those of its
// includes, less what it ignores.
func (im *importer) view(o *object) []layer {
	if slices.Contains(im.open, o) {
		im.fail(o.spec.at, "remove one include of the cycle", "%s includes itself, by way of %s", o.id, im.open[len(im.open)-1].id)
		return nil
	}
	if view, done := im.views[o]; done {
		return view
	}
	im.open = append(im.open, o)
	defer func() { im.open = im.open[:len(im.open)-1] }()

	s, view := im.source(o)
	if o.Kind == flux.KindGitRepository || o.Kind == flux.KindOCIRepository || o.Kind == flux.KindBucket {
		included, written := im.includes(o, &s.notes), o.spec.get("ignore")
		if len(included) > 0 {
			s.notes.add(o.spec.get("include").at, "if it hides included files, add those rules to their ignore",
				"a .sourceignore in %s no longer applies to what it includes", o.id)
		}
		rules := ignoreRules(written, &s.notes)
		if len(rules) > 0 {
			s.notes.add(written.at, "bring back any that you need with a ! rule",
				"spec.ignore now adds to the default rules, which hide images, archives and CI files; in Flux it replaces them")
		}
		view = filter(append(view, included...), rules, written.at, &s.notes)
		o.spec.reportRest(&s.notes)
	}
	im.views[o] = view
	return view
}

// includes reads the spec.include of a GitRepository or Bundle.
func (im *importer) includes(o *object, n *notes) []layer {
	var layers []layer
	for _, include := range o.spec.get("include").items() {
		ref := include.get("source")
		if !ref.exists() {
			ref = include.get("repository")
		}
		target := o.target(ref, flux.KindGitRepository)
		from, to := include.get("fromPath").text(), cmp.Or(include.get("toPath").text(), target.Name)
		want := layer{from: segments(from), to: segments(to), file: looksLikeFile(from)}
		if want.file && (len(want.to) == 0 || strings.HasSuffix(to, "/")) {
			want.to = append(want.to, path.Base(from))
		}
		for _, l := range im.takeOrRefuse(im.viewOf(o, target, include.at), want, include, n) {
			if want.file {
				l.onConflict = config.ConflictOverwrite
			}
			layers = append(layers, l)
		}
		ref.reportRest(n)
		include.reportRest(n)
	}
	return layers
}

// takeOrRefuse is take, and refuses a path that cannot be in view.
func (im *importer) takeOrRefuse(view []layer, want layer, asked value, n *notes) []layer {
	layers := take(view, want, asked.at, n)
	switch {
	case len(layers) > 0 || len(view) == 0:
	case want.optional:
		n.add(asked.at, "check that this is meant",
			"%q is outside its source's prefix or sparse checkout, so it is left out", join(want.from))
	default:
		im.fail(asked.at, "correct the path", "%q is outside its source's prefix or sparse checkout", join(want.from))
	}
	return layers
}

func (im *importer) bundle(o *object) {
	a := &artifact{id: o.id, origin: o, at: o.spec.at}
	a.layers = im.includes(o, &a.notes)
	o.spec.get("interval")
	o.spec.reportRest(&a.notes)
	im.add(a)
}
