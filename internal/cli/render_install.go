package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/release"
)

// installFlags are those of `flux install --export`, and where Flux comes from.
type installFlags struct {
	bootstrap     config.Bootstrap
	targetPath    string
	registryCreds string
}

func (f *installFlags) register(flags *pflag.FlagSet) {
	f.bootstrap = render.InstallDefaults()
	b := &f.bootstrap
	flags.StringVarP(&b.Version, "version", "v", "", "Flux `version`, as in v2.8.8 (default: latest)")
	flags.StringVar(&b.BaseURL, "base-url", "", "`URL` of a mirror of "+release.DefaultBaseURL)
	flags.StringVar(&b.Manifests, "manifests", "", "`path` of a release's manifests.tar.gz, or of a directory with its files")
	flags.StringVar(&f.targetPath, "target-path", "", "the cluster's `directory` in the repository or artifact")
	flags.VarP((*requiredText)(&b.Namespace), "namespace", "n", "`namespace` that Flux runs in")
	flags.StringSliceVar(&b.Components, "components", b.Components, "`controllers` to install")
	flags.StringSliceVar(&b.ComponentsExtra, "components-extra", nil,
		"more `controllers`, such as image-reflector-controller or source-watcher")
	flags.Var((*requiredText)(&b.Registry), "registry", "`registry` and path of the controllers' images")
	flags.StringVar(&b.ImagePullSecret, "image-pull-secret", "", "`name` of the Secret that the images are pulled with")
	flags.BoolVar(b.WatchAllNamespaces, "watch-all-namespaces", *b.WatchAllNamespaces,
		"reconcile objects in every namespace, not only in Flux's own")
	flags.BoolVar(b.NetworkPolicy, "network-policy", *b.NetworkPolicy, "keep other namespaces from reaching the controllers")
	flags.Var((*requiredText)(&b.LogLevel), "log-level", "`level` of the controllers' logs: debug, info or error")
	flags.Var((*requiredText)(&b.ClusterDomain), "cluster-domain", "the cluster's DNS `domain`")
	flags.StringSliceVar(&b.TolerationKeys, "toleration-keys", nil, "`keys` of the node taints that the controllers tolerate")

	// These let a `flux install --export` line run as it is, where they change nothing either.
	flags.Bool("export", false, "no effect: the manifests are always printed")
	flags.Bool("force", false, "no effect")
	flags.StringVar(&f.registryCreds, "registry-creds", "", "no effect")
	must(flags.MarkHidden("force"))
	must(flags.MarkHidden("registry-creds"))
}

// warnings says which flags did less than they seem to.
func (f *installFlags) warnings() []report.Finding {
	if f.registryCreds == "" {
		return nil
	}
	return []report.Finding{report.Warningf(report.RuleUsage, report.Place{}, "--registry-creds has no effect: the manifests hold no Secret").
		Fix("make the image pull secret with fluxpack render secret oci")}
}

// requiredText is a string flag that refuses "", so that an unset shell
// variable does not quietly select the default.
type requiredText string

func (t *requiredText) String() string { return string(*t) }
func (*requiredText) Type() string     { return "string" }

func (t *requiredText) Set(value string) error {
	if value == "" {
		return errors.New("it cannot be empty")
	}
	*t = requiredText(value)
	return nil
}

func (a *app) renderInstallCommand() *cobra.Command {
	var f installFlags
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Print the manifests of Flux itself",
		Long: `Print Flux's controllers, CRDs and roles, as "flux install --export" does.

The release is downloaded, verified against its checksum file, and cached, so
that later runs need no network. With --offline, "latest" is the release that
it last stood for.

With --manifests nothing is downloaded. The files do not name their version:
their content shows the minor release, and only the release's checksum file,
beside the tarball, shows the patch release. Without that file --version is
required, and its last number is taken on trust.`,
		Example: `  fluxpack render install --version v2.8.8 > gotk-components.yaml
  fluxpack render install --version v2.8.8 --base-url https://mirror.example.com/flux2/releases
  fluxpack render install --version v2.8.8 --manifests manifests.tar.gz --registry registry.example.com/flux`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{extraFormats: formatTerraform},
		RunE: a.action(func(ctx context.Context, _ []string) error {
			r, err := pipeline.InstallManifests(ctx, a.request(&config.Config{}, nil, nil), f.bootstrap, f.targetPath)
			r.Findings = append(r.Findings, f.warnings()...)
			return a.emit(ctx, r, err)
		}),
	}
	f.register(cmd.Flags())
	return cmd
}
