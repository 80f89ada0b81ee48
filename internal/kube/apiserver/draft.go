package apiserver

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// A draft is an object on its way from Flux to the server's validation. Every field has its declared type:
// stand-ins replace the values that are unknown or of a wrong type, and undeclared fields are gone.
type draft struct {
	traits
	object fields
	// written is the object as it came, which paths and values in faults refer to.
	written fields
	unknown []yamldoc.Path
	// faults are those found on the way.
	faults []Fault
	gaps   []gap
	strays []stray
	// repeats are the items of lists that repeat a key.
	repeats []yamldoc.Path
	// keyless is what server-side apply has against the items that lack their keys.
	keyless field.ErrorList
	// mistyped says that a value does not convert to its Go type.
	mistyped bool
	// unjudged says that the server's rules failed, or some of them.
	unjudged bool
}

const notAField = "is not a field of "

// A stray is an undeclared field.
type stray struct {
	// fault is an index into the draft's faults.
	fault int
	// meant is the declared field that it may be a misspelling of, or "".
	meant string
}

func newDraft(t traits, doc document) *draft {
	d := &draft{traits: t, object: clone(doc.object), written: doc.object, unknown: doc.unknown}
	isRole := t.kind.Group == rbacv1.GroupName && (t.kind.Kind == "Role" || t.kind.Kind == "ClusterRole")
	isCRD := t.custom == nil && t.kind.Kind == crdKind
	if !isRole && !isCRD {
		delete(d.object, "status")
	}
	if _, isText := valueAt(d.object, caBundlePath).(string); isText && isCRD {
		// Flux removes a bundle that is not valid, such as a placeholder for cert-manager to fill.
		put(d.object, caBundlePath, nil)
	}
	if doc.sender == KustomizeController {
		d.settleLabels()
	}
	d.settleMetadata()
	d.visit(nil, d.object, t.shape)
	// Flux converts to a Go type, which drops what that lacks, only the kinds of client-go, but for roles.
	isConverted := doc.sender == KustomizeController && t.custom == nil && !isRole && inClientGo(t.kind) && !d.mistyped
	for _, stray := range d.strays {
		if isConverted || doc.sender == HelmClientSide {
			d.faults[stray.fault].Cause = UnknownField
		}
	}
	if doc.sender != HelmClientSide {
		d.checkListKeys()
	}
	return d
}

func (d *draft) isUnknown(at yamldoc.Path) bool {
	return slices.ContainsFunc(d.unknown, func(p yamldoc.Path) bool { return slices.Equal(p, at) })
}

// settleLabels does what Flux does to the labels when it adds its own: if it cannot read them all, it starts from none.
func (d *draft) settleLabels() {
	before := len(d.faults)
	const lost = ", so Flux drops all of the object's labels"
	switch labels := valueAt(d.object, labelsPath).(type) {
	case nil:
	case fields:
		for _, key := range keysOf(labels) {
			at := labelsPath.Key(key)
			if _, isString := labels[key].(string); labels[key] == nil {
				labels[key] = ""
			} else if !isString && !d.isUnknown(at) {
				d.faults = append(d.faults, mistype(at, stringForm, labels[key]))
			}
		}
	default:
		if !d.isUnknown(labelsPath) {
			d.faults = append(d.faults, mistype(labelsPath, mapForm, labels))
		}
	}
	for i := before; i < len(d.faults); i++ {
		d.faults[i].Cause = DroppedMetadata
		d.faults[i].Problem = "is " + string(formOf(valueAt(d.written, d.faults[i].Path))) + lost
		put(d.object, labelsPath, nil)
	}
}

// settleMetadata removes what the server sets itself, and gives the object the namespace of the request.
func (d *draft) settleMetadata() {
	metadata, ok := d.object["metadata"].(fields)
	if !ok {
		return
	}
	for _, key := range []string{"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation", "resourceVersion", "selfLink", "uid"} {
		delete(metadata, key)
	}
	if managed, _ := metadata["managedFields"].([]any); len(managed) > 0 {
		d.faults = append(d.faults, Fault{
			Path: yamldoc.Keys("metadata", "managedFields"), Problem: "may not be set in an object that is applied", Remedy: "remove it",
		})
	}
	delete(metadata, "managedFields")
	if !d.namespaced {
		delete(metadata, "namespace")
	} else if metadata["namespace"] == nil || metadata["namespace"] == "" {
		metadata["namespace"] = metav1.NamespaceDefault
	}
}

// visit settles the value at a path and all below it.
func (d *draft) visit(at yamldoc.Path, v any, s shape) {
	if d.isUnknown(at) {
		d.standIn(at, v, s)
		return
	}
	if s == nil {
		for _, p := range d.unknown {
			if within(p, at) {
				d.gaps = append(d.gaps, gap{path: p})
			}
		}
		return
	}
	want := s.form()
	switch value := v.(type) {
	case nil:
		return
	case fields:
		if _, isSchema := s.(schemaShape); want == mapForm || isSchema && want == anyForm {
			d.visitFields(at, value, s)
			return
		}
	case []any:
		if want == listForm {
			item, _ := s.child(yamldoc.Step{IsItem: true})
			for i := range value {
				d.visit(at.Item(i), value[i], item)
			}
			return
		}
		if _, isSchema := s.(schemaShape); isSchema && want == stringForm {
			// Validation lets a list pass for a string with a format, and server-side apply does not.
			d.faults = append(d.faults, mistype(at, want, v))
			d.standIn(at, v, s)
			return
		}
	}
	// The types in a schema are for the server's validation to check.
	if typed, isGo := s.(goShape); isGo && formOf(v) != want && !typed.takes(v) {
		d.mistyped = true
		d.faults = append(d.faults, mistype(at, want, v))
		d.standIn(at, v, s)
		return
	}
	d.visit(at, v, nil)
}

func (d *draft) visitFields(at yamldoc.Path, m fields, s shape) {
	for _, key := range keysOf(m) {
		path := at.Key(key)
		if strings.Contains(key, "${") && d.isUnknown(path) {
			delete(m, key)
			d.gaps = append(d.gaps, gap{path: path, open: true})
			continue
		}
		if child, declared := s.child(lastOf(path)); declared {
			d.visit(path, m[key], child)
			continue
		}
		delete(m, key)
		fault := Fault{Path: path, Problem: notAField + d.kind.Kind, Remedy: "remove it, or check its spelling and indentation"}
		if schema, ok := s.(schemaShape); ok && schema.prunes() {
			fault.Cause = UnknownField
		}
		meant := report.Nearest(key, s.names())
		if meant != "" {
			fault.Remedy = "did you mean " + meant + "?"
		}
		d.strays = append(d.strays, stray{len(d.faults), meant})
		d.faults = append(d.faults, fault)
	}
}

// blameMisspellings returns the refusals that remain when misspelt fields are spelt right.
// A misspelling that causes a refusal takes its place, and so is Invalid.
func (d *draft) blameMisspellings(r resource, g gates, doc document, refusals []refusal) []refusal {
	const most = 8 // Each costs a validation.
	for _, stray := range d.strays[:min(len(d.strays), most)] {
		fault := &d.faults[stray.fault]
		right := parentOf(fault.Path).Key(stray.meant)
		if len(refusals) == 0 || stray.meant == "" || exists(doc.object, right) {
			continue
		}
		mended := document{clone(doc.object), slices.Clone(doc.unknown), doc.sender}
		put(mended.object, right, valueAt(mended.object, fault.Path))
		put(mended.object, fault.Path, nil)
		for i, p := range mended.unknown {
			if within(p, fault.Path) {
				mended.unknown[i] = slices.Concat(right, p[len(right):])
			}
		}
		remaining := newDraft(d.traits, mended).certain(r, g)
		refusals = slices.DeleteFunc(refusals, func(e refusal) bool {
			lifted := !slices.ContainsFunc(remaining, e.sameRule)
			if lifted && fault.Cause != Invalid {
				fault.Cause, fault.DependsOnVersion = Invalid, e.dependsOnVersion
			}
			return lifted
		})
	}
	return refusals
}

// blameEnums leaves out the refusals that only follow from a misspelt value of an enum, such as a Service's type.
func (d *draft) blameEnums(r resource, g gates, doc document, refusals []refusal) []refusal {
	if len(refusals) < 2 {
		return refusals
	}
	mended := document{clone(doc.object), doc.unknown, doc.sender}
	var causes []refusal
	for _, e := range refusals {
		if meant := report.Nearest(textOf(valueAt(d.written, e.path)), e.supported()); meant != "" {
			put(mended.object, e.path, meant)
			causes = append(causes, e)
		}
	}
	if causes == nil {
		return refusals
	}
	remaining := append(newDraft(d.traits, mended).certain(r, g), causes...)
	return slices.DeleteFunc(refusals, func(e refusal) bool { return !slices.ContainsFunc(remaining, e.sameRule) })
}
