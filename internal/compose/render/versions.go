package render

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// stableSince is the minor version of Flux 2 that first served each kind as v1.
var stableSince = map[string]int{KindGit: 0, KindBucket: 4, KindOCI: 6}

func sourceAPIVersion(version, kind string) string {
	if config.FluxBefore(version, stableSince[kind]) {
		return "source.toolkit.fluxcd.io/v1beta2"
	}
	return "source.toolkit.fluxcd.io/v1"
}

// newerFields lists the fields of specs that Flux 2.0 lacked, with the minor
// version that brought each. An API server refuses a field that its CRD lacks.
var newerFields = []struct {
	kind, field string
	since       int
}{
	{"Kustomization", "namePrefix", 3},
	{"Kustomization", "nameSuffix", 3},
	{"Kustomization", "deletionPolicy", 5},
	{"Kustomization", "healthCheckExprs", 5},
	{"Kustomization", "decryption.serviceAccountName", 6},
	{"Kustomization", "ignoreMissingComponents", 7},
	{"Kustomization", "kubeConfig.configMapRef", 7},
	{"Kustomization", "buildMetadata", 9},
	{"Kustomization", "ignore", 9},
	{"Kustomization", "postBuild.substituteStrategy", 9},
	{KindOCI, "verify.matchOIDCIdentity", 2},
	{KindOCI, "ref.semverFilter", 3},
	{KindOCI, "proxySecretRef", 4},
	{KindOCI, "verify.trustedRootSecretRef", 9},
	{KindGit, "proxySecretRef", 1},
	{KindGit, "provider", 4},
	{KindGit, "sparseCheckout", 6},
	{KindBucket, "prefix", 2},
	{KindBucket, "certSecretRef", 4},
	{KindBucket, "proxySecretRef", 4},
	{KindBucket, "sts", 4},
}

// requireFields returns an error for each field of spec that version lacks.
func requireFields(version, kind string, spec *yaml.Node, written config.Spec) error {
	var errs []error
	for _, f := range newerFields {
		keys := strings.Split(f.field, ".")
		if f.kind == kind && yamldoc.Field(spec, keys...) != nil && config.FluxBefore(version, f.since) {
			errs = append(errs, report.Errorf(report.RuleRender, written.Of(keys[0]), "the %s of Flux %s has no field %s", kind, version, f.field).
				Fix("remove it, or use Flux 2.%d or later", f.since))
		}
	}
	return errors.Join(errs...)
}
