package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// hint is what a reference that names nothing may have been meant to name.
type hint struct {
	text string
	// isStrong says that a mistake is likelier than an object that is not in sight.
	isStrong bool
	// isHashed says that the object is generated, and has a hash in its name.
	isHashed bool
}

// maxHints bounds the searches for a similar name, each of which reads all names of a kind.
const maxHints = 200

// hashSuffixRE matches what kustomize appends to the name of a generated object.
var hashSuffixRE = regexp.MustCompile(`^-[2456789bcdfghkmt]{10}$`)

// confusable has the kinds that are written for each other.
var confusable = [][]string{
	{kindConfigMap, kindSecret},
	{flux.KindKustomization, flux.KindHelmRelease},
	{flux.KindGitRepository, flux.KindOCIRepository, flux.KindHelmRepository, flux.KindHelmChart, flux.KindBucket, flux.KindExternalArtifact},
	{"Deployment", "StatefulSet", "DaemonSet"},
}

func (c *referenceChecker) hintFor(r reference) hint {
	if r.role == roleHealthCheck {
		if found := c.in.find(r.site, r.target, r.to); found != nil {
			return hint{text: "write apiVersion: " + found[0].object.APIVersion, isStrong: true}
		}
		if r.to.Namespace == "" && needsNamespace(r) {
			return hint{text: "add its namespace: a health check has none by default", isStrong: true}
		}
	}
	at := address{r.site, r.target, r.to}
	h, known := c.hints[at]
	if !known && len(c.hints) < maxHints {
		h = c.in.similar(at)
		c.hints[at] = h
	}
	return h
}

// similar looks for an object that differs from a missing one in its name, its namespace or its kind alone.
func (in *inventory) similar(missing address) hint {
	ref := missing.Ref
	var names []string
	for _, name := range in.names[address{nil, missing.target, flux.Ref{Kind: ref.Kind, Namespace: ref.Namespace}}] {
		if in.find(missing.site, missing.target, flux.Ref{Kind: ref.Kind, Namespace: ref.Namespace, Name: name}) != nil {
			names = append(names, name)
		}
	}
	isHashed := func(name string) bool {
		suffix, found := strings.CutPrefix(name, ref.Name)
		return found && hashSuffixRE.MatchString(suffix)
	}
	if i := slices.IndexFunc(names, isHashed); i >= 0 {
		return hint{"the generator names it " + names[i] + ": set options.disableNameSuffixHash there", true, true}
	}
	if namespace := in.namespaceOf(missing); namespace != "" {
		if ref.Kind == kindSecret || ref.Kind == kindConfigMap {
			return hint{text: "there is one in the namespace " + namespace + ", and Flux does not look there", isStrong: true}
		}
		return hint{text: "did you mean the one in the namespace " + namespace + "?", isStrong: true}
	}
	if near := report.Nearest(ref.Name, names); near != "" {
		return hint{text: "did you mean " + near + "?", isStrong: true}
	}
	for _, kinds := range confusable {
		for _, kind := range kinds {
			other := flux.Ref{Kind: kind, Namespace: ref.Namespace, Name: ref.Name}
			if slices.Contains(kinds, ref.Kind) && in.find(missing.site, missing.target, other) != nil {
				return hint{text: "only a " + kind + " has that name"}
			}
		}
	}
	for _, name := range names {
		if strings.HasPrefix(name, ref.Name) || strings.HasPrefix(ref.Name, name) {
			return hint{text: "did you mean " + name + "?"}
		}
	}
	return hint{}
}

// namespaceOf returns a namespace that has an object of the missing one's kind and name, or "".
func (in *inventory) namespaceOf(missing address) string {
	if found := in.find(missing.site, missing.target, flux.Ref{Kind: missing.Kind, Namespace: anyNamespace, Name: missing.Name}); found != nil {
		return found[0].namespace
	}
	return ""
}
