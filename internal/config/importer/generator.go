package importer

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/generator"
)

// generatorReader reads one ArtifactGenerator. It goes field by field, and not through flux.ReadGenerator, so that each
// warning has its line, and a field that the importer does not know is reported.
type generatorReader struct {
	*importer
	object  *object
	aliases map[string]value
	// captures are the names in its pathPattern.
	captures []string
}

func (im *importer) generator(o *object) {
	g := generatorReader{importer: im, object: o, aliases: map[string]value{}}
	var shared notes
	for _, s := range o.spec.get("sources").items() {
		g.aliases[s.get("alias").required()] = s
		o.target(s, "")
		s.reportRest(&shared)
	}
	each := g.each(o.spec.get("pathPattern"), &shared)
	entries := o.spec.get("artifacts").items()
	if len(entries) == 0 {
		im.fail(o.spec.at, "add one, or leave the object out", "%s has no artifacts", o.id)
	}
	o.spec.reportRest(&shared)
	for _, entry := range entries {
		a := &artifact{origin: o, at: entry.at, each: each, notes: slices.Clone(shared)}
		a.id = id{
			Kind:      flux.KindExternalArtifact,
			Namespace: cmp.Or(entry.get("namespace").text(), o.Namespace),
			Name:      entry.get("name").required(),
		}
		for _, op := range entry.get("copy").items() {
			a.layers = append(a.layers, g.copy(op, a)...)
			op.reportRest(&a.notes)
		}
		entry.reportRest(&a.notes)
		im.add(a)
	}
}

// from splits @alias/path into the alias's view and the path.
func (g *generatorReader) from(v value) ([]layer, string) {
	alias, rest, ok := flux.AliasPath(v.required()).Split()
	s, known := g.aliases[alias]
	if !known || !ok {
		g.fail(v.at, "write @ALIAS/PATH, with an alias from spec.sources", "%s %q names no source", v.path, v.text())
		return nil, ""
	}
	return g.viewOf(g.object, g.object.target(s, ""), s.at), rest
}

func (g *generatorReader) each(v value, n *notes) *layer {
	if v.text() == "" {
		return nil
	}
	view, match := g.from(v)
	g.captures = pattern.NamesIn(match)
	layers := g.takeOrRefuse(view, layer{from: segments(match)}, v, n)
	if len(layers) == 0 {
		return nil
	}
	n.add(v.at, "remove the artifact when its last directory goes", "a %s that matches nothing is now an error", v.path)
	if len(layers[0].ignore) > 0 {
		n.add(v.at, "list them under each.exclude", "%s now also matches directories that the source's spec.ignore hides", v.path)
	}
	return &layers[0]
}

func (g *generatorReader) copy(op value, a *artifact) []layer {
	view, from := g.from(op.get("from"))
	spec := flux.Copy{
		To: flux.AliasPath(op.get("to").required()), Strategy: flux.Strategy(op.get("strategy").text()), Optional: op.get("optional").flag(),
	}
	to, ok := spec.Target()
	if !ok {
		g.fail(op.get("to").at, "write @artifact/PATH", "%q is not a path in the artifact", op.get("to").text())
	}
	for _, name := range pattern.NamesIn(a.Name + "/" + to) {
		if !slices.Contains(g.captures, name) {
			g.fail(op.at, "add it to spec.pathPattern", "nothing captures {%s}", name)
		}
	}
	strategy := op.get("strategy")
	if !spec.Strategy.IsKnown() {
		g.fail(strategy.at, "use Overwrite, Merge or Extract", "the strategy %q is unknown", strategy.text())
	}
	want := selection(op, spec, from, a)
	layers := g.takeOrRefuse(g.exclude(view, op.get("exclude"), want, &a.notes), want, op, &a.notes)

	conflict := config.ConflictOverwrite
	// A directory that is copied by name is overwritten whatever the strategy.
	if spec.Strategy == flux.Merge && (want.file || flux.IsGlob(from)) {
		conflict = config.ConflictMerge
		if !looksLikeFile(from) {
			a.notes.add(strategy.at, "give subdirectories an include of their own if they must be replaced",
				"files in subdirectories are now merged too, where the generator overwrites them")
		}
	}
	for i := range layers {
		layers[i].onConflict = conflict
		if want.extract {
			layers[i].extract, layers[i].to = true, segments(to)
		}
	}
	return layers
}

// selection says what a copy takes, and where that lands.
func selection(op value, spec flux.Copy, from string, a *artifact) layer {
	to, _ := spec.Target()
	want := layer{from: segments(from), to: segments(to), optional: spec.Optional, extract: spec.Strategy == flux.Extract}
	wild := slices.IndexFunc(want.from, flux.IsGlob)
	switch {
	case wild < 0:
		want.file = len(want.from) > 0 && (want.extract || looksLikeFile(from))
		if len(want.from) > 0 && (!want.file || want.extract || a.isDirectory(to, op)) {
			want.to = append(want.to, path.Base(join(want.from)))
		}
	case wild == len(want.from)-1 && want.from[wild] == "**":
		want.from = want.from[:wild]
	default:
		for _, segment := range want.from[wild:] {
			want.glob = append(want.glob, globSegment(segment, want.extract))
		}
		want.from = want.from[:wild]
		want.to = slices.Concat(want.to, want.from)
		if strings.ContainsAny(from, "?[") || want.extract && strings.Contains(from, ",") {
			a.notes.add(op.get("from").at, "narrow it with ignore if it matches too much",
				"fromPath has no ?, [] or {a,b}, so %q is widened with *", from)
		}
	}
	return want
}

var alternativesRE = regexp.MustCompile(`\{[^}]*,[^}]*\}`)

// globSegment restates a segment of from. Only Extract lets ** span directories.
func globSegment(segment string, extract bool) string {
	if extract {
		if segment == "**" {
			return segment
		}
		segment = alternativesRE.ReplaceAllString(segment, "*")
	}
	return generator.WidenSegment(segment, func(text string) string { return escape(text, pattern.Escape) })
}

// isDirectory reports whether a file that is copied to a path lands inside it.
// Without a trailing slash, that depends on what the earlier copies made.
func (a *artifact) isDirectory(to string, op value) bool {
	target, unsure := segments(to), false
	if len(target) == 0 || strings.HasSuffix(to, "/") {
		return true
	}
	for _, l := range a.layers {
		switch shared := min(len(l.to), len(target)); {
		case !slices.Equal(l.to[:shared], target[:shared]):
		case len(l.to) > len(target) || len(l.to) == len(target) && (!l.file || l.extract):
			return true
		case !l.file || l.extract:
			unsure = !looksLikeFile(to)
		}
	}
	if unsure {
		a.notes.add(op.get("to").at, "if it is to be a file, move its last segment to as",
			"%q is taken for a directory that an earlier copy makes", to)
	}
	return unsure
}

func (g *generatorReader) exclude(view []layer, list value, want layer, n *notes) []layer {
	var rules []string
	for _, item := range list.items() {
		text := item.text()
		if !doublestar.ValidatePattern(text) {
			g.fail(item.at, "correct it", "the exclude %q is not a pattern", text)
			continue
		}
		// Matching tries every alternative too, so the bound comes first.
		alternatives, ok := pattern.ExpandBraces(strings.ReplaceAll(text, "[!", "[^"))
		if !ok {
			g.fail(item.at, "use * in place of some braces, or split it into several excludes",
				"the exclude that starts with %.60q has more than %d alternatives or brace groups", text, pattern.MaxAlternatives)
			continue
		}
		if want.file {
			if name := join(want.from); doublestar.MatchUnvalidated(text, name) || doublestar.MatchUnvalidated(text, path.Base(name)) {
				n.add(item.at, "check that this is meant", "the copy of %q excludes its only file, so it is left out", name)
				return nil
			}
			continue
		}
		restated := excludeRules(alternatives, want)
		if len(restated) == 0 {
			n.add(item.at, "add it to ignore if it is meant to work",
				"the exclude %q is left out: in the generator it matches nothing", text)
		}
		rules = append(rules, restated...)
	}
	return filter(view, rules, list.at, n)
}
