package preview

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Refuse returns the reasons why production cannot be previewed in a namespace, whatever the patches.
func Refuse(p render.Preview, production []*cluster.Set) []report.Finding {
	var appliers, residents []*cluster.Object
	for _, s := range production {
		for o := range cluster.ObjectsOf(s.Owners) {
			if appliesOthers(o) {
				appliers = append(appliers, o)
			}
			if o.Namespace == p.Namespace || o.Is("", kindNamespace) && o.Name == p.Namespace {
				residents = append(residents, o)
			}
		}
	}
	var findings []report.Finding
	if len(appliers) > 0 {
		findings = append(findings, about(appliers, true,
			"in a preview, %s would still apply production's objects, and prune them on closing").
			Fix("preview an artifact that holds the workloads themselves, or use a cluster of its own and only --tag"))
	}
	if len(residents) > 0 {
		findings = append(findings, about(residents, true, "the namespace "+p.Namespace+" is production's, for %s").
			Fix("give each preview a namespace of its own"))
	}
	return findings
}

// appliesOthers reports whether a controller applies further objects for o, wherever its spec says.
func appliesOthers(o *cluster.Object) bool {
	return flux.IsKustomization(o.Header) || o.Is(flux.OperatorGroup, flux.KindFluxInstance) || flux.IsResourceSet(o.Header)
}

// Judge returns the findings about a preview. printed is the evaluation of an artifact whose one path holds the preview's sync objects.
func Judge(p render.Preview, production []*cluster.Set, printed *cluster.Set) []report.Finding {
	whole := printed.Only("", func(o *cluster.Owner) bool { return o.Parent != nil })
	hosts := map[string]bool{}
	for _, s := range production {
		for o := range cluster.ObjectsOf(s.Owners) {
			for _, host := range hostsOf(o) {
				hosts[host] = true
			}
		}
	}
	var outside, unknown, rivals, repeated []*cluster.Object
	seen := map[kube.ID]bool{}
	for o := range whole.Objects() {
		scope := scopeOf(whole, o)
		switch {
		case !o.IsApplied() || o.Rendered != nil && o.Rendered.Role == helm.Definition:
			continue
		case scope == clusterScoped && !strings.Contains(o.Name, p.Namespace), scope != clusterScoped && o.Namespace != p.Namespace:
			outside = append(outside, o)
		case scope == unknownScope:
			unknown = append(unknown, o)
		}
		if slices.ContainsFunc(hostsOf(o), func(host string) bool { return hosts[host] }) {
			rivals = append(rivals, o)
		}
		if seen[o.ID()] && !o.Is("", kindNamespace) {
			repeated = append(repeated, o)
		}
		seen[o.ID()] = true
	}
	findings := unbuilt(whole.Owners)
	add := func(objects []*cluster.Object, fails bool, format, remedy string) {
		if len(objects) > 0 {
			findings = append(findings, about(objects, fails, format).Fix("%s", remedy))
		}
	}
	add(outside, true, "the preview would apply %s outside its namespace, where production or another preview has the same",
		"use --patch to switch such objects off, or to put the preview's namespace in their names")
	add(unknown, false,
		"no CRD in sight says whether %s has a namespace; if not, the preview takes it from production and prunes it on closing",
		"list the output of `kubectl get crd -o yaml` under check.given")
	add(rivals, false, "%s has a host name of production, and may get its requests",
		"take the host from a postBuild variable, and set that with --patch")
	add(repeated, false, "several paths put %s in the preview's one namespace, so each undoes the other",
		"give the objects different names, or the paths an artifact each")
	return findings
}

// unbuilt reports the Kustomizations whose objects are not known. Helm itself guards those of a release.
func unbuilt(owners []*cluster.Owner) []report.Finding {
	var findings []report.Finding
	for _, o := range owners {
		if o.State == cluster.Built || o.Release != nil {
			continue
		}
		f := report.Findingf(true, report.RulePreview, report.Place{}, "cannot tell what path %q would apply in the preview", o.Dir).
			Fix("run `fluxpack check`; if that passes, see that the path has at most one Namespace, and no two objects of one kind and name")
		if causes := o.BuildFindings(); len(causes) > 0 {
			f.Message += ": " + causes[0].Message
		}
		if o.Artifact != nil {
			f.Artifact, f.Place = o.Artifact.Config.Name, o.Artifact.Config.Of("include")
		}
		findings = append(findings, f)
	}
	return findings
}

// hostsOf returns the host names that an Ingress or a route of the Gateway API claims.
func hostsOf(o *cluster.Object) []string {
	var hosts []string
	switch {
	case o.Is("networking.k8s.io", "Ingress"):
		for _, rule := range yamldoc.Items(o.Node, "spec", "rules") {
			hosts = append(hosts, yamldoc.Scalar(rule, "host"))
		}
	case o.Group() == "gateway.networking.k8s.io":
		for _, host := range yamldoc.Items(o.Node, "spec", "hostnames") {
			hosts = append(hosts, host.Value)
		}
	}
	return hosts
}

// about returns one finding for some objects, at the first. format has a %s for their names.
func about(objects []*cluster.Object, fails bool, format string) report.Finding {
	const few = 3
	var names []string
	for _, o := range objects {
		names = append(names, o.String())
	}
	f := report.Findingf(fails, report.RulePreview, objects[0].Place(), format, report.FirstOf(names, few))
	f.Artifact = objects[0].Owner.Artifact.Config.Name
	return f
}
