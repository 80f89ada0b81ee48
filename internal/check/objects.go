package check

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// sent is an object on its way to the API server of one cluster, and what the server would say.
type sent struct {
	*cluster.Object
	cluster *cluster.Cluster
	api     cluster.API
	kind    apiserver.Kind
	faults  []fault
}

// fault is one of the API server's, with how sure it is.
type fault struct {
	apiserver.Fault
	// byFluxRelease says that another release of Flux than the one that was assumed may accept the object.
	byFluxRelease bool
}

// checkObjects takes every object of the fleet the way that Flux and the API server would.
func (f *fleetChecker) checkObjects() {
	var all []*sent
	for _, c := range f.fleet.Clusters {
		for o := range c.Objects() {
			// An object that has lost its name is never sent, and has a rule of its own.
			if o.IsApplied() && o.Name != "" && !isNumberOrBool(nameField.In(o.Node)) && !hasUnknownKind(o) {
				all = append(all, &sent{Object: o, cluster: c})
			}
		}
	}
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range all {
		g.Go(func() error {
			s.api = s.cluster.APIOf(s.Object)
			if s.kind = s.api.Kind(s.Object); s.kind.Served || s.kind.OffByDefault {
				s.faults = f.validate(s)
			}
			return nil
		})
	}
	_ = g.Wait() // no task fails
	f.checkKinds(all)
	f.checkNamespaces(all)
	for _, s := range all {
		for _, fault := range s.faults {
			f.reportFault(s, fault)
		}
		if len(s.faults) == 0 && s.hasInvalidSpec() {
			f.addAbout(s.Object, "", report.Findingf(true, report.RuleBuild, s.Place(), "a field in the spec of %s has the wrong type", s).
				Fix("compare its lists, mappings and strings with Flux's Kustomization reference"))
		}
	}
}

// hasInvalidSpec reports whether the object is a Kustomization that could not be followed, for the type of a field.
func (s *sent) hasInvalidSpec() bool {
	owner := s.cluster.OwnerMadeBy(s.Object)
	return owner != nil && owner.Release == nil && owner.State == cluster.InvalidSpec
}

// hasUnknownKind reports whether the object's kind is encrypted, or is a variable's.
func hasUnknownKind(o *cluster.Object) bool {
	text := o.APIVersion + o.Kind
	return strings.Contains(text, "ENC[") || strings.Contains(text, "${") && o.Owner.MayHaveUnknowns()
}

// validate returns no fault if one of the CRDs that may define the object's kind accepts it.
func (f *fleetChecker) validate(s *sent) []fault {
	node, wasEncrypted := asApplied(s.Object, f.Keys)
	object := s.AsRequest(node)
	// The rule for substitution has reported these.
	for _, r := range s.Substitution.Retyped {
		object.Unknown = append(object.Unknown, r.Path)
	}
	var found []apiserver.Fault
	for _, server := range s.api.Servers {
		if kind := server.Lookup(s.APIVersion, s.Kind); !kind.Served && !kind.OffByDefault {
			continue
		}
		var faults []apiserver.Fault
		if f.Create == nil || wasEncrypted || s.Is("", kindSecret) {
			faults = server.Create(object)
		} else {
			faults = f.Create(s.Object, server, object)
		}
		if len(faults) == 0 {
			return nil
		}
		if found == nil {
			found = faults
		}
	}
	var faults []fault
	for _, one := range found {
		accepts := func(earlier apiserver.Server) bool {
			isSame := func(other apiserver.Fault) bool { return slices.Equal(other.Path, one.Path) }
			return earlier.Lookup(s.APIVersion, s.Kind).Served && !slices.ContainsFunc(earlier.Create(object), isSame)
		}
		faults = append(faults, fault{one, slices.ContainsFunc(s.api.Earlier, accepts)})
	}
	return faults
}

// reportFault words a fault. It quotes no value, since any may be a credential: the line shows it.
func (f *fleetChecker) reportFault(s *sent, fault fault) {
	owner, settings := s.Owner, s.Owner.Artifact.Config
	if fault.Cause == apiserver.UnknownField && len(fault.Path) == 1 && s.HoldsAnchor(fault.Path[0].Key) {
		return
	}
	if slices.Equal(fault.Path, yamldoc.Keys("metadata", "labels", flux.OwnerNameLabel)) {
		f.reportOwnerName(owner, fault)
		return
	}
	// A library may have a placeholder, such as "_", where its consumer's namespace will go.
	if owner.IsPart && (slices.Equal(fault.Path, namespaceField) || s.Is("", kindNamespace) && slices.Equal(fault.Path, nameField)) {
		return
	}
	isLeftOut := fault.Cause == apiserver.Invalid && isBlank(fault.Path.In(s.Node))
	if isLeftOut && s.amendsExisting() {
		return
	}
	if fault.Cause == apiserver.Unjudged {
		f.addAbout(s.Object, fault.Problem, report.Warningf(report.RuleUnchecked, s.Place(), "%s %s", s, fault.Problem).Fix("%s", fault.Remedy))
		return
	}
	subject := s.FieldName(fault.Path)
	at := s.Locate(fault.Path).Place
	var finding report.Finding
	switch fault.Cause {
	case apiserver.UnknownField:
		finding = report.Findingf(settings.Defaults.WrongResultFails, report.RuleUnknownField, at, "%s %s", subject, fault.Problem)
	case apiserver.DroppedMetadata:
		finding = report.Findingf(settings.Defaults.WrongResultFails, report.RuleDroppedMetadata, at, "%s %s", subject, fault.Problem)
	default:
		finding = report.Findingf(true, report.RuleInvalid, at, "%s %s", subject, fault.Problem)
	}
	finding.Remedy = cmp.Or(fault.Remedy, "correct the field; `fluxpack objects` shows the object as it is built")
	isMissing := fault.Path.In(s.Node) == nil
	if !isMissing {
		finding.Message += fromVariables(s.Uses(fault.Path))
	}
	if fault.Cause == apiserver.Invalid && !s.IsSubstituted() && len(flux.VariablesIn(fault.Value)) > 0 {
		finding.Remedy = "Flux fills in no variable here: give the Kustomization a postBuild that defines it, or write the value itself"
	}
	switch {
	case s.hasInvalidSpec():
		finding.Formerly = report.RuleBuild
	case isLeftOut && flux.ApplyMerged.On(s.Node):
		finding = doubt(finding, "unless the cluster has the object already")
		finding.Remedy += "; if it has, keep Flux from deleting it with the annotation " + flux.PruneDisabled.Key + ": disabled"
	case isMissing && owner.Unspecified:
		finding = doubt(finding, "unless its Kustomization patches it")
	case fault.NeedsGate:
		finding = doubt(finding, "unless the cluster has turned on a feature gate that allows it")
		finding.Remedy += ", or skip the rule for this file if the gate is on"
	case fault.DependsOnVersion:
		finding = s.byKubernetes(finding)
	case fault.byFluxRelease || s.api.IsStandIn:
		finding = s.byFlux(finding)
	}
	detail, matters := fault.Problem+lastKey(fault.Path), true
	if s.Rendered != nil {
		finding, matters = weighRendered(s.Object, fault.Fault, finding)
	}
	if matters {
		f.addAbout(s.Object, detail, finding)
	}
}

// amendsExisting reports whether the object may hold only some fields of one that the cluster has from elsewhere, as
// one that changes a pre-installed add-on does. Server-side apply takes the rest from there.
func (s *sent) amendsExisting() bool {
	return flux.ApplyMerged.On(s.Node) && flux.PruneDisabled.On(s.Node) ||
		slices.ContainsFunc(s.cluster.Given, func(given *cluster.Object) bool { return given.ID() == s.ID() })
}

// isBlank reports whether a field is absent, or is a list or a mapping with nothing in it.
func isBlank(field *yaml.Node) bool {
	return field == nil || (field.Kind == yaml.SequenceNode || field.Kind == yaml.MappingNode) && len(field.Content) == 0
}

// reportOwnerName reports, at the name of an owner, that Flux cannot label the owner's objects with it.
func (f *fleetChecker) reportOwnerName(owner *cluster.Owner, fault fault) {
	at := owner.Place()
	if owner.Object != nil {
		at = owner.Object.Locate(yamldoc.Keys("metadata", "name")).Place
	}
	f.addAboutOwner(owner, "name", report.Findingf(true, report.RuleInvalid, at,
		"Flux labels each object with the name of its Kustomization, so the name %s %s", owner.ID.Name, fault.Problem).
		Fix(config.ObjectNameRemedy))
}

// fromVariables says where a field got its value, if that is from variables.
func fromVariables(uses []cluster.Use) string {
	var parts []string
	for _, use := range uses {
		part := "${" + use.Name + "}"
		if use.SetAt.File != "" {
			part += ", set at " + use.SetAt.String()
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return ""
	}
	return " (its value comes from " + strings.Join(parts, " and ") + ")"
}

// lastKey tells apart the faults of one line, whatever position an overlay gives their item in a list.
func lastKey(field yamldoc.Path) string {
	for _, step := range slices.Backward(field) {
		if !step.IsItem {
			return step.Key
		}
	}
	return ""
}

// doubt makes a warning of a finding that holds only on a condition.
func doubt(f report.Finding, condition string) report.Finding {
	f.Severity, f.Message = report.SeverityWarning, f.Message+", "+condition
	return f
}

// byKubernetes weighs a finding that another version of Kubernetes, or a feature gate, may lift.
func (s *sent) byKubernetes(f report.Finding) report.Finding {
	switch minor := s.api.Servers[0].Minor; {
	case minor > apiserver.Newest:
		return doubt(f, fmt.Sprintf("as of Kubernetes 1.%d, the newest that fluxpack knows", apiserver.Newest))
	case minor == 0 && !s.Owner.Artifact.Config.Defaults.AssumeNewest:
		f = doubt(f, "but the cluster's version of Kubernetes may accept it")
		fallthrough
	case minor == 0:
		f.Remedy += "; check.kubernetes names the cluster's version"
	}
	return f
}

// byFlux weighs a finding that another release of Flux may lift.
func (s *sent) byFlux(f report.Finding) report.Finding {
	if s.api.IsStandIn {
		return doubt(f, "by the CRD of the nearest release of Flux that fluxpack knows")
	}
	if !s.Owner.Artifact.Config.Defaults.AssumeNewest {
		f = doubt(f, "but the cluster's release of Flux may accept it")
	}
	f.Remedy += "; flux.version names the cluster's release"
	return f
}
