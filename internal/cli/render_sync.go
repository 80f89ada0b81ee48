package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

// syncFlags are those that `render sync` and `render bootstrap` share.
type syncFlags struct{ pipeline.SyncOptions }

func (f *syncFlags) register(flags *pflag.FlagSet) {
	r := &f.Remote
	flags.StringVar(&r.URL, "url", "", "`address` of a Git repository, an OCI repository or a bucket")
	flags.StringVar(&r.Name, "name", config.DefaultNamespace, "`name` of the source and the Kustomization")
	flags.StringVar(&r.Ref.Branch, "branch", "", "Git `branch` to follow (default main)")
	flags.StringVar(&r.Ref.Tag, "tag", "", "Git or OCI `tag` to follow (default for OCI: latest)")
	flags.StringVar(&r.Ref.SemVer, "semver", "", "follow the highest tag in this `range`")
	flags.StringVar(&r.Ref.Commit, "commit", "", "Git commit `hash` to stay at")
	flags.StringVar(&r.Ref.Digest, "digest", "", "OCI `digest` to stay at")
	flags.StringVar(&r.Interval, "interval", "1m", "how often Flux looks at the source: a `duration`, or a number of minutes")
	flags.StringVar(&r.SecretRef, "secret-ref", "", "`name` of the Secret with which Flux reads the source")
	flags.StringVar(&r.Provider, "provider", "", "`cloud` whose identity Flux logs in with, such as aws, azure or gcp; or generic")
	flags.StringVar(&r.Endpoint, "endpoint", "", "`address` of a bucket's server")
	flags.StringVar(&r.Region, "region", "", "`region` of a bucket")
	flags.BoolVar(&r.Insecure, "insecure", false, "Flux reaches the registry or bucket over plain HTTP")
	flags.StringArrayVar(&f.PatchFiles, "patch", nil, "`file` of strategic merge patches, or of a list of {patch, target}; repeatable")
}

// configKeys says where a config sets what a flag sets for --url.
var configKeys = map[string]string{
	"name": "flux.name", "namespace": "flux.namespace", "tag": "tags", "semver": "flux.source.ref.semver",
	"digest": "flux.source.ref.digest", "interval": "flux.source.interval", "secret-ref": "flux.source.secretRef",
	"provider": "flux.source.provider", "insecure": "flux.source.insecure",
	"branch": "", "commit": "", "endpoint": "", "region": "",
}

func syncKey(flag string) (key string, refused bool) {
	key, refused = configKeys[flag]
	return key, refused
}

// needsURL is the error for a flag that was given without --url.
func needsURL(flag, key string) error {
	err := usagef("--%s needs --url", flag)
	if key == "" {
		return err.Fix("add --url, or leave it out: the config's artifacts are read from a registry")
	}
	return err.Fix("add --url, or set the artifact's %s in the config", key)
}

// syncRequest returns the request for the config's artifacts or, with --url, one that has no config.
// keyOf gives the config's key for each flag that only --url allows.
func (a *app) syncRequest(cmd *cobra.Command, names []string, keyOf func(flag string) (string, bool)) (pipeline.Request, error) {
	if cmd.Flags().Changed("url") {
		if len(names) > 0 {
			return pipeline.Request{}, usagef("--url and NAME both say what to sync").Fix("keep one; --name names the objects of a URL")
		}
		return a.request(&config.Config{}, nil, nil), nil
	}
	var errs []error
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if key, refused := keyOf(flag.Name); refused && flag.Changed {
			errs = append(errs, needsURL(flag.Name, key))
		}
	})
	if len(errs) > 0 {
		return pipeline.Request{}, errors.Join(errs...)
	}
	return a.configRequest(names)
}

func (a *app) renderSyncCommand() *cobra.Command {
	var f syncFlags
	var patchNames []string
	cmd := &cobra.Command{
		Use:   "sync [NAME... | --url URL]",
		Short: "Print a Flux source and its Kustomizations",
		Long: `Print an OCIRepository for each artifact of the config, or for those that match
a NAME glob, and a Kustomization for each of its paths.

With --url, print a source and one Kustomization for any Git repository (https,
http, ssh or USER@HOST:PATH), OCI repository (oci://) or bucket (s3://, gs://,
azblob://). No config is read.`,
		Example: `  fluxpack render sync '*-production'
  fluxpack render sync --url https://git.example.com/fleet.git --target-path clusters/production`,
		Annotations:       map[string]string{extraFormats: formatTerraform},
		ValidArgsFunction: a.completeNames,
	}
	cmd.RunE = a.action(func(ctx context.Context, names []string) error {
		if v := f.Remote.Version; v != "" && !config.IsFluxVersion(v) {
			return usagef("--version %q is not a Flux 2 version", v).Fix("write it as in v2.8.8")
		}
		req, err := a.syncRequest(cmd, names, syncKey)
		if err != nil {
			return err
		}
		r, err := pipeline.SyncManifests(ctx, req, f.SyncOptions, patchNames)
		return a.emit(ctx, r, err)
	})
	flags := cmd.Flags()
	f.register(flags)
	flags.StringVarP(&f.Remote.Namespace, "namespace", "n", config.DefaultNamespace, "`namespace` of the objects")
	flags.StringVarP(&f.Remote.Version, "version", "v", "", "Flux `release` that reads the objects (default: the config's, or the newest)")
	flags.StringVar(&f.TargetPath, "target-path", "", "`directory` of the cluster in the source; with --url, the one that Flux applies")
	flags.StringSliceVar(&patchNames, "patch-name", nil, "list patch-`NAME`.yaml, which you write, in kustomize_content; repeatable")
	return cmd
}
