// Package preview keeps a preview away from production. Isolate works out the patches that do so, and Judge reads what
// the printed objects would apply, and refuses whatever still lies outside the preview's namespace. It does no I/O.
package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const kindNamespace = "Namespace"

// Isolate returns what a preview must know of production, and warnings about what it leaves out. synced has the sources
// and Kustomizations of sets. version is the Flux release that reads the preview, or "".
//
// A preview follows a tag, so Flux may build an earlier or a later version than the one at hand with these patches.
// Those that protect production therefore go by kind, and are there whether or not this version has such an object.
func Isolate(p render.Preview, sets []*cluster.Set, synced render.Names, version string) (render.Production, []report.Finding) {
	of := render.Production{Synced: synced, Applied: map[flux.Ref]bool{}, Patches: map[flux.Ref][]flux.Patch{}}
	var leftOut []*cluster.Object
	for _, s := range sets {
		for o := range cluster.ObjectsOf(s.Owners) {
			of.Applied[flux.RefTo(o.Header)] = true
		}
	}
	for _, s := range sets {
		whole := s.Only("", func(*cluster.Owner) bool { return true })
		for _, root := range s.Roots() {
			patches := []flux.Patch{withoutBuiltIns(), confinedReleases(cmp.Or(version, s.Artifact.Config.Flux.Version))}
			for _, o := range root.Objects {
				switch {
				case flux.IsHelmRelease(o.Header):
					patches = append(patches, releasePatches(p, o, of)...)
				case scopeOf(whole, o) != clusterScoped || o.Is("", kindNamespace):
				case (apiserver.Server{}).Lookup(o.APIVersion, o.Kind).Known:
					leftOut = append(leftOut, o)
				default:
					leftOut = append(leftOut, o)
					if patch := without(regexp.QuoteMeta(o.Group()), o.Kind); !slices.ContainsFunc(patches, sameTarget(patch)) {
						patches = append(patches, patch)
					}
				}
			}
			of.Patches[root.ID] = patches
		}
	}
	if len(leftOut) == 0 {
		return of, nil
	}
	warning := about(leftOut, false, "the preview leaves out %s, since a cluster has only one of each, which is production's").
		Fix("a change to such an object takes effect when it is merged; bind roles with a RoleBinding, which the preview gets too")
	return of, []report.Finding{warning}
}

func sameTarget(p flux.Patch) func(flux.Patch) bool {
	return func(other flux.Patch) bool { return *other.Target == *p.Target }
}

// without returns the patch that removes the objects whose group and kind match these regular expressions.
func without(group, kind string) flux.Patch {
	return flux.Patch{Patch: `{$patch: delete, kind: Any, metadata: {name: any}}`, Target: &flux.Selector{Group: group, Kind: kind}}
}

// withoutBuiltIns removes the built-in kinds that have no namespace. A Namespace stays: kustomize gives it the preview's name.
func withoutBuiltIns() flux.Patch {
	kinds := slices.DeleteFunc(apiserver.ClusterScopedKinds(), func(kind string) bool { return kind == kindNamespace })
	return without(`|.+\.k8s\.io`, strings.Join(kinds, "|"))
}

// takesOwnershipSince is the minor version from which Flux lets a release adopt the objects of another, unless it is told not to.
const takesOwnershipSince = 5

// confinedReleases has Helm install into the namespace of the HelmRelease, leave CRDs alone, and fail on an object that is another's.
func confinedReleases(version string) flux.Patch {
	action := "{crds: Skip, disableTakeOwnership: true}"
	if config.FluxBefore(version, takesOwnershipSince) {
		action = "{crds: Skip}"
	}
	const patch = `kind: HelmRelease
metadata: {name: any}
spec:
  targetNamespace: null
  storageNamespace: null
  install: %s
  upgrade: %s
`
	return flux.Patch{Patch: fmt.Sprintf(patch, action, action), Target: &flux.Selector{Kind: flux.KindHelmRelease}}
}

// operation is one of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value string `json:"value"`
}

// releasePatches keeps the name of a release, and lets it find its chart from the preview's namespace.
func releasePatches(p render.Preview, o *cluster.Object, of render.Production) []flux.Patch {
	spec, _ := flux.ReadHelmRelease(yamldoc.Field(o.Node, "spec")) // the API server refuses a field of the wrong type
	var ops []operation
	if spec.TargetNamespace != "" && spec.ReleaseName == "" {
		ops = append(ops, operation{"add", "/spec/releaseName", spec.Installation(flux.RefTo(o.Header)).Name})
	}
	at, written := "/spec/chartRef", spec.ChartRef
	if written.Name == "" {
		at, written = "/spec/chart/spec/sourceRef", spec.Chart.Spec.SourceRef
	}
	source := written.In(o.Namespace)
	if of.Synced[source] != "" {
		ops = append(ops, operation{"add", at + "/name", p.Name(source.Name)})
	} else if of.Applied[source] {
		source.Namespace = p.Namespace
	}
	if written.Name != "" && source.Namespace != "" && source.Namespace != cmp.Or(written.Namespace, p.Namespace) {
		ops = append(ops, operation{"add", at + "/namespace", source.Namespace})
	}
	if len(ops) == 0 {
		return nil
	}
	patch, _ := json.Marshal(ops) // strings always encode
	target := &flux.Selector{Kind: flux.KindHelmRelease, Name: regexp.QuoteMeta(kube.HeaderOf(o.Unsubstituted()).Name)}
	return []flux.Patch{{Patch: string(patch), Target: target}}
}

// scope says whether a kind has namespaces.
type scope int

const (
	unknownScope scope = iota
	namespaced
	clusterScoped
)

var clusterKindRE = regexp.MustCompile(`^Cluster[A-Z]`)

// scopeOf goes by the custom of names such as ClusterIssuer where no CRD is in sight.
func scopeOf(c *cluster.Cluster, o *cluster.Object) scope {
	switch kind := c.APIOf(o).Kind(o); {
	case kind.Known && kind.Namespaced, flux.IsFlux(o.Header):
		return namespaced
	case kind.Served || kind.OffByDefault || !kind.Known && clusterKindRE.MatchString(o.Kind):
		return clusterScoped
	}
	return unknownScope
}
