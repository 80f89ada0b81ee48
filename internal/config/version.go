package config

import (
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/report"
)

// NewestVersion is the version that new configs get.
const NewestVersion = 2

// Defaults is all that a config's version chooses. The zero Defaults is version 1's.
type Defaults struct {
	// WrongResultFails makes it an error when Flux would be Ready with a wrong result, as with a field that it drops.
	WrongResultFails bool
	// AssumeNewest judges by the newest Kubernetes and Flux where the config names none. Without it, a verdict that
	// depends on the version is a warning.
	AssumeNewest bool
	// PathsHaveNoSpec says that a path whose Kustomization is nowhere in sight has an empty spec, and not just any.
	PathsHaveNoSpec bool
	// VarsAreReal says that check.vars holds what the cluster has, so that the fields that they fill can be judged.
	VarsAreReal bool
	// ExpectsNamespaces warns about the namespaces that nothing creates even where no artifact has any Namespace.
	ExpectsNamespaces bool
	// ImmutableFails makes it an error to change a field that the API server lets no update change.
	ImmutableFails bool
	// ProtectRefuses makes it an error, and not a warning, to delete an object of a protected kind without leave.
	ProtectRefuses bool
	// OverwriteRefuses makes it an error to move a tag that is a whole semantic version.
	OverwriteRefuses bool
	// RendersCharts is the default of check.helm.
	RendersCharts bool
	// PrivateKeyFails makes it an error to ship a private key.
	PrivateKeyFails bool
	// History is the default of history.
	History History
	// StableNames names the Kustomizations of paths without regard to their order. See render.KustomizationNames.
	StableNames bool
	// FluxMayOutrunLock makes it a warning, and not an error, when a bootstrap's exact version is not the locked one.
	FluxMayOutrunLock bool
}

var defaultsByVersion = map[int]Defaults{
	1: {},
	2: {
		WrongResultFails: true, AssumeNewest: true, PathsHaveNoSpec: true, VarsAreReal: true, ExpectsNamespaces: true, PrivateKeyFails: true,
		ImmutableFails: true, ProtectRefuses: true, OverwriteRefuses: true, StableNames: true, RendersCharts: true, History: HistoryOn,
		FluxMayOutrunLock: true,
	},
}

// DefaultsOf returns the defaults of a version. It reports false for one that does not exist.
func DefaultsOf(version int) (Defaults, bool) {
	defaults, exists := defaultsByVersion[version]
	return defaults, exists
}

func (d *decoder) version(c *Config) {
	var exists bool
	d.defaults, exists = DefaultsOf(c.Version)
	switch {
	case !c.Has("version"):
		d.failf(c.At, "the config has no version").Fix("add `version: %d`", NewestVersion)
	case !exists:
		d.failf(c.Of("version"), "this fluxpack reads config versions 1 to %d, not %d", NewestVersion, c.Version).
			Fix("write `version: %d`, or upgrade fluxpack", NewestVersion)
	}
}

// KubernetesVersion is the minor version of Kubernetes 1, or 0 where that is not known.
type KubernetesVersion int

// oldestKubernetes is the first version whose served kinds fluxpack knows.
const oldestKubernetes = 29

// kubernetesRE also takes what `kubectl version` prints, as in v1.34.3-eks-a64ea69.
var kubernetesRE = regexp.MustCompile(`^v?1\.([0-9]{1,4})(\.[0-9]+)?([-+][0-9A-Za-z.+-]*)?$`)

// ParseKubernetes reads a version such as 1.34.
func ParseKubernetes(text string) (KubernetesVersion, error) {
	m := kubernetesRE.FindStringSubmatch(text)
	if m == nil {
		return 0, report.Errorf(report.RuleConfig, report.Place{}, "%q is not a version of Kubernetes", text).Fix(`write it as in "1.34"`)
	}
	minor, _ := strconv.Atoi(m[1]) // at most four digits
	if minor < oldestKubernetes {
		return 0, report.Errorf(report.RuleConfig, report.Place{}, "fluxpack knows Kubernetes from 1.%d on, not 1.%d", oldestKubernetes, minor).
			Fix(`give "1.%d", and skip the rule unknown-kind for the APIs that it no longer serves`, oldestKubernetes)
	}
	return KubernetesVersion(minor), nil
}

func (v *KubernetesVersion) decode(d *decoder, n *yaml.Node, f field) {
	decodeParsed(d, n, f, v, ParseKubernetes)
}
