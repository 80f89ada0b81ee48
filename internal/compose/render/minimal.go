package render

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The controllers that can install the others, and the API groups that they serve.
const (
	sourceController    = "source-controller"
	kustomizeController = "kustomize-controller"
)

var minimalGroups = []string{flux.SourceGroup, flux.KustomizeGroup}

// startKinds are those that a controller's pod may need before it runs, by API group. Any other
// object, such as a PodMonitor, may lack its CRD in a new cluster, and is left for Flux to apply.
var startKinds = map[string][]string{
	"": {"Namespace", "ServiceAccount", "Service", "ConfigMap", "ResourceQuota", "LimitRange", "PersistentVolumeClaim"},

	"apps":                      {"Deployment"},
	"networking.k8s.io":         {"NetworkPolicy"},
	"rbac.authorization.k8s.io": {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"},
	"scheduling.k8s.io":         {"PriorityClass"},
}

// minimal returns the least of a bootstrap from which Flux can install the rest: two controllers, their
// CRDs without descriptions, and the sync. It holds no Secret. The Deployments are as Flux will apply
// them, so that no pod restarts during the first sync.
func (objects Objects) minimal() (kept Objects, warnings []report.Finding, err error) {
	var errs []error
	for _, o := range objects {
		switch {
		case o.Is("", "Secret"):
			warnings = append(warnings, report.Warningf(report.RuleRender, report.Place{},
				"Secret %s is left out, because every process on a machine can read its user data", o.Name).
				Fix("if Flux needs it for its first sync, have the machine put it in %s", secretsDir))
		case o.Is("apiextensions.k8s.io", "CustomResourceDefinition"):
			if slices.Contains(minimalGroups, yamldoc.Scalar(o.Node, "spec", "group")) {
				o.Node = withoutDescriptions(o.Node)
				kept = append(kept, o)
			}
		case neededAtStart(o):
			kept, errs = append(kept, o), append(errs, refuseCredentials(o))
		}
	}
	return kept, warnings, errors.Join(errs...)
}

func neededAtStart(o builder.Object) bool {
	if slices.Contains(minimalGroups, o.Group()) {
		return true
	}
	labels := yamldoc.Field(o.Node, "metadata", "labels")
	component := yamldoc.Scalar(labels, "app.kubernetes.io/component")
	isOfOther := strings.HasSuffix(component, "-controller") && component != sourceController && component != kustomizeController ||
		component == "source-watcher"
	return slices.Contains(startKinds[o.Group()], o.Kind) && !isOfOther
}

// refuseCredentials finds what patches are known to bring along, such as the login of a proxy.
func refuseCredentials(o builder.Object) error {
	found := yamldoc.Search(o.Node, func(text string) bool { return sops.HasURLPassword(text) || sops.IsPrivateKey(text) })
	if len(found) == 0 {
		return nil
	}
	return invalidf("%s %s has a password or a private key in %s, and every process on a machine can read its user data",
		o.Kind, o.Name, found[0]).Fix("refer to a Secret there")
}

// withoutDescriptions returns a copy of a CRD that validates the same objects.
func withoutDescriptions(crd *yaml.Node) *yaml.Node {
	crd = clone(crd)
	for _, version := range yamldoc.Items(crd, "spec", "versions") {
		dropDescriptions(yamldoc.Field(version, "schema", "openAPIV3Schema"))
	}
	return crd
}

// dropDescriptions follows the structure of a schema, since a property or a default may be called "description" too.
func dropDescriptions(schema *yaml.Node) {
	if schema == nil {
		return
	}
	if i := slices.Index(schema.Content, yamldoc.Lookup(schema, "description").Key); i >= 0 {
		schema.Content = slices.Delete(schema.Content, i, i+2)
	}
	for _, property := range yamldoc.Entries(yamldoc.Field(schema, "properties")) {
		dropDescriptions(property.Value)
	}
	dropDescriptions(yamldoc.Field(schema, "items"))
	dropDescriptions(yamldoc.Field(schema, "additionalProperties"))
}

// neededSecrets returns each Secret that the objects cannot do without, as NAMESPACE/NAME.
// A name with a variable in it is not known yet, and is passed over.
func (objects Objects) neededSecrets() []string {
	var needed []string
	for _, o := range objects {
		if o.Namespace == "" {
			continue
		}
		for at, n := range yamldoc.Walk(o.Node) {
			name := secretNamedBy(at, n)
			if isSecretName(name) && checkNamespace(o.Namespace) == nil && yamldoc.Scalar(n, "optional") != "true" {
				needed = append(needed, o.Namespace+"/"+name)
			}
		}
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

// secretNamedBy returns the name of the Secret that the field n refers to, or "".
func secretNamedBy(at yamldoc.Path, n *yaml.Node) string {
	if len(at) < 2 {
		return ""
	}
	key, parent := strings.ToLower(at[len(at)-1].Key), at[len(at)-2].Key
	switch {
	case key == "secret":
		return yamldoc.Scalar(n, "secretName")
	case strings.HasSuffix(key, "secretref"), key == "secretkeyref", parent == "imagePullSecrets",
		parent == "substituteFrom" && yamldoc.Scalar(n, "kind") == "Secret":
		return yamldoc.Scalar(n, "name")
	}
	return ""
}
