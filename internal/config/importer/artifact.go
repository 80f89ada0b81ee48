package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// artifact is an entry of the config's artifacts. Its id is that of the live
// source that it replaces; with each, the name holds captures.
type artifact struct {
	id
	// key is its name in the config.
	key    string
	origin *object
	at     report.Place
	each   *layer
	layers []layer
	paths  []*yaml.Node
	notes  notes
}

// reader is an object that takes its files from source.
type reader struct {
	*object
	source id
}

const keepByHand = "point it at the new OCIRepository by hand, under the same name: a renamed Kustomization prunes its workloads"

func (im *importer) add(a *artifact) {
	if len(a.layers) == 0 && len(im.errs) == 0 {
		im.fail(a.at, "give it something to copy", "%s would hold no files", a.id)
	}
	if a.each == nil && !config.IsObjectName(a.Name) {
		im.fail(a.at, config.ObjectNameRemedy, "%q cannot name an OCIRepository", a.Name)
	}
	im.artifacts = append(im.artifacts, a)

	// With each, one list of paths serves every match, so the matches must agree.
	paths, dirs := map[string][]*yaml.Node{}, map[[2]string]bool{}
	var carried []reader
	for _, r := range im.readers(a.id) {
		dir := [2]string{r.source.Name, join(segments(r.spec.get("path").text()))}
		switch {
		case r.Kind != flux.KindKustomization:
			a.notes.add(r.spec.at, "keep that source, or move the chart to an OCIRepository of its own",
				"%s also reads %s, and is not carried over", r.id, r.source)
		case r.Namespace != a.Namespace:
			a.notes.add(r.spec.at, keepByHand, "%s is not carried over: it is not in its source's namespace", r.id)
		case dirs[dir]:
			a.notes.add(r.spec.at, keepByHand, "%s is not carried over: another Kustomization has the same path", r.id)
		default:
			dirs[dir], carried = true, append(carried, r)
			paths[r.source.Name] = append(paths[r.source.Name], a.path(r, dir[1]))
		}
	}
	if len(carried) == 0 {
		a.notes.add(a.at,
			"import its Kustomizations with it, or list them under paths by their live names: a renamed one prunes its workloads",
			"%s has no paths, since the input holds no Kustomization to take them from", a.id)
		return
	}
	a.paths = paths[carried[0].source.Name]
	if slices.ContainsFunc(carried, func(r reader) bool { return !slices.EqualFunc(paths[r.source.Name], a.paths, yamldoc.Equal) }) {
		a.paths = nil
		for _, r := range carried {
			a.notes.add(r.spec.at, keepByHand, "%s is not carried over: the Kustomizations of %s differ from match to match", r.id, a.Name)
		}
	}
}

// readers returns the objects that read a source, whose name may hold captures.
func (im *importer) readers(source id) []reader {
	var readers []reader
	for _, o := range im.objects {
		var ref value
		switch o.Kind {
		case flux.KindKustomization, flux.KindHelmChart:
			ref = o.spec.get("sourceRef")
		case flux.KindHelmRelease:
			if ref = o.spec.get("chartRef"); !ref.exists() {
				ref = o.spec.get("chart").get("spec").get("sourceRef")
			}
		}
		if !ref.exists() {
			continue
		}
		named := id(flux.ReadRef(ref.node).In(o.Namespace))
		if named.Kind == source.Kind && named.Namespace == source.Namespace && matches(source.Name, named.Name) {
			readers = append(readers, reader{o, named})
		}
	}
	return readers
}

// path returns the entry of paths for a Flux Kustomization.
func (a *artifact) path(r reader, dir string) *yaml.Node {
	entry, spec := mapping(), mapping()
	set(entry, "path", cmp.Or(pattern.Escape(dir), "."))
	set(entry, "name", strings.Replace(r.Name, r.source.Name, a.Name, 1))
	if a.each != nil && !strings.Contains(r.Name, r.source.Name) {
		a.notes.add(r.spec.at, "write its name under paths with the pattern's captures",
			"every match of %s would get a Kustomization named %s", a.Name, r.Name)
	}
	for _, key := range r.spec.keys() {
		if !slices.Contains(config.KustomizationKeys(), key) {
			continue
		}
		switch field := r.spec.get(key); {
		case !field.exists():
		case key == "patches":
			put(spec, key, a.patches(field))
		default:
			put(spec, key, field.node)
		}
	}
	if !r.spec.get("prune").exists() {
		put(spec, "prune", boolean(false))
	}
	r.spec.reportRest(&a.notes)
	put(entry, "spec", spec)
	return entry
}

var (
	secretKindRE = regexp.MustCompile(`kind["']?\s*:\s*["']?Secret\b`)
	secretDataRE = regexp.MustCompile(`\b(data|stringData)\b`)
)

// patches leaves out those that may hold a Secret's values.
func (a *artifact) patches(v value) *yaml.Node {
	kept := list()
	for _, item := range v.items() {
		patch := item.get("patch").text()
		if (item.get("target").get("kind").text() == "Secret" || secretKindRE.MatchString(patch)) && secretDataRE.MatchString(patch) {
			a.notes.add(item.at, "move the values to an encrypted Secret, or copy the patch by hand",
				"a patch of a Secret's data is not carried over")
			continue
		}
		kept.Content = append(kept.Content, item.node)
	}
	return kept
}
