// Package apiserver gives the verdict of kustomize-controller and kube-apiserver on one object, with no cluster.
// The rules are Kubernetes' own code. This package leads an object to them, and words what they answer.
// Webhooks, the admission plugins that read the cluster, and the server's flags, such as its range of node ports, play no part.
package apiserver

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// Newest is the minor version of Kubernetes that is linked.
const Newest = 36

// Server stands for the API server of one cluster. It is safe for concurrent use.
type Server struct {
	// Minor is N in Kubernetes 1.N. Zero says that it is not known, and is judged as Newest.
	Minor int
	// Definition finds the definition of a custom kind. It may be nil, or return nil.
	Definition func(group, kind string) *Definition
}

// Object is an object as Flux has it after the build.
type Object struct {
	// Node is only read.
	Node *yaml.Node
	// Unknown has the paths of the scalars whose value is not known, and of the entries whose key holds a variable.
	// They cause no fault.
	Unknown []yamldoc.Path
	// Substituted says that Flux replaced variables in the object. That follows kustomize, which makes every
	// annotation a string, so an annotation that has become a number or a boolean stays one, and is refused.
	Substituted bool
	// Sender is what applies it.
	Sender Sender
}

// Sender is a client of the API server. Each mends other faults before the server sees them.
type Sender int

const (
	// KustomizeController drops the unknown fields of most kinds, and labels that it cannot read.
	KustomizeController Sender = iota
	// HelmServerSide mends nothing.
	HelmServerSide
	// HelmClientSide does without server-side apply, so the server drops unknown fields and lets list keys repeat.
	HelmClientSide
)

// Cause is what becomes of an object with a fault.
type Cause int

const (
	// Invalid is refused by the API server.
	Invalid Cause = iota
	// UnknownField is dropped in silence, and the rest of the object is applied.
	UnknownField
	// DroppedMetadata makes Flux apply the object with none of its own labels.
	DroppedMetadata
	// Immutable is valid in a new object, and refused as a change to the one that the cluster holds.
	Immutable
	// Unjudged is no verdict: the server's rules could not be run on the object, and the fault says why.
	Unjudged
)

// Fault is one thing that is wrong with an object.
type Fault struct {
	Cause Cause
	// Path is the field, which is absent from the object if that is the fault. It is empty for the whole object.
	Path yamldoc.Path
	// Problem is a predicate that follows the name of the field. Value is the offending scalar, if there is one.
	// Remedy is an instruction. Of a Secret's values, only Value ever has one.
	Problem, Value, Remedy string
	// DependsOnVersion says that another version of Kubernetes, or other feature gates, may not give the fault.
	DependsOnVersion bool
	// NeedsGate says that only a feature gate lifts the fault, and that no version we know has that gate on by default.
	NeedsGate bool
}

// Create returns the faults of an object that the cluster does not hold yet, in the order of their paths.
// It returns nil for a kind that is not known, or that no setting makes the server serve.
// A missing namespace is taken for "default". Equal requests are judged once.
func (s Server) Create(o Object) []Fault {
	faults, _ := creations.Get(s.Digest(o), func() ([]Fault, error) { return s.judge(o), nil })
	return slices.Clone(faults)
}

var creations memo.Map[digest, []Fault]

// Digest covers all that the answer of Create depends on, but for the program.
func (s Server) Digest(o Object) [sha256.Size]byte {
	request := fmt.Appendf(make([]byte, 0, 2048), "%d %t %d ", s.Minor, o.Substituted, o.Sender)
	if len(o.Unknown) > 0 {
		request = fmt.Appendf(request, "%#v ", o.Unknown)
	}
	if d := s.definitionOf(kindOf(o)); d != nil {
		request = fmt.Appendf(request, "%x ", d.digest())
	}
	return sha256.Sum256(appendNode(append(request, '\n'), o.Node))
}

func kindOf(o Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(yamldoc.Scalar(o.Node, "apiVersion"), yamldoc.Scalar(o.Node, "kind"))
}

func (s Server) judge(o Object) (faults []Fault) {
	defer survive(func() { faults = []Fault{rulesFailed} })
	r, unusable := s.resourceOf(o)
	if unusable != nil {
		return []Fault{unusable.excuse()}
	}
	if r == nil {
		return nil
	}
	faults = s.create(r, documentOf(o))
	// Validating a definition is slow, and matters only once it has found a fault.
	if c, ok := r.(custom); ok && len(faults) > 0 && c.definition.flaw() != nil {
		return []Fault{c.definition.excuse()}
	}
	return faults
}

var rulesFailed = Fault{
	Cause:   Unjudged,
	Problem: "was not validated, because Kubernetes' own rules fail on it",
	Remedy:  "try it with `kubectl apply --server-side --dry-run=server`",
}

// A resource is how the server treats one version of one kind.
type resource interface {
	traits() traits
	// create returns what the server has against an object whose fields all have their types.
	create(g gates, object fields) field.ErrorList
	// update returns what the server has against applying next after held.
	update(g gates, held, next fields) field.ErrorList
}

type traits struct {
	kind       schema.GroupVersionKind
	shape      shape
	namespaced bool
	// custom is the schema of a custom resource, and nil for a built-in kind.
	custom *structuralschema.Structural
}

func (s Server) minor() int { return cmp.Or(s.Minor, Newest) }

// resourceOf returns no resource where nothing can be said of the object, and then the definition if that is to blame.
func (s Server) resourceOf(o Object) (r resource, unusable *Definition) {
	gvk := kindOf(o)
	k, d := s.Lookup(yamldoc.Scalar(o.Node, "apiVersion"), gvk.Kind), s.definitionOf(gvk)
	switch {
	case d == nil && (k.Served || k.OffByDefault) && scheme().Recognizes(gvk):
		return builtIn{gvk}, nil
	case d == nil || !k.Served:
		return nil, nil
	}
	if r = d.resource(gvk.Version); r == nil {
		return nil, d
	}
	return r, nil
}

func (s Server) create(r resource, doc document) []Fault {
	d := newDraft(r.traits(), doc)
	g := gatesOf(s.minor())
	refusals := d.certain(r, g)
	if len(refusals) > 0 && d.custom == nil {
		s.markVersioned(r, d, refusals)
	}
	refusals = d.blameMisspellings(r, g, doc, refusals)
	refusals = d.blameEnums(r, g, doc, refusals)

	faults := d.faults
	if s.Minor > Newest && d.custom == nil {
		for _, stray := range d.strays {
			faults[stray.fault].DependsOnVersion = true
		}
	}
	for _, refusal := range refusals {
		faults = append(faults, d.word(refusal))
	}
	if d.unjudged && !slices.ContainsFunc(faults, func(f Fault) bool { return f.Cause == Invalid }) {
		faults = append(faults, rulesFailed)
	}
	return sorted(faults)
}

// markVersioned marks the refusals that other feature gates lift, and those that a newer server than ours might.
func (s Server) markVersioned(r resource, d *draft, refusals []refusal) {
	for _, other := range []gates{oldestGates, Newest, allGates} {
		if other == gatesOf(s.minor()) {
			continue
		}
		again := slices.Concat(r.create(other, d.object), d.keyless)
		for i, e := range refusals {
			if !slices.ContainsFunc(again, func(a *field.Error) bool { return a.Field == e.Field && a.Type == e.Type }) {
				refusals[i].needsGate = other == allGates && !e.dependsOnVersion && !s.gatesAddRefusal(r, d)
				refusals[i].dependsOnVersion = true
			}
		}
	}
	if s.Minor <= Newest {
		return
	}
	for i, e := range refusals {
		// A field that we do not know may be a new way to meet a rule.
		if len(d.strays) > 0 || e.Type == field.ErrorTypeNotSupported || e.Type == field.ErrorTypeForbidden ||
			strings.Contains(e.Detail, "compilation failed") {
			refusals[i].dependsOnVersion = true
		}
	}
}

// gatesAddRefusal reports whether turning every gate on brings a refusal of its own, and so would not help.
func (s Server) gatesAddRefusal(r resource, d *draft) bool {
	usual := d.certain(r, gatesOf(s.minor()))
	return slices.ContainsFunc(d.certain(r, allGates), func(e refusal) bool { return !slices.ContainsFunc(usual, e.sameRule) })
}

func sorted(faults []Fault) []Fault {
	slices.SortStableFunc(faults, func(a, b Fault) int { return comparePaths(a.Path, b.Path) })
	return faults
}

// survive, when deferred, ends a panic and calls giveUp. Kubernetes' code expects a server around it that does the same.
func survive(giveUp func()) {
	if recover() != nil {
		giveUp()
	}
}
