package diagnose

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/report"
)

// follow reads what ref, written at a place, names from the directory of v.
func (w *walk) follow(v visit, ref kustomize.Reference, at report.Place, seen objectSet) {
	target := path.Join(v.dir, ref.Path)
	switch {
	case ref.Kind == kustomize.RefHelmDir || ref.Kind == kustomize.RefHelmValues:
		// Flux never runs Helm, so it reads neither.
	case ref.Remote && (ref.IsHTTP() || !w.isFile(target)): // a local file wins over a Git URL
		w.report(report.Warningf(report.RuleRemoteReference, at, "%s is remote: the cluster fetches it for every build, so it is neither pinned nor checked", describe(ref)).
			Fix("set vendor: true on the artifact to pack a pinned copy"))
	case path.IsAbs(ref.Path):
		w.report(failure(at, "%s is an absolute path, and Flux reads nothing outside the artifact", describe(ref)).
			Fix("write it relative to the kustomization"))
	case tree.Escapes(target):
		w.report(failure(at, "%s leaves the artifact", describe(ref)).
			Fix("include this directory with overlay:, which brings all that it refers to, or add another include and keep the layout with toPath"))
	case w.files.IsDir(target):
		w.followDir(v, ref, target, at)
	case w.isFile(target):
		w.followFile(v, ref, target, at, seen)
	default:
		w.report(w.missingReference(v.dir, ref, at))
	}
}

func (w *walk) followDir(v visit, ref kustomize.Reference, dir string, at report.Place) {
	if !ref.Kind.MayBeKustomization() {
		w.report(failure(at, "%s is a directory, where kustomize reads a file", describe(ref)).Fix("name each file"))
		return
	}
	if open, ok := w.cycle(dir); ok {
		w.report(failure(at, "%s makes a cycle: it is or contains %s, which is being built", describe(ref), dotted(open)).
			Fix("move what is shared to a directory beside them, and refer to that"))
		return
	}
	names := kustomize.KustomizationsIn(w.files, dir)
	if len(names) == 0 {
		w.report(w.missingKustomization(ref, dir, at))
		return
	}
	switch k := w.parsed[names[0]].kustomization(); {
	case k.component && ref.Kind != kustomize.RefComponent:
		w.report(failure(at, "%s is a Component", describe(ref)).Fix("list it under components"))
	case !k.component && ref.Kind == kustomize.RefComponent && k.nested().decoded:
		w.report(failure(at, "%s is not a Component", describe(ref)).Fix("list it under resources, or give it kind: Component"))
	}
	next := visit{dir, v.pluginsOf}
	if ref.Kind == kustomize.RefPlugin {
		next.pluginsOf = v.dir
	}
	w.enter(next, names)
}

func (w *walk) followFile(v visit, ref kustomize.Reference, name string, at report.Place, seen objectSet) {
	const strayRemedy = "take the file off the kustomization's list, or make it a complete object"
	w.read[name] = true
	switch ref.Kind {
	case kustomize.RefComponent:
		w.report(failure(at, "%s is a file, and a component is a directory", describe(ref)).Fix("name the directory that holds the Component"))
	case kustomize.RefResource:
		w.objects(name, seen, strayRemedy)
		if v.pluginsOf != "" {
			w.readInputs(v.pluginsOf, w.parsed[name].objects().inputs)
		}
	case kustomize.RefPlugin:
		w.readPatch(name)
		for _, o := range w.objects(name, seen, strayRemedy) {
			if o.apiVersion != konfig.BuiltinPluginApiVersion && o.apiVersion != "" {
				w.report(failure(w.Place(name, o.line), "%s is not a built-in plugin, and Flux runs no other", o).
					Fix("use a plugin with apiVersion: builtin, or run this one before packing"))
			}
		}
		for _, input := range w.parsed[name].objects().inputs {
			w.follow(v, input, w.Place(name, input.Line), nil)
		}
	case kustomize.RefPatch:
		w.readPatch(name)
		f := w.parsed[name].objects()
		w.reportHazards(name, f.hazards)
		if !f.jsonPatch {
			w.reportAll(name, f.syntax)
		}
	case kustomize.RefConfig:
		w.reportHazards(name, w.parsed[name].objects().hazards)
	}
}

// readInputs follows the plugin configs that a directory yields. A patch there
// may change their paths, so a file that is missing is left to the build.
func (w *walk) readInputs(dir string, inputs []kustomize.Reference) {
	for _, input := range inputs {
		if name, ok := manifest.Target(input, dir); ok && w.isFile(name) {
			w.followFile(visit{dir: dir}, input, name, report.Place{}, nil)
		}
	}
}

var (
	// notLocal matches the entries of spec.components that Flux takes for URLs.
	notLocal = regexp.MustCompile(`(?i)^(git::|gh:|ssh://|https?://|git@|github\.com[:/]|file:///).`)
	scheme   = regexp.MustCompile(`(?i)^(git::)?([a-z][a-z0-9+.-]*://)?`)
	// userInfo reaches to the last @ of the host, or further when a password
	// holds a character that should have been escaped.
	userInfo = regexp.MustCompile(`^([^/:@]*:[^@]*@)?([^/?#]*@)?`)
)

// describe names a reference within a sentence.
func describe(ref kustomize.Reference) string {
	text := ref.Path
	switch {
	case kustomize.IsInline(text):
		return "an entry of " + ref.Field
	case ref.Remote || strings.Contains(text, "://") || notLocal.MatchString(text):
		prefix := scheme.FindString(text)
		text = userInfo.ReplaceAllString(text[len(prefix):], "")
		if i := strings.IndexAny(text, "?#"); i >= 0 {
			text = text[:i]
		}
		text = prefix + text
	case mayBeLiteral(ref):
		key, _, _ := strings.Cut(text, "=")
		if ref.Key != "" {
			key = ref.Key
		}
		return fmt.Sprintf("the file for key %q in %s", key, ref.Field)
	}
	return fmt.Sprintf("%q in %s", text, ref.Field)
}

// mayBeLiteral reports whether ref could be a secret's KEY=value, put under the wrong field.
func mayBeLiteral(ref kustomize.Reference) bool {
	return strings.HasPrefix(strings.ToLower(ref.Field), "secretgenerator.") && (ref.Key != "" || strings.Contains(ref.Path, "="))
}
