package diagnose

import (
	"bytes"
	"cmp"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// walk is the state of one call of Path.
type walk struct {
	*Artifact
	read     map[string]bool
	skipped  []string
	findings []report.Finding

	entered map[visit]bool
	open    []string // the directories being built, outermost first
	flaws   []flaw
	// directives are the files that may hold a patch that deletes or replaces.
	directives [][]byte
}

// visit is a directory being built.
type visit struct {
	dir string
	// pluginsOf is set when the directory yields plugin configs. It is the
	// directory that uses them, where their paths start.
	pluginsOf string
}

// flaw is a finding about an object of that kind, which a patch may yet remove.
type flaw struct {
	kind string
	report.Finding
}

func (w *walk) report(f report.Finding) { w.findings = append(w.findings, f) }

func (w *walk) finding(name string, p problem) report.Finding {
	return failure(w.Place(name, p.line), "%s", p.message).Fix("%s", p.remedy)
}

func (w *walk) reportAll(name string, problems []problem) {
	for _, p := range problems {
		w.report(w.finding(name, p))
	}
}

func (w *walk) reportHazards(name string, hazards []hazard) {
	for _, h := range hazards {
		w.report(report.Errorf(report.RuleBuild, w.Place(name, h.line), "%w", h.err).Fix("write the value out").Finding)
	}
}

func (w *walk) root(dir string, o Options) {
	v := visit{dir: dir}
	w.open = []string{dir}
	if names := kustomize.KustomizationsIn(w.files, dir); len(names) > 0 {
		w.kustomization(v, names, w.parsed[names[0]].kustomization().top())
	} else {
		w.scan(dir)
	}
	for _, component := range o.Components {
		ref := kustomize.Reference{Kind: kustomize.RefComponent, Field: "spec.components", Path: component}
		target := path.Join(dir, component)
		switch {
		case path.IsAbs(component) || notLocal.MatchString(component):
			w.report(failure(o.At, "%s is not a local, relative path", describe(ref)).
				Fix("include the component in the artifact, and give its path from %s", dotted(dir)))
		case !o.IgnoreMissingComponents || w.files.IsDir(target) || w.isFile(target):
			w.follow(v, ref, o.At, nil)
		}
	}
	for _, f := range w.flaws {
		if !slices.ContainsFunc(w.directives, func(text []byte) bool { return bytes.Contains(text, []byte(f.kind)) }) {
			w.report(f.Finding)
		}
	}
}

// scan reads dir as Flux does when it has to generate the kustomization.
func (w *walk) scan(dir string) {
	seen := objectSet{}
	for f := range w.files.Below(dir) {
		nested := ""
		for d := path.Dir(f.Path); d != dir; d = path.Dir(d) {
			if len(kustomize.KustomizationsIn(w.files, d)) > 0 {
				nested = d
			}
		}
		switch {
		case nested != "":
			if names := kustomize.KustomizationsIn(w.files, nested); names[0] == f.Path {
				if w.parsed[f.Path].kustomization().component {
					w.report(failure(w.Place(f.Path, 1), "%s has no kustomization, so Flux takes this Component for a resource, which kustomize refuses", dotted(dir)).
						Fix("add a kustomization.yaml to %s, or move the component out of it", dotted(dir)))
				}
				w.enter(visit{dir: nested}, names)
			}
		case kustomize.IsScanned(f.Path):
			w.objects(f.Path, seen, "ignore the file, or add a kustomization.yaml to "+dotted(dir)+": without one, Flux applies every YAML file below it")
		case w.IsManifest(f.Path):
			w.skipped = append(w.skipped, f.Path)
		}
	}
}

// enter builds a nested directory, whose kustomization files are names.
func (w *walk) enter(v visit, names []string) {
	if w.entered[v] {
		return
	}
	w.entered[v] = true
	if err := w.limits.Check(limit.Nesting, int64(len(w.open))+1, "the chain of kustomizations"); err != nil {
		w.reportHazards(names[0], []hazard{{err: err}})
		return
	}
	w.open = append(w.open, v.dir)
	w.kustomization(v, names, w.parsed[names[0]].kustomization().nested())
	w.open = w.open[:len(w.open)-1]
}

func (w *walk) kustomization(v visit, names []string, r reading) {
	name := names[0]
	w.readPatch(name)
	for _, other := range names[1:] {
		w.read[other] = true
		w.report(failure(w.Place(other, 1), "%s has more than one kustomization file: this one and %s", dotted(v.dir), w.Place(name, 0)).
			Fix("keep one of them"))
	}
	w.reportAll(name, r.problems)
	w.reportHazards(name, r.hazards)
	// Resources are gathered in one set, and each list of plugins in its own.
	sets := map[string]objectSet{"": {}, "generators": {}, "transformers": {}, "validators": {}}
	for _, ref := range r.references {
		seen := sets[""]
		if ref.Kind == kustomize.RefPlugin {
			seen = sets[ref.Field]
		}
		w.follow(v, ref, w.Place(name, ref.Line), seen)
	}
}

// readPatch notes a file that is a patch, or may hold some.
func (w *walk) readPatch(name string) {
	w.read[name] = true
	if f, _ := w.files.File(name); bytes.Contains(f.Data, []byte("$patch")) {
		w.directives = append(w.directives, f.Data)
	}
}

// objectSet holds where each object of one kustomization was first defined.
type objectSet map[[4]string]definition

type definition struct {
	file string
	line int
}

// objects reads a file of objects into seen. strayRemedy is for what is no object.
func (w *walk) objects(name string, seen objectSet, strayRemedy string) []object {
	w.read[name] = true
	f := w.parsed[name].objects()
	w.reportHazards(name, f.hazards)
	if broken := slices.Concat(f.syntax, f.strays); f.template && len(broken) > 0 {
		w.report(failure(w.Place(name, broken[0].line), "this looks like a Helm template, which Flux cannot apply as it is").
			Fix("deploy the chart with a HelmRelease, and %s", strayRemedy))
		return nil
	}
	w.reportAll(name, f.syntax)
	for _, p := range f.lost {
		w.report(report.Warningf(report.RuleSkippedFile, w.Place(name, p.line), "%s", p.message).Fix("%s", p.remedy))
	}
	for _, p := range f.strays {
		p.message += strayHint(name)
		if p.remedy = strayRemedy; len(f.objects) > 0 {
			p.remedy = "complete this document, remove it, or turn it into a # comment"
		}
		w.report(w.finding(name, p))
	}
	for _, o := range f.objects {
		for _, p := range o.flaws {
			w.flaws = append(w.flaws, flaw{o.kind, w.finding(name, p)})
		}
		id := [4]string{o.apiVersion, o.kind, cmp.Or(o.namespace, "default"), o.name}
		if first, repeated := seen[id]; repeated {
			w.report(w.duplicate(o, first, definition{name, o.line}))
		} else {
			seen[id] = definition{name, o.line}
		}
	}
	return f.objects
}

func (w *walk) duplicate(o object, first, second definition) report.Finding {
	at, other := w.Place(second.file, second.line), w.Place(first.file, first.line)
	switch {
	case first == second:
		return failure(at, "%s is read twice from this place", o).Fix("list the object, and its file, once")
	case at == other:
		return failure(at, "%s is in the artifact twice: as %s and as %s", o, first.file, second.file).Fix("include the file once")
	}
	return failure(at, "%s is defined twice: here and at %s", o, other).Fix("remove or rename one of them, or make one a patch")
}

// cycle returns the directory being built that dir is, or lies above.
// kustomize refuses both.
func (w *walk) cycle(dir string) (string, bool) {
	for _, open := range w.open {
		if tree.Within(dir, open) {
			return open, true
		}
	}
	return "", false
}
