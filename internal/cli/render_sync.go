package cli

import (
	"context"
	"errors"
	"path"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// syncFlags are those that `render sync` and `render bootstrap` share.
type syncFlags struct {
	remote     render.Remote
	patchFiles []string
}

func (f *syncFlags) register(flags *pflag.FlagSet) {
	r := &f.remote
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
	flags.StringArrayVar(&f.patchFiles, "patch", nil, "`file` of strategic merge patches, or of a list of {patch, target}; repeatable")
}

// configKeys says where a config sets what a flag sets for --url.
var configKeys = map[string]string{
	"name": "flux.name", "namespace": "flux.namespace", "tag": "tags", "semver": "flux.source.ref.semver",
	"digest": "flux.source.ref.digest", "interval": "flux.source.interval", "secret-ref": "flux.source.secretRef",
	"provider": "flux.source.provider", "insecure": "flux.source.insecure",
	"branch": "", "commit": "", "endpoint": "", "region": "",
}

// needsURL is the error for a flag that was given without --url.
func needsURL(flag, key string) error {
	err := usagef("--%s needs --url", flag)
	if key == "" {
		return err.Fix("add --url, or leave it out: the config's artifacts are read from a registry")
	}
	return err.Fix("add --url, or set the artifact's %s in the config", key)
}

// usesURL reports whether flags describe the source, and not the config.
func usesURL(cmd *cobra.Command, names []string) (bool, error) {
	given := cmd.Flags().Changed("url")
	if given && len(names) > 0 {
		return false, usagef("--url and NAME both say what to sync").Fix("keep one; --name names the objects of a URL")
	}
	return given, nil
}

func (f *syncFlags) patches(limits limit.Limits) ([]render.Patch, error) {
	var all []render.Patch
	var errs []error
	for _, name := range f.patchFiles {
		data, err := limits.ReadFile(name)
		if err != nil {
			errs = append(errs, usagef("cannot read --patch: %w", err))
			continue
		}
		patches, err := render.ParsePatches(name, data, limits)
		all, errs = append(all, patches...), append(errs, err)
	}
	return all, errors.Join(errs...)
}

func (a *app) renderSyncCommand() *cobra.Command {
	var f syncFlags
	var targetPath string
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
	cmd.RunE = a.action(func(ctx context.Context, names []string) (err error) {
		if v := f.remote.Version; v != "" && !config.IsFluxVersion(v) {
			return usagef("--version %q is not a Flux 2 version", v).Fix("write it as in v2.8.8")
		}
		if f.remote.Path, err = render.CleanPath(targetPath); err != nil {
			return err
		}
		patches, err := f.patches(a.limits)
		if err != nil {
			return err
		}
		content, findings, err := a.syncContent(ctx, cmd, names, f.remote)
		if err != nil {
			return err
		}
		r := rendered{Warnings: findings}
		if report.HasErrors(findings) {
			return a.emit(ctx, r)
		}
		dir := path.Join(f.remote.Path, render.NamespaceOf(content))
		if len(patches) > 0 {
			objects, err := render.Patched(content, patches, f.remote.Version, a.limits)
			if err != nil {
				return err
			}
			if content, err = objects.YAML(); err != nil {
				return err
			}
		}
		r.Path, r.Content = path.Join(dir, render.SyncFile), string(content)
		if err := r.addKustomization(dir, patchNames); err != nil {
			return err
		}
		return a.emit(ctx, r)
	})
	flags := cmd.Flags()
	f.register(flags)
	flags.StringVarP(&f.remote.Namespace, "namespace", "n", config.DefaultNamespace, "`namespace` of the objects")
	flags.StringVarP(&f.remote.Version, "version", "v", "", "Flux `release` that reads the objects (default: the config's, or the newest)")
	flags.StringVar(&targetPath, "target-path", "", "`directory` of the cluster in the source; with --url, the one that Flux applies")
	flags.StringSliceVar(&patchNames, "patch-name", nil, "list patch-`NAME`.yaml, which you write, in kustomize_content; repeatable")
	return cmd
}

// syncContent renders the objects of --url or of the config. The findings may hold errors.
func (a *app) syncContent(ctx context.Context, cmd *cobra.Command, names []string, remote render.Remote) ([]byte, []report.Finding, error) {
	fromURL, err := usesURL(cmd, names)
	if err != nil {
		return nil, nil, err
	}
	if fromURL {
		sync, warnings, err := remote.Sync()
		if err != nil {
			return nil, nil, err
		}
		content, err := sync.YAML()
		return content, warnings, err
	}
	var errs []error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if key, ok := configKeys[flag.Name]; ok {
			errs = append(errs, needsURL(flag.Name, key))
		}
	})
	if err := errors.Join(errs...); err != nil {
		return nil, nil, err
	}
	req, err := a.configRequest(names)
	if err != nil {
		return nil, nil, err
	}
	content, rep := pipeline.RenderSync(ctx, req, remote.Version)
	return content, rep.Findings, nil
}

// addKustomization leaves out the patches of --patch, which the content has had already.
func (r *rendered) addKustomization(dir string, patchNames []string) error {
	var entries []*yaml.Node
	r.PatchPaths = map[string]string{}
	for _, name := range patchNames {
		file := "patch-" + name + ".yaml"
		if name == "" || path.Base(file) != file || r.PatchPaths[name] != "" {
			return usagef("--patch-name %q is empty, repeated or has a slash", name).Fix("give each patch a name of its own")
		}
		r.PatchPaths[name], entries = path.Join(dir, file), append(entries, render.PatchFile(file))
	}
	content, err := render.BootstrapKustomization(entries)
	r.KustomizePath, r.KustomizeContent = path.Join(dir, render.KustomizationFile), string(content)
	return err
}
