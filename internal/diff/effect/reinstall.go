package effect

import (
	"fmt"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const reinstalledAs = "its release is uninstalled and installed again, as "

// reinstall finds the HelmReleases that Flux uninstalls, because it would no longer find their release. That needs no
// chart, but for the name of one that a chartRef leads to.
func (s *simulation) reinstall() {
	for o := range s.Before.Objects() {
		if !flux.IsHelmRelease(o.Header) {
			continue
		}
		if heir := s.heir(o); heir != nil {
			if change := s.installationChange(o, heir); change != "" {
				s.destroy(Effect{Kind: report.EffectRecreate, Cause: Reinstalled, Reason: reinstalledAs + change, Held: o, Next: heir}, nil)
			}
		}
	}
}

// installationChange says what makes Flux uninstall a release, or returns "".
func (s *simulation) installationChange(held, next *cluster.Object) string {
	// A field of the wrong type stays empty, and the API server refuses the change anyway.
	was, _ := flux.ReadHelmRelease(yamldoc.Field(held.Node, "spec"))
	now, _ := flux.ReadHelmRelease(yamldoc.Field(next.Node, "spec"))
	from, to := was.Installation(flux.RefTo(held.Header)), now.Installation(flux.RefTo(next.Header))
	fromChart, toChart := chartName(s.Before.OwnerMadeBy(held), was), chartName(s.After.OwnerMadeBy(next), now)
	if fromChart == "" || toChart == "" || now.Upgrade.ChartNameChangeStrategy == "InPlaceUpdate" {
		fromChart = toChart
	}
	for _, c := range []struct{ what, from, to string }{
		{"namespace", from.Namespace, to.Namespace}, {"name", from.Name, to.Name},
		{"storageNamespace", from.StorageNamespace, to.StorageNamespace}, {"chart", fromChart, toChart},
	} {
		if c.from != c.to && !now.Suspend && !strings.Contains(c.from+c.to, "${") {
			return fmt.Sprintf("its %s changes from %s to %s", c.what, c.from, c.to)
		}
	}
	return ""
}

// isSoughtElsewhere reports whether an uninstall misses an object. When a release's namespace changes, helm-controller
// takes the objects whose template names no namespace to be in the new one.
func (s *simulation) isSoughtElsewhere(o *cluster.Object) bool {
	next := s.next[o.Owner]
	if o.Rendered == nil || next == nil || yamldoc.Scalar(o.Node, "metadata", "namespace") != "" {
		return false
	}
	namespace := s.Before.IDOf(o).Namespace
	return namespace != "" && namespace != next.Release.Spec.Installation(next.ID).Namespace
}

// chartName returns "" if it is not known. o may be nil.
func chartName(o *cluster.Owner, spec flux.HelmRelease) string {
	switch {
	case o != nil && o.Release.Chart != nil:
		return o.Release.Chart.Name
	case spec.Chart.Spec.SourceRef.Kind == "HelmRepository":
		return path.Base(spec.Chart.Spec.Chart)
	}
	return ""
}
