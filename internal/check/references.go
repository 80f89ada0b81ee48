package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// role is what one object needs another for.
type role int

const (
	roleDependency role = iota
	// roleSource is for any other of Flux's objects that is read.
	roleSource
	roleVariables
	roleValues
	roleHealthCheck
	// roleWait is the health check that spec.wait implies for each object.
	roleWait
	roleNamespace
	roleDefinition
)

// reference is one thing that an owner or an object needs.
type reference struct {
	site *site
	// object has the reference, and owner applies it. Where object is nil, the reference is in the owner's spec.
	owner  *cluster.Owner
	object *cluster.Object
	// field is where it is written, from the object or from the owner's spec.
	field yamldoc.Path
	role  role

	// target is a cluster.Owner's Target: the API server that is asked for the object.
	target string
	to     flux.Ref
	// apiVersion is set for a health check.
	apiVersion string
	// optional says that Flux does without the object, or in a dependency that an expression says what it waits for.
	optional bool
}

// checkBetweenObjects runs the rules that relate the objects of a cluster to each other.
func (f *fleetChecker) checkBetweenObjects() {
	in := newInventory(f.fleet)
	var references []reference
	for _, s := range in.sites {
		for _, o := range s.owners {
			references = append(references, s.referencesOf(o)...)
		}
	}
	order := newOrder(in, references)
	f.checkReferences(in, order, references)
	f.checkDeadlocks(order)
	f.checkShared(in.sites)
	f.checkUnusedPatches()
	f.checkUnusedVariables()
}

// referencesOf returns those of an owner's spec and of its objects.
func (s *site) referencesOf(o *cluster.Owner) []reference {
	if o.State == cluster.InvalidSpec {
		return nil
	}
	// Those of a release are among the references of the HelmRelease, as an object.
	var all []reference
	if o.Release == nil {
		all = s.referencesInSpec(o)
	}
	target, needed := o.Target(), map[flux.Ref]bool{}
	for _, object := range o.Objects {
		if !object.IsApplied() {
			continue
		}
		from := reference{site: s, owner: o, object: object, target: target}
		all = append(all, from.inFluxObject()...)
		if o.Spec.Wait && (flux.IsKustomization(object.Header) || flux.IsHelmRelease(object.Header)) {
			wait := reference{site: s, owner: o, target: target}
			all = append(all, wait.with(roleWait, yamldoc.Keys("wait"), flux.RefTo(object.Header).In(o.Artifact.Config.Flux.Namespace)))
		}
		// The first object that needs a namespace or a CRD stands for the owner's others.
		for _, r := range from.toBeApplied() {
			if !needed[r.to] {
				needed[r.to], all = true, append(all, r)
			}
		}
	}
	return all
}

func (s *site) referencesInSpec(o *cluster.Owner) []reference {
	from, home := reference{site: s, owner: o, target: o.Host()}, o.ID.Namespace
	all := []reference{from.with(roleSource, yamldoc.Keys("sourceRef"), o.Spec.SourceRef.In(home))}
	for i, d := range o.Spec.DependsOn {
		d.Kind = flux.KindKustomization
		r := from.with(roleDependency, yamldoc.Keys("dependsOn").Item(i), d.In(home))
		r.optional = d.ReadyExpr != ""
		all = append(all, r)
	}
	for i, v := range o.Spec.PostBuild.SubstituteFrom {
		r := from.with(roleVariables, yamldoc.Keys("postBuild", "substituteFrom").Item(i), flux.Ref{Kind: v.Kind, Namespace: home, Name: v.Name})
		r.optional = v.Optional
		all = append(all, r)
	}
	// Flux ignores the list under wait. It gives a health check no namespace that it does not have.
	if !o.Spec.Wait {
		for i, h := range o.Spec.HealthChecks {
			r := from.with(roleHealthCheck, yamldoc.Keys("healthChecks").Item(i), h.Ref)
			r.target, r.apiVersion = o.Target(), cmp.Or(h.APIVersion, "apps/v1")
			all = append(all, r)
		}
	}
	return all
}

func (r reference) with(role role, field yamldoc.Path, to flux.Ref) reference {
	r.role, r.field, r.to = role, field, to
	return r
}

// toBeApplied returns what the API server needs before it takes the object of r.
func (r reference) toBeApplied() []reference {
	o := r.object
	var all []reference
	if strings.Contains(o.Group(), ".") && !flux.IsFlux(o.Header) {
		all = append(all, r.with(roleDefinition, yamldoc.Keys("kind"), definitionOf(o.GroupKind())))
	}
	// kustomize writes its namespace into every custom resource, so that of a kind of unknown scope proves nothing.
	written := r.site.ids[o].Namespace
	if written != "" && (r.site.APIOf(o).Kind(o).Served || !strings.HasPrefix(o.Kind, "Cluster") && !strings.HasSuffix(o.Kind, "Class")) {
		all = append(all, r.with(roleNamespace, namespaceField, flux.Ref{Kind: kindNamespace, Name: written}))
	}
	return all
}

// fluxReferences has the fields by which Flux's kinds name other objects. kind is the one meant where the field has none.
var fluxReferences = map[string][]struct {
	field yamldoc.Path
	role  role
	kind  string
}{
	flux.KindHelmRelease: {
		{yamldoc.Keys("spec", "dependsOn"), roleDependency, flux.KindHelmRelease},
		{yamldoc.Keys("spec", "chartRef"), roleSource, ""},
		{yamldoc.Keys("spec", "chart", "spec", "sourceRef"), roleSource, ""},
		{yamldoc.Keys("spec", "valuesFrom"), roleValues, ""},
	},
	flux.KindGenerator:      {{yamldoc.Keys("spec", "sources"), roleSource, ""}},
	flux.KindHelmChart:      {{yamldoc.Keys("spec", "sourceRef"), roleSource, ""}},
	"ImagePolicy":           {{yamldoc.Keys("spec", "imageRepositoryRef"), roleSource, "ImageRepository"}},
	"ImageUpdateAutomation": {{yamldoc.Keys("spec", "sourceRef"), roleSource, flux.KindGitRepository}},
	"Alert":                 {{yamldoc.Keys("spec", "providerRef"), roleSource, "Provider"}},
}

// inFluxObject returns the references in the spec of the object of r. Those of a Kustomization are its owner's.
func (r reference) inFluxObject() []reference {
	o := r.object
	if !flux.IsFlux(o.Header) && !flux.IsGenerator(o.Header) {
		return nil
	}
	var all []reference
	for _, known := range fluxReferences[o.Kind] {
		fields := []yamldoc.Path{known.field}
		for i := range yamldoc.Items(known.field.In(o.Node)) {
			fields = append(fields, known.field.Item(i))
		}
		for _, field := range fields {
			n := field.In(o.Node)
			to := flux.ReadRef(n)
			to.Kind = cmp.Or(to.Kind, known.kind)
			if to.Name != "" {
				one := r.with(known.role, field, to.In(cmp.Or(o.Namespace, anyNamespace)))
				one.optional = yamldoc.Scalar(n, "optional") == "true" || yamldoc.Scalar(n, "readyExpr") != ""
				all = append(all, one)
			}
		}
	}
	if !flux.IsHelmRelease(o.Header) || isRemoteRelease(o) {
		return all
	}
	for _, key := range []string{"targetNamespace", "storageNamespace"} {
		if name := yamldoc.Scalar(o.Node, "spec", key); name != "" && (name != releaseNamespace(o) || !createsNamespace(o)) {
			all = append(all, r.with(roleNamespace, yamldoc.Keys("spec", key), flux.Ref{Kind: kindNamespace, Name: name}))
		}
	}
	return all
}

// isToFlux reports whether the reference is to one of Flux's own kinds.
func (r reference) isToFlux() bool {
	return r.role == roleDependency || r.role == roleSource || flux.IsFlux(kube.Header{APIVersion: r.apiVersion})
}

func (r reference) isHealthCheck() bool { return r.role == roleHealthCheck || r.role == roleWait }

// holder names what has the reference.
func (r reference) holder() string {
	if r.object != nil {
		return r.object.String()
	}
	return describe(r.owner.ID)
}

func (r reference) holderName() string {
	if r.object != nil {
		return r.object.Name
	}
	return r.owner.ID.Name
}

// describe names an object within a sentence.
func describe(ref flux.Ref) string {
	if ref.Namespace == "" || ref.Namespace == anyNamespace {
		return ref.Kind + " " + ref.Name
	}
	return ref.Kind + " " + ref.Namespace + "/" + ref.Name
}

// artifact returns the one in which the reference is written.
func (r reference) artifact() *cluster.Artifact {
	if r.object != nil {
		return r.owner.Artifact
	}
	return r.owner.Declarer()
}

// place returns the line of the name, where the reference has one of its own.
func (r reference) place() report.Place {
	if r.object != nil {
		return r.object.Locate(r.field.Key("name")).Place
	}
	return r.owner.Locate(r.field.Key("name")).Place
}

// isUnknown reports whether only the cluster can tell what the reference names.
func (r reference) isUnknown() bool {
	text := r.to.String() + r.apiVersion
	switch {
	case strings.Contains(text, "${"), strings.Contains(text, "ENC["):
		return true
	case r.object != nil:
		return r.object.HasUnknownAt(r.field) || r.object.HasUnknownAt(namespaceField)
	case r.owner.Object != nil:
		return r.owner.Object.HasUnknownAt(slices.Concat(yamldoc.Keys("spec"), r.field)) || r.owner.Object.HasUnknownAt(namespaceField)
	}
	return false
}
