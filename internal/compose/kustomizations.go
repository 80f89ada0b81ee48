package compose

import (
	"iter"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// kustomizations is what the kustomizations among some files say about the rest.
type kustomizations struct {
	// dirs has every directory that holds one, even one that cannot be read.
	dirs map[string]manifest.Kustomization
	// referred has the local targets of all references, and how each is used.
	referred   map[string][]kustomize.RefKind
	unreadable []error
}

func readKustomizations(files iter.Seq[tree.File], limits limit.Limits) kustomizations {
	known := kustomizations{dirs: map[string]manifest.Kustomization{}, referred: map[string][]kustomize.RefKind{}}
	for f := range files {
		if !kustomize.IsKustomization(f.Path) {
			continue
		}
		dir := path.Dir(f.Path)
		k, err := manifest.ParseKustomization(f.Data, limits)
		if err != nil {
			known.unreadable = append(known.unreadable,
				report.Errorf(report.RuleSplit, report.Place{}, "cannot tell which files %s refers to: %w", f.Origin, err).
					Fix("%s", yamldoc.RemedyFor(err, "mend the kustomization")))
		}
		known.dirs[dir] = k
		known.refer(dir, k.References)
	}
	return known
}

// followPlugins adds to referred what the plugin configs among files name. One that
// cannot be read is left to the check.
func (k kustomizations) followPlugins(files iter.Seq[tree.File], limits limit.Limits) {
	runBy := map[string][]string{} // the directories where a config's paths start
	for dir, kustomization := range k.dirs {
		for _, ref := range kustomization.References {
			if target, ok := manifest.Target(ref, dir); ok && ref.Kind == kustomize.RefPlugin {
				runBy[target] = append(runBy[target], dir)
			}
		}
	}
	for f := range files {
		for _, dir := range runBy[f.Path] {
			refs, _ := manifest.PluginReferences(f.Data, limits)
			k.refer(dir, refs)
		}
	}
}

func (k kustomizations) refer(dir string, refs []kustomize.Reference) {
	for _, ref := range refs {
		if target, ok := manifest.Target(ref, dir); ok {
			k.referred[target] = append(k.referred[target], ref.Kind)
		}
	}
}

// refused returns the error of the first one that is past a limit, or nil.
func (k kustomizations) refused() error {
	if i := slices.IndexFunc(k.unreadable, report.IsLimit); i >= 0 {
		return k.unreadable[i]
	}
	return nil
}

// holds reports whether name belongs to a kustomization: it lies in or below the
// directory of one, or one refers to it or to a directory above it.
func (k kustomizations) holds(name string) bool {
	_, inside := nearestIn(k.dirs, name)
	_, referred := nearestIn(k.referred, name)
	return inside || referred
}

// applies reports whether Flux, building outer, also builds inner, which lies below it.
func (k kustomizations) applies(outer, inner string) bool {
	// Flux scans down from outer until it meets a kustomization.
	first := inner
	for dir := inner; dir != outer; {
		dir = path.Dir(dir)
		if _, ok := k.dirs[dir]; ok {
			first = dir
		}
	}
	seen := map[string]bool{first: true}
	for queue := []string{first}; len(queue) > 0; queue = queue[1:] {
		if tree.Within(inner, queue[0]) {
			return true
		}
		for _, ref := range k.dirs[queue[0]].References {
			if target, ok := manifest.Target(ref, queue[0]); ok && ref.Kind == kustomize.RefResource && !seen[target] {
				seen[target] = true
				queue = append(queue, target)
			}
		}
	}
	return false
}
