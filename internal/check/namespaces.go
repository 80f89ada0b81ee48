package check

import (
	"fmt"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkNamespaces reports, once per owner, the objects that need a namespace and have none.
// It only warns about a path that may have any spec, since that may set a targetNamespace.
func (f *fleetChecker) checkNamespaces(all []*sent) {
	var owners []*cluster.Owner
	lacking := map[*cluster.Owner][]*cluster.Object{}
	for _, s := range all {
		if s.Namespace != "" || !s.kind.Namespaced || s.Owner.Root.IsPart || slices.Contains(lacking[s.Owner], s.Object) {
			continue
		}
		if lacking[s.Owner] == nil {
			owners = append(owners, s.Owner)
		}
		lacking[s.Owner] = append(lacking[s.Owner], s.Object)
	}
	for _, owner := range owners {
		first, subject := lacking[owner][0], "has"
		if more := len(lacking[owner]) - 1; more > 0 {
			subject = fmt.Sprintf("and %d more have", more)
		}
		f.addAbout(first, "", report.Findingf(!owner.Unspecified, report.RuleNoNamespace, first.Place(),
			"%s %s no namespace in %s, which Flux refuses without a targetNamespace", first, subject, owner).
			Fix("set metadata.namespace, the kustomization's namespace, or targetNamespace in the Flux spec"))
	}
}
