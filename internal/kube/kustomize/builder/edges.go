package builder

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// positionOf returns where an edge is written.
func positionOf(e kustomize.Edge) Position {
	switch {
	case e.Field == kustomize.SpecComponents:
		return Position{Spec: yamldoc.Keys("components").Item(e.Index)}
	case e.Holder == "": // Flux's scan found it
		return Position{File: e.Target}
	}
	return Position{File: e.Holder, Line: e.Line}
}

// inspectEdge judges one reference of d. The objects that it brings join set.
func (b *build) inspectEdge(d *kustomize.Dir, e kustomize.Edge, set objectSet) {
	at := positionOf(e)
	fail := func(problem, remedy string) { b.fail(at, describe(e.Reference)+" "+problem, remedy) }
	switch {
	case e.Kind.IsHelm():
	case e.Field == kustomize.SpecComponents && (e.Remote || path.IsAbs(e.Path)):
		fail("is not a local, relative path", "include the component in the artifact, and give its path from "+dotted(d.Path))
	case e.Leads == kustomize.ToRemote:
		b.remote = true
		b.findings = append(b.findings, report.Warningf(report.RuleRemoteReference, b.place(at),
			"%s is remote: the cluster fetches it for every build, so it is neither pinned nor checked", describe(e.Reference)).
			Fix("set vendor: true on the artifact to pack a pinned copy"))
	case e.Leads == kustomize.ToOutside && path.IsAbs(e.Path):
		fail("is an absolute path, and Flux reads nothing outside the artifact", "write it relative to the kustomization")
	case e.Leads == kustomize.ToOutside:
		fail("leaves the artifact",
			"include this directory with overlay:, which brings all that it refers to, or add another include and keep the layout with toPath")
	case e.Leads == kustomize.ToNothing:
		fail(b.missingReference(e))
	case e.Leads == kustomize.ToCycle:
		fail("makes a cycle: it is or contains "+dotted(e.Open)+", which is being built",
			"move what is shared to a directory beside them, and refer to that")
	case e.Leads == kustomize.ToTooDeep:
		b.refuse(at, kustomize.ErrTooDeep(b.Parser.Limits()))
	case e.Leads == kustomize.ToDirectory && e.Kind.MayBeKustomization():
		fail(b.missingKustomization(e.Target))
	case e.Leads == kustomize.ToDirectory:
		fail("is a directory, where kustomize reads a file", "name each file")
	case e.Leads == kustomize.ToFile && e.Kind == kustomize.RefComponent:
		fail("is a file, and a component is a directory", "name the directory that holds the Component")
	case e.Leads == kustomize.ToFile:
		b.inspectFile(d, e, set)
	default:
		b.inspectKind(d, e)
	}
}

// inspectKind holds a kustomization to the kind that its reference asks for.
func (b *build) inspectKind(d *kustomize.Dir, e kustomize.Edge) {
	k, wantsComponent := e.Dir.Kustomization, e.Kind == kustomize.RefComponent
	switch {
	case k.Component == wantsComponent:
	case k.Component && e.Holder == "":
		b.fail(Position{File: e.Dir.Names[0], Line: 1},
			dotted(d.Path)+" has no kustomization, so Flux takes this Component for a resource, which kustomize refuses",
			"add a kustomization.yaml to "+dotted(d.Path)+", or move the component out of it")
	case k.Component:
		b.fail(positionOf(e), describe(e.Reference)+" is a Component", "list it under components")
	case k.Read(false).Value != nil:
		b.fail(positionOf(e), describe(e.Reference)+" is not a Component", "list it under resources, or give it kind: Component")
	}
}

func (b *build) inspectFile(d *kustomize.Dir, e kustomize.Edge, set objectSet) {
	if e.Kind == kustomize.RefData || e.Kind == kustomize.RefEnv {
		return
	}
	f := b.objectFile(e.Target)
	for _, fault := range f.hazards {
		b.refuse(Position{File: e.Target, Line: fault.Line}, fault.Hazard)
	}
	strayRemedy := "take the file off the kustomization's list, or make it a complete object"
	if e.Holder == "" {
		strayRemedy = "ignore the file, or add a kustomization.yaml to " + dotted(d.Path) + ": without one, Flux applies every YAML file below it"
	}
	switch e.Kind {
	case kustomize.RefResource:
		b.inspectObjects(e.Target, f, set, strayRemedy)
	case kustomize.RefPlugin:
		b.noteDeleting(b.data(e.Target))
		b.inspectObjects(e.Target, f, set, strayRemedy)
		for _, o := range f.objects {
			b.inspectPlugin(Position{File: e.Target, Line: o.node.Line}, o.node)
		}
	case kustomize.RefPatch:
		b.noteDeleting(b.data(e.Target))
		if !f.jsonPatch {
			b.failAll(e.Target, f.syntax)
		}
	default:
	}
}

// objectSet holds where each object of one kustomization was first defined.
type objectSet map[kube.Header]definition

type definition struct {
	file string
	line int
}

// inspectObjects reports the faults of a file of objects, and adds those to set. strayRemedy is for what is no object.
func (b *build) inspectObjects(name string, f *objectFile, set objectSet, strayRemedy string) {
	if broken := slices.Concat(f.syntax, f.strays); len(broken) > 0 && helmActionRE.Match(b.data(name)) {
		b.fail(Position{File: name, Line: broken[0].line}, "this looks like a Helm template, which Flux cannot apply as it is",
			"deploy the chart with a HelmRelease, and "+strayRemedy)
		return
	}
	b.failAll(name, f.syntax)
	for _, line := range f.lost {
		b.findings = append(b.findings, report.Warningf(report.RuleSkippedFile, b.Place(name, line),
			"Flux applies nothing from here to the next --- line, and says nothing about it").
			Fix("put --- on a line of its own before each object, and save the file with LF or CRLF line ends"))
	}
	if len(f.objects) > 0 {
		strayRemedy = "complete this document, remove it, or turn it into a # comment"
	}
	for _, p := range f.strays {
		b.fail(Position{File: name, Line: p.line}, p.message+strayHint(name), strayRemedy)
	}
	for _, o := range f.objects {
		for _, p := range o.flaws {
			b.flaws = append(b.flaws, flaw{p, name, o.Kind})
		}
		id, here := o.Header, definition{name, o.node.Line}
		id.Namespace = cmp.Or(id.Namespace, "default")
		if first, repeated := set[id]; repeated {
			b.failRepeated(o, first, here)
		} else {
			set[id] = here
		}
	}
}

var helmActionRE = regexp.MustCompile(`\{\{-?\s*(\.(Values|Release|Chart)\b|(if|range|with|include|template|define|toYaml) )`)

func (b *build) failRepeated(o object, first, second definition) {
	at, other := Position{File: second.file, Line: second.line}, b.Place(first.file, first.line)
	switch {
	case first == second:
		b.fail(at, fmt.Sprintf("%s is read twice from this place", o), "list the object, and its file, once")
	case b.place(at) == other:
		b.fail(at, fmt.Sprintf("%s is in the artifact twice: as %s and as %s", o, first.file, second.file), "include the file once")
	default:
		b.fail(at, fmt.Sprintf("%s is defined twice: here and at %s", o, other), "remove or rename one of them, or make one a patch")
	}
}

// describe names a reference within a sentence, without the secrets that it may hold.
func describe(ref kustomize.Reference) string {
	text := ref.Path
	switch {
	case kustomize.IsInline(text):
		return "an entry of " + ref.Field
	case ref.Remote || strings.Contains(text, "://"):
		text = transport.Redact(text)
	case mayBeLiteral(ref):
		key, _, _ := strings.Cut(text, "=")
		return fmt.Sprintf("the file for key %q in %s", cmp.Or(ref.Key, key), ref.Field)
	}
	return fmt.Sprintf("%q in %s", text, ref.Field)
}

// mayBeLiteral reports whether ref could be a secret's KEY=value, put under the wrong field.
func mayBeLiteral(ref kustomize.Reference) bool {
	return ref.MakesSecret() && (ref.Key != "" || strings.Contains(ref.Path, "="))
}
