package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/controller"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// fluxSpec is the spec of one of Flux's own objects, which an artifact holds or its config implies.
type fluxSpec struct {
	kube.Header
	node *yaml.Node
	// owner applies the object or, where the config implies it, is the path that it serves.
	owner *cluster.Owner
	// object is nil where the config implies it, and written is then what the config says.
	object  *cluster.Object
	written config.Spec
}

func (s fluxSpec) locate(field yamldoc.Path) report.Place {
	if s.object != nil {
		return s.object.Locate(inSpec(field)).Place
	}
	at, _ := s.written.Locate(field)
	return at
}

// isUnknown reports whether a field may have another value in the cluster.
func (s fluxSpec) isUnknown(field yamldoc.Path) bool {
	if s.object == nil {
		// Whatever applies the rendered object may fill in variables.
		return strings.Contains(yamldoc.Scalar(field.In(s.node)), "${")
	}
	return slices.ContainsFunc(s.object.UnknownIn(s.object.Node), func(unknown yamldoc.Path) bool { return slices.Equal(unknown, inSpec(field)) })
}

func (s fluxSpec) subject(field yamldoc.Path) string {
	return inSpec(field).String() + " of " + s.Kind + " " + s.Name
}

func inSpec(field yamldoc.Path) yamldoc.Path { return append(yamldoc.Keys("spec"), field...) }

// checkFluxSpecs reports what Flux's controllers would refuse in Flux's own objects.
func (c *clusterChecker) checkFluxSpecs() {
	for _, owner := range c.cluster.Owners {
		if owner.Object == nil {
			c.checkImplied(owner)
		} else if owner.Object.IsApplied() {
			c.checkPatchTargets(owner, specOf(owner.Object))
		}
		for _, o := range owner.Objects {
			if flux.IsFlux(o.Header) && o.IsApplied() {
				c.checkFluxSpec(specOf(o))
			}
		}
	}
}

func specOf(o *cluster.Object) fluxSpec {
	return fluxSpec{Header: o.Header, node: yamldoc.Field(o.Node, "spec"), owner: o.Owner, object: o}
}

// checkImplied judges the OCIRepository and the Kustomization that `render sync` would print for a path.
// No artifact holds them, so the API server's verdict is asked for here.
func (c *clusterChecker) checkImplied(owner *cluster.Owner) {
	settings := owner.Artifact.Config.Flux
	written := []config.Spec{settings.Source.Spec, owner.Configured()}
	if written[0].IsEmpty() && written[1].IsEmpty() {
		return
	}
	objects, err := render.Sync{
		Version: settings.Version,
		// The artifact may have no url yet.
		Source:         render.Source{Kind: render.KindOCI, Namespace: settings.Namespace, Name: settings.Name, URL: "oci://host/name", Spec: written[0]},
		Kustomizations: []render.Kustomization{{Name: owner.ID.Name, Path: owner.Dir, Spec: written[1]}},
	}.Objects()
	for _, lacked := range report.Findings(err) {
		lacked.Rule = report.RuleInvalid
		c.record(owner.Artifact, lacked.Message, lacked)
	}
	if err != nil {
		return
	}
	server := cluster.FluxServer(config.FluxMinor(settings.Version))
	for i, object := range objects {
		if written[i].IsEmpty() {
			continue
		}
		s := fluxSpec{Header: kube.HeaderOf(object), node: yamldoc.Field(object, "spec"), owner: owner, written: written[i]}
		for _, fault := range server.Create(apiserver.Object{Node: object}) {
			// A name is judged where it is rendered.
			if len(fault.Path) == 0 || fault.Path[0].Key != "spec" || s.isUnknown(fault.Path[1:]) {
				continue
			}
			field := fault.Path[1:]
			c.record(owner.Artifact, fault.Problem+lastKey(field),
				report.Findingf(true, report.RuleInvalid, s.locate(field), "%s %s", s.subject(field), fault.Problem).
					Fix("%s", cmp.Or(fault.Remedy, "correct the field; `fluxpack render sync` shows the object")))
		}
		c.checkFluxSpec(s)
		c.checkPatchTargets(owner, s)
	}
}

// checkPatchTargets stands in for the build of an owner that could not be built here. s is the owner's own spec.
func (c *clusterChecker) checkPatchTargets(owner *cluster.Owner, s fluxSpec) {
	if owner.State != cluster.Built && owner.State != cluster.Failed {
		c.reportSpecFaults(s, controller.PatchFaults(s.node))
	}
}

func (c *clusterChecker) checkFluxSpec(s fluxSpec) {
	c.reportSpecFaults(s, controller.Faults(s.Kind, s.node))
	for _, need := range controller.Needs(s.Kind, s.node) {
		c.checkGate(s, need)
	}
}

// fluxVersion returns the release of Flux that reads a spec. isKnown is false where it may be any.
func (c *clusterChecker) fluxVersion(s fluxSpec) (version string, isKnown bool) {
	own := s.owner.Artifact.Config
	version = cmp.Or(c.cluster.Artifact.Config.Flux.Version, own.Flux.Version)
	return version, version != "" || own.Defaults.AssumeNewest
}

func (c *clusterChecker) reportSpecFaults(s fluxSpec, faults []controller.Fault) {
	version, isKnown := c.fluxVersion(s)
	for _, fault := range faults {
		if config.FluxBefore(version, fault.Since) || s.isUnknown(fault.Path) {
			continue
		}
		finding := report.Findingf(!fault.MayPass, report.RuleInvalid, s.locate(fault.Path), "%s %s", s.subject(fault.Path), fault.Problem).
			Fix("%s", fault.Remedy)
		var uses []cluster.Use
		if s.object != nil {
			uses = s.object.Uses(inSpec(fault.Path))
		}
		// A parser quotes its input, and a variable may hold a Secret's value.
		if len(uses) == 0 && fault.Detail != "" {
			finding.Message += ": " + fault.Detail
		}
		finding.Message += fromVariables(uses)
		switch {
		case fault.Since > 0 && !isKnown:
			finding = doubt(finding, "depending on the version of Flux")
		case yamldoc.Scalar(s.node, "suspend") == "true":
			finding = doubt(finding, "which matters once it is resumed")
		case s.object != nil:
			finding = unlessSuspended(s.owner, finding)
		}
		c.record(s.owner.Artifact, fault.Problem+lastKey(fault.Path), finding)
	}
}

// gateIn is a feature gate that the objects of one artifact need.
type gateIn struct {
	gate     controller.Gate
	artifact *cluster.Artifact
}

// checkGate warns once for each gate and artifact, unless something in sight opens the gate.
func (c *clusterChecker) checkGate(s fluxSpec, need controller.Need) {
	version, isKnown := c.fluxVersion(s)
	key := gateIn{need.Gate, s.owner.Artifact}
	if need.Until > 0 && isKnown && !config.FluxBefore(version, need.Until) || c.gatesSeen[key] {
		return
	}
	c.gatesSeen[key] = true
	// Flux's installation may be a path or an artifact of its own, outside this cluster's tree.
	inSight := slices.AppendSeq(slices.Clone(c.cluster.Given), cluster.ObjectsOf(c.fleet.Owners))
	if slices.ContainsFunc(inSight, func(o *cluster.Object) bool { return need.IsOpenedBy(o.Header, o.Node) }) {
		return
	}
	finding := report.Warningf(report.RuleUnchecked, s.locate(need.Path), "%s needs the feature gate %s, which is off by default", s.subject(need.Path), need.Name).
		Fix("start %s with --feature-gates=%s=true; if the cluster does, list that Deployment under check.given", need.Controller, need.Name)
	if need.Until > 0 {
		finding.Message += fmt.Sprintf(" before Flux 2.%d", need.Until)
	}
	c.record(s.owner.Artifact, need.Name, finding)
}
