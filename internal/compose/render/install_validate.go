package render

import (
	"errors"
	"slices"
	"strings"

	"github.com/fluxcd/flux2/v2/pkg/manifestgen/install"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// The files of a release that are no component.
const (
	rbacFile     = "rbac.yaml"
	policiesFile = "policies.yaml"
)

const (
	dnsLabelPattern = `[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?`
	dnsNamePattern  = dnsLabelPattern + `(?:\.` + dnsLabelPattern + `)*`
)

var (
	installLabelRE    = memo.Regexp(`^` + dnsLabelPattern + `$`)
	installNameRE     = memo.Regexp(`^` + dnsNamePattern + `$`)
	installVersionRE  = memo.Regexp(`^v[0-9A-Za-z.-]{0,61}[0-9A-Za-z]$`)
	installRegistryRE = memo.Regexp(`^(?i:` + dnsNamePattern + `)(?::\d+)?(?:/[a-z0-9]+(?:[._-]+[a-z0-9]+)*)*$`)
	tolerationKeyRE   = memo.Regexp(`^(?:` + dnsNamePattern + `/)?[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?$`)
)

// validateInstall holds every option to the form that Kubernetes wants. Flux's
// templates paste them into YAML unquoted, where anything else could be syntax.
func validateInstall(files *tree.Tree, o install.Options, b config.Bootstrap) error {
	var errs []error
	require := func(ok bool, key, what, value, remedy string) {
		if !ok {
			errs = append(errs, report.Errorf(report.RuleRender, b.Of(key), "%q is not a valid %s", value, what).Fix("%s", remedy))
		}
	}
	const asText = ", and nothing that YAML reads as a number, date, boolean or null"
	require(installVersionRE().MatchString(o.Version), "version", "Flux version", o.Version, "write it as in v2.8.8")
	require(installLabelRE().MatchString(o.Namespace) && staysText(o.Namespace), "namespace", "namespace", o.Namespace,
		"use up to 63 lower-case letters, digits and dashes"+asText)
	require(o.ImagePullSecret == "" || installNameRE().MatchString(o.ImagePullSecret) && staysText(o.ImagePullSecret),
		"imagePullSecret", "name for the image pull secret", o.ImagePullSecret, "use lower-case letters, digits, dashes and dots"+asText)
	require(slices.Contains([]string{"debug", "info", "error"}, o.LogLevel), "logLevel", "log level", o.LogLevel, "use debug, info or error")
	require(installNameRE().MatchString(o.ClusterDomain), "clusterDomain", "cluster domain", o.ClusterDomain,
		"write it as in cluster.local, with no dot at the end")
	// What stands before an @ may be a password.
	require(installRegistryRE().MatchString(o.Registry), "registry", "registry", transport.SplitAddress(o.Registry).Elided(),
		"write it as in registry.example.com/flux, with no scheme, user, tag or final slash")
	for _, key := range o.TolerationKeys {
		require(tolerationKeyRE().MatchString(key), "tolerationKeys", "toleration key", key,
			"give the taint's key alone, as in example.com/dedicated")
	}
	return errors.Join(append(errs, validateComponents(files, o, b))...)
}

// staysText reports whether every YAML parser reads s, unquoted, as a string.
func staysText(s string) bool {
	return (&yaml.Node{Kind: yaml.ScalarNode, Value: s}).ShortTag() == "!!str" && !oldBoolRE.MatchString(s)
}

func validateComponents(files *tree.Tree, o install.Options, b config.Bootstrap) error {
	if len(o.Components) == 0 {
		return report.Errorf(report.RuleRender, b.Of("components"), "the list of components is empty").Fix("name some, or leave it out")
	}
	var known []string
	for f := range files.Files() {
		name, isYAML := strings.CutSuffix(f.Path, ".yaml")
		if isYAML && installLabelRE().MatchString(name) && f.Path != rbacFile && f.Path != policiesFile {
			known = append(known, name)
		}
	}
	var errs []error
	for i, name := range o.Components {
		at := b.Of("components")
		if i >= len(o.Components)-len(b.ComponentsExtra) {
			at = b.Of("componentsExtra")
		}
		switch {
		case !slices.Contains(known, name):
			err := report.Errorf(report.RuleRender, at, "Flux %s has no component %q", o.Version, name)
			if near := report.Nearest(name, known); near != "" {
				errs = append(errs, err.Fix("did you mean %s?", near))
			} else {
				errs = append(errs, err.Fix("choose from %s", strings.Join(known, ", ")))
			}
		case slices.Contains(o.Components[:i], name):
			errs = append(errs, report.Errorf(report.RuleRender, at, "the component %s is named twice", name).
				Fix("name it once: extra components add to the others"))
		}
	}
	return errors.Join(errs...)
}
