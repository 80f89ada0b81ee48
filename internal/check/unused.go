package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// patchUse is a patch in one build.
type patchUse struct {
	builder.TargetedPatch
	owner *cluster.Owner
}

// patchKey is equal for the uses of one patch. One of a Flux spec goes by its content, since a parent may have written
// it into all its children.
type patchKey struct {
	at     report.Place
	text   string
	target flux.Selector
}

// checkUnusedPatches warns about a patch whose target selects nothing in any build that has it.
func (f *fleetChecker) checkUnusedPatches() {
	var patches groups[patchKey, patchUse]
	// A patch may yet select something of an owner that was not built.
	undecided, seen := map[patchKey]bool{}, map[*builder.Result]bool{}
	for _, o := range f.fleet.Owners {
		if o.State != cluster.Built {
			for _, p := range o.Spec.Patches {
				if p.Target != nil {
					undecided[patchKey{text: p.Patch, target: *p.Target}] = true
				}
			}
			for _, name := range o.Reads() {
				undecided[patchKey{at: o.Artifact.Source().Place(name, 0)}] = true
			}
		} else if o.Build != nil && !seen[o.Build] {
			seen[o.Build] = true
			for _, p := range o.Build.TargetedPatches() {
				use := patchUse{p, o}
				patches.add(use.key(), use)
			}
		}
	}
	for i, uses := range patches.lists {
		key, first := patches.keys[i], uses[0]
		key.at.Line = 0
		if !first.Shared {
			uses = uses[:1]
		} else if undecided[key] || undecided[patchKey{at: key.at}] || first.isBlanket() {
			continue
		}
		if strings.Contains(fmt.Sprint(first.Target), "${") && first.At.File == "" ||
			slices.ContainsFunc(uses, func(u patchUse) bool { return u.NamesDeclared }) || slices.ContainsFunc(uses, patchUse.Selects) {
			continue
		}
		f.reportUnusedPatch(first)
	}
}

func (u patchUse) key() patchKey {
	if u.At.File != "" {
		return patchKey{at: u.owner.Files().Place(u.At.File, u.At.Line), target: u.Target}
	}
	return patchKey{text: u.owner.Spec.Patches[u.At.Spec[1].Index].Patch, target: u.Target}
}

// isBlanket recognises a default for all objects of a kind, which is there for the day that there is one: a patch with
// no name or selector, in a component or in a spec that is not the Kustomization's own.
func (u patchUse) isBlanket() bool {
	t, o := u.Target, u.owner
	if t.Name+t.LabelSelector+t.AnnotationSelector != "" || u.nearest() != "" {
		return false
	}
	return u.At.File != "" || isInherited(o, u.At.Spec)
}

// isInherited reports whether a patch in another file has written a field of an owner's spec.
func isInherited(o *cluster.Owner, field yamldoc.Path) bool {
	return o.Object != nil && o.Locate(field).File != o.Object.Place().File
}

func (f *fleetChecker) reportUnusedPatch(u patchUse) {
	in, at := u.owner.Artifact, u.key().at
	if u.At.File == "" {
		in, at = u.owner.Declarer(), u.owner.Locate(u.At.Spec).Place
	}
	t := u.Target
	var terms []string
	for _, term := range [][2]string{
		{"group", t.Group}, {"version", t.Version}, {"kind", t.Kind}, {"namespace", t.Namespace}, {"name", t.Name},
		{"labelSelector", t.LabelSelector}, {"annotationSelector", t.AnnotationSelector},
	} {
		if term[1] != "" {
			terms = append(terms, term[0]+": "+term[1])
		}
	}
	target := strings.Join(terms, ", ")
	remedy := "correct the target or remove the patch; a patch acts before the namespace, prefix and labels beside it are set"
	if near := u.nearest(); near != "" {
		remedy = "did you mean " + near + "?"
	}
	f.record(in, target, report.Warningf(report.RuleUnusedPatch, at, "this patch changes nothing: no object matches {%s}", target).Fix("%s", remedy))
}

// nearest returns the part of the target that may have been meant, or "".
func (u patchUse) nearest() string {
	declared, t := u.Declared(), u.Target
	kinds := distinct(declared, func(h kube.Header) string { return h.Kind })
	if near := report.Nearest(t.Kind, kinds); near != "" && near != t.Kind {
		return "kind: " + near
	}
	declared = slices.DeleteFunc(declared, func(h kube.Header) bool { return t.Kind != "" && h.Kind != t.Kind })
	if len(declared) > 0 && t.Kind != "" && t.Group != "" && report.Nearest(t.Group, []string{declared[0].Group()}) != "" && t.Group != declared[0].Group() {
		return "group: " + declared[0].Group()
	}
	names := distinct(declared, func(h kube.Header) string { return h.Name })
	if near := report.Nearest(t.Name, names); near != "" && near != t.Name {
		return "name: " + near
	}
	return ""
}

// checkUnusedVariables warns, once for each name, about the keys of postBuild.substitute that nothing reads.
func (f *fleetChecker) checkUnusedVariables() {
	var setters groups[string, *cluster.Owner]
	read := map[*builder.Result]reading{}
	for _, o := range f.fleet.Owners {
		for _, name := range slices.Sorted(maps.Keys(o.Spec.PostBuild.Substitute)) {
			setters.add(name, o)
		}
		if _, known := read[o.Build]; !known && o.State == cluster.Built && len(o.Spec.PostBuild.Substitute) > 0 {
			read[o.Build] = readingOf(o)
		}
	}
	for i, name := range setters.keys {
		mayRead := func(o *cluster.Owner) bool { return o.State != cluster.Built || read[o.Build].needs(o, name) }
		idle := slices.DeleteFunc(slices.Clone(setters.lists[i]), mayRead)
		if len(idle) == 0 {
			continue
		}
		// One line may set the variable for many Kustomizations, and is of use if any reads it.
		field := yamldoc.Keys("postBuild", "substitute", name)
		ofUse, setFor := map[report.Place]bool{}, map[report.Place]flux.Ref{}
		for _, o := range setters.lists[i] {
			at := o.Locate(field).Place
			other, isKnown := setFor[at]
			// What a parent gives all its children is there for those that need it.
			isBlanket := isKnown && other != o.ID && isInherited(o, field)
			ofUse[at], setFor[at] = ofUse[at] || mayRead(o) || isBlanket, o.ID
		}
		idle = slices.DeleteFunc(idle, func(o *cluster.Owner) bool {
			place := func() report.Place { return o.Locate(field).Place }
			return ofUse[place()] || isSkipped(o.Declarer(), report.RuleUnusedVariable, place)
		})
		if len(idle) == 0 {
			continue
		}
		o, remedy := idle[0], "remove it"
		if near := read[o.Build].nearest(o, name); near != "" {
			remedy = "did you mean " + near + "?"
		}
		others := likewise(distinct(idle, func(o *cluster.Owner) string { return describe(o.ID) })[1:])
		f.addAboutOwner(o, name, report.Warningf(report.RuleUnusedVariable, o.Locate(field).Place,
			"nothing in %s reads the variable %s%s", o, name, others).Fix("%s", remedy))
	}
}

// reading is what the objects of a build make of variables.
type reading struct {
	// names has those that are written as ${NAME}, sorted.
	names []string
	// hasEscapes says that there is a $${, and hasCiphertext that Flux substitutes in text that cannot be read here.
	hasEscapes, hasCiphertext bool
}

func readingOf(owner *cluster.Owner) reading {
	var r reading
	for _, o := range owner.Objects {
		if flux.OptsOutOfSubstitution(o.Unsubstituted()) {
			continue
		}
		for field, n := range yamldoc.Walk(o.Unsubstituted()) {
			text := n.Value
			if len(field) > 0 {
				text += " " + field[len(field)-1].Key
			}
			r.hasCiphertext = r.hasCiphertext || strings.HasPrefix(text, "ENC[")
			if strings.Contains(text, "${") {
				r.names, r.hasEscapes = append(r.names, flux.VariablesIn(text)...), r.hasEscapes || strings.Contains(text, "$${")
			}
		}
	}
	slices.Sort(r.names)
	r.names = slices.Compact(r.names)
	return r
}

// needs reports whether removing a variable may change an owner's objects, or whether another finding explains it.
func (r reading) needs(o *cluster.Owner, name string) bool {
	if _, isRead := slices.BinarySearch(r.names, name); isRead || r.hasCiphertext || len(o.Objects) == 0 || !flux.IsVariableName(name) {
		return true
	}
	// Flux substitutes only where there is a variable, so people set one that nothing reads, such as the
	// var_substitution_enabled of its manual.
	if len(o.Variables.Values) == 1 && r.hasEscapes || strings.Contains(strings.ToLower(name), "substitut") {
		return true
	}
	near := r.nearest(o, name)
	return near != "" && len(o.Variables.Unseen) == 0 &&
		slices.ContainsFunc(o.Objects, func(object *cluster.Object) bool { return slices.Contains(object.Substitution.Undefined, near) })
}

// nearest returns a variable that is read and has no value, and that name may be a misspelling of.
func (r reading) nearest(o *cluster.Owner, name string) string {
	return report.Nearest(name, slices.DeleteFunc(slices.Clone(r.names), func(read string) bool {
		_, isSet := o.Variables.Values[read]
		return isSet
	}))
}
