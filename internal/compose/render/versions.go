package render

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/crds"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// stableSince is the minor version of Flux 2 that first served each kind as v1.
var stableSince = map[string]int{KindGit: 0, KindBucket: 4, KindOCI: 6}

func sourceAPIVersion(version, kind string) string {
	if config.FluxBefore(version, stableSince[kind]) {
		return flux.SourceGroup + "/v1beta2"
	}
	return flux.SourceGroup + "/v1"
}

// groups has the API group of each kind that is rendered.
var groups = map[string]string{
	KindGit: flux.SourceGroup, KindOCI: flux.SourceGroup, KindBucket: flux.SourceGroup, flux.KindKustomization: flux.KustomizeGroup,
}

// newerFields has the minor version of Flux 2 that brought a field, where package crds lacks the release before it.
var newerFields = map[string]map[string]int{
	flux.KindKustomization: {
		"namePrefix": 3, "nameSuffix": 3, "deletionPolicy": 5, "healthCheckExprs": 5, "decryption.serviceAccountName": 6,
		"dependsOn.readyExpr": 7, "ignoreMissingComponents": 7, "kubeConfig.configMapRef": 7,
		"buildMetadata": 9, "ignore": 9, "postBuild.substituteStrategy": 9,
	},
	KindOCI:    {"verify.matchOIDCIdentity": 2, "ref.semverFilter": 3, "proxySecretRef": 4},
	KindGit:    {"proxySecretRef": 1, "provider": 4, "sparseCheckout": 6, "serviceAccountName": 7},
	KindBucket: {"prefix": 2, "certSecretRef": 4, "proxySecretRef": 4, "sts": 4, "serviceAccountName": 7},
}

// since returns the first minor version whose spec of kind has a field. It is 0 for a field that all have, or none.
func since(kind string, field yamldoc.Path) int {
	if minor, listed := newerFields[kind][nameOf(field)]; listed {
		return minor
	}
	for _, minor := range crds.Versions() {
		if crds.Spec(minor, groups[kind], kind).Has(field) {
			if minor == crds.Oldest {
				break
			}
			return minor
		}
	}
	return 0
}

// nameOf names a field whichever entries of lists lead to it.
func nameOf(field yamldoc.Path) string {
	var keys []string
	for _, step := range field {
		if !step.IsItem {
			keys = append(keys, step.Key)
		}
	}
	return strings.Join(keys, ".")
}

// requireFields returns an error for each field of spec that version lacks. An API server refuses such a field.
func requireFields(version, kind string, spec *yaml.Node, written config.Spec) error {
	if !config.FluxBefore(version, crds.Newest) || spec == nil {
		return nil
	}
	var errs []error
	var lacked yamldoc.Path
	for field := range yamldoc.Walk(spec) {
		if lacked != nil && len(field) > len(lacked) && slices.Equal(field[:len(lacked)], lacked) {
			continue
		}
		if minor := since(kind, field); config.FluxBefore(version, minor) {
			lacked = slices.Clone(field)
			at, _ := written.Locate(field)
			errs = append(errs, report.Errorf(report.RuleRender, at, "the %s of Flux %s has no field %s", kind, version, nameOf(field)).
				Fix("remove it, or use Flux 2.%d or later", minor))
		}
	}
	return errors.Join(errs...)
}
