package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// referenceChecker finds the references that name nothing.
type referenceChecker struct {
	*fleetChecker
	in     *inventory
	makers func() *makers
	hints  map[address]hint
	// unlisted has the owners that Flux runs and whose objects are not known. afterUnlisted has the steps that wait for one.
	unlisted      []step
	afterUnlisted map[step]bool
}

// lack is a reference that names nothing.
type lack struct {
	reference
	hint hint
	// isCertain says that the cluster cannot have the object from elsewhere. unless is what keeps that from being so.
	isCertain bool
	unless    string
}

func (f *fleetChecker) checkReferences(in *inventory, order *order, references []reference) {
	c := &referenceChecker{fleetChecker: f, in: in, hints: map[address]hint{}}
	c.makers = sync.OnceValue(func() *makers { return newMakers(f.fleet.Owners) })
	c.findUnlisted(order)
	// All that name one missing object get one finding. An error is repeated for each artifact, since it stops that one.
	type missing struct {
		to flux.Ref
		in *cluster.Artifact
	}
	var lacks groups[missing, lack]
	var unmanaged []lack
	for _, r := range references {
		l, isLacking := c.judge(r)
		switch {
		case !isLacking || isSkipped(r.artifact(), report.RuleReference, r.place):
		case l.isCertain:
			lacks.add(missing{r.to, r.artifact()}, l)
		case r.role != roleNamespace || in.hasNamespaces || l.hint.isStrong:
			lacks.add(missing{to: r.to}, l)
		case r.artifact().Config.Defaults.ExpectsNamespaces:
			unmanaged = append(unmanaged, l)
		}
	}
	for _, same := range lacks.lists {
		c.reportLack(same)
	}
	c.reportUnmanagedNamespaces(unmanaged)
	c.checkBootstrapSource()
}

func (c *referenceChecker) findUnlisted(order *order) {
	for _, s := range c.in.sites {
		for _, o := range s.owners {
			if o.Release == nil && o.State != cluster.Built && c.in.find(s, o.Host(), o.Spec.SourceRef.In(o.ID.Namespace)) != nil {
				c.unlisted = append(c.unlisted, step{site: s, owner: o, phase: applied})
			}
		}
	}
	c.afterUnlisted = order.after(c.unlisted)
}

// judge reports false if the cluster has what a reference names, or may well have.
func (c *referenceChecker) judge(r reference) (lack, bool) {
	// Other rules report a kind with no CRD, and a reference with no name. Another API server may have anything.
	if r.role == roleWait || r.role == roleDefinition || r.to.Kind == "" || r.to.Name == "" || r.target != "" ||
		c.isSupplied(r) || r.isUnknown() || c.in.mayBeNamed(r.to) {
		return lack{}, false
	}
	l := lack{reference: r, hint: c.hintFor(r)}
	isOptional := r.optional && r.role != roleDependency
	hasStandIns := r.role == roleVariables && len(cmp.Or(r.owner.Artifact, r.artifact()).Config.Check.Vars) > 0
	if !l.hint.isHashed && (isOptional || hasStandIns || c.makers().name(r)) {
		return l, false
	}
	mayBeMade := c.makers().mayMake(r) || !r.isToFlux() && c.afterUnlisted[r.step()]
	if mayBeMade && !l.hint.isStrong {
		return l, false
	}
	isComplete := !c.Partial && (r.site.Artifact.Config.Check.Complete || r.artifact().Config.Check.Complete)
	if isComplete && !isOptional && !mayBeMade {
		l.unless = c.otherMaker(r)
		l.isCertain = l.unless == ""
	}
	// The warning about the variables that only the cluster can supply names this object already.
	return l, r.role != roleVariables || isComplete || l.hint.text != "" || len(unknownVariables(r.owner)) == 0
}

func (c *referenceChecker) isSupplied(r reference) bool {
	if r.role != roleHealthCheck {
		return c.in.find(r.site, r.target, r.to) != nil
	}
	to, group := r.to, kube.Header{APIVersion: r.apiVersion}.Group()
	if to.Namespace == "" && !needsNamespace(r) {
		to.Namespace = anyNamespace
	}
	return slices.ContainsFunc(c.in.find(r.site, r.target, to), func(from supply) bool {
		return from.object == nil || from.object.Kind != to.Kind || from.object.Group() == group
	})
}

// needsNamespace reports whether a health check is of a kind that is known to have one.
func needsNamespace(r reference) bool {
	return r.isToFlux() || apiserver.Server{}.Lookup(r.apiVersion, r.to.Kind).Namespaced
}

// otherMaker names something that makes objects that are not known, or returns "".
func (c *referenceChecker) otherMaker(r reference) string {
	for _, other := range c.unlisted {
		if other.owner != r.owner && r.site.mayJoin(other.site) {
			return describe(other.owner.ID)
		}
	}
	if template := c.makers().template; template != nil {
		return template.String()
	}
	if r.role == roleNamespace && r.object != nil && !r.site.APIOf(r.object).Kind(r.object).Served {
		return "the controller of " + r.object.Kind
	}
	return ""
}

// reportLack reports, at the first of them, the references to one missing object.
func (c *referenceChecker) reportLack(same []lack) {
	l := same[0]
	message := fmt.Sprintf("%s of %s names %s, which no artifact holds", lastKey(l.field), l.holder(), describe(l.to))
	if l.role == roleNamespace {
		message = fmt.Sprintf("%s goes to the namespace %s, which no artifact creates", l.holder(), l.to.Name)
	}
	message += l.site.where()
	if l.unless != "" {
		message += ", unless " + l.unless + " makes it"
	}
	if l.role == roleSource && l.object == nil {
		message += fmt.Sprintf(", so path %q was not checked", l.owner.Dir)
	}
	message += likewise(distinct(same, lack.holder)[1:])
	remedy := "add it, or list it under check.given if the cluster has it from elsewhere"
	switch {
	case l.hint.text != "":
		remedy = l.hint.text
	case c.Partial:
		remedy += "; it may also be in an artifact that was not checked"
	case l.role == roleDependency:
		remedy = "remove the entry, since Flux waits for it for ever, or list it under check.given if the cluster has it from elsewhere"
	}
	finding := report.Findingf(l.isCertain, report.RuleReference, l.place(), "%s", message).Fix("%s", remedy)
	if !slices.ContainsFunc(same, func(other lack) bool { return !other.owner.Spec.Suspend }) {
		finding = unlessSuspended(l.owner, finding)
	}
	c.record(l.artifact(), l.to.String(), finding)
}

// reportUnmanagedNamespaces gives one warning where no artifact has any Namespace, as someone else then creates them all.
func (c *referenceChecker) reportUnmanagedNamespaces(lacks []lack) {
	if len(lacks) == 0 {
		return
	}
	names := distinct(lacks, func(l lack) string { return l.to.Name })
	subject := "the namespace "
	if len(names) > 1 {
		subject = "the namespaces "
	}
	c.record(lacks[0].artifact(), "", report.Warningf(report.RuleReference, lacks[0].place(),
		"no artifact creates %s, and Flux creates none by itself", subject+report.Some(names)).
		Fix("add a Namespace, or list the output of `kubectl get ns -o yaml` under check.given"))
}

// checkBootstrapSource warns about Kustomizations that were not followed, though their source is probably the artifact.
func (c *referenceChecker) checkBootstrapSource() {
	var unfollowed groups[*cluster.Artifact, *cluster.Owner]
	for _, one := range c.unlisted {
		if o := one.owner; hasPathAtHand(o) && o.Spec.SourceRef.In(o.ID.Namespace) == bootstrapSource {
			unfollowed.add(o.Declarer(), o)
		}
	}
	for _, owners := range unfollowed.lists {
		o := owners[0]
		others := likewise(distinct(owners, func(o *cluster.Owner) string { return describe(o.ID) })[1:])
		c.addAboutOwner(o, "", report.Warningf(report.RuleUnchecked, o.Place(), "%s was not checked, because it is read from %s%s", o, describe(bootstrapSource), others).
			Fix("if the artifact stands for that source, list %s under flux.replaces", bootstrapSource.Kind+"/"+bootstrapName))
	}
}
