package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// registerSync adds the flags that `render sync` and `render bootstrap` share.
func registerSync(flags *pflag.FlagSet, f *pipeline.SyncOptions) {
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
	return key, refused && flag != "tag"
}

// checkPreviewFlags refuses what would make a preview take the place of production, as when a CI variable is unset.
func checkPreviewFlags(flags *pflag.FlagSet, f pipeline.SyncOptions) error {
	isPreview := flags.Changed("name-suffix") || flags.Changed("target-namespace")
	switch {
	case isPreview && flags.Changed("url"):
		return report.Usagef("--name-suffix and --target-namespace are for the artifacts of a config").Fix("with --url, use --name and --patch")
	case flags.Changed("tag") && f.Remote.Ref.Tag == "" && !flags.Changed("url"):
		return report.Usagef("--tag is empty").Fix("give a tag, or leave the flag out")
	case isPreview:
		return f.Preview.Validate()
	}
	return nil
}

// needsURL is the error for a flag that was given without --url.
func needsURL(flag, key string) error {
	err := report.Usagef("--%s needs --url", flag)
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
			return pipeline.Request{}, report.Usagef("--url and NAME both say what to sync").Fix("keep one; --name names the objects of a URL")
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
	var f pipeline.SyncOptions
	var patchNames []string
	cmd := &cobra.Command{
		Use:   "sync [NAME... | --url URL]",
		Short: "Print a Flux source and its Kustomizations",
		Long: `Print an OCIRepository for each artifact of the config, or for those that match
a NAME glob, and a Kustomization for each of its paths. With --tag, the sources
follow that tag.

With --name-suffix and --target-namespace, print a preview: a copy under other
names that applies everything to one namespace, and leaves objects that have no
namespace to production. Create that namespace yourself, unless the artifact has
a Namespace. The preview's objects have the label io.fluxpack.preview=NAMESPACE.

With --url, print a source and one Kustomization for any Git repository (https,
http, ssh or USER@HOST:PATH), OCI repository (oci://) or bucket (s3://, gs://,
azblob://). No config is read.`,
		Example: `  fluxpack render sync '*-production'
  fluxpack render sync shop --tag pr-7 --name-suffix pr-7 --target-namespace shop-pr-7
  fluxpack render sync --url https://git.example.com/fleet.git --target-path clusters/production`,
		Annotations:       map[string]string{extraFormats: formatTerraform},
		ValidArgsFunction: a.completeNames,
	}
	cmd.RunE = a.action(func(ctx context.Context, names []string) error {
		if v := f.Remote.Version; v != "" && !config.IsFluxVersion(v) {
			return report.Usagef("--version %q is not a Flux 2 version", v).Fix("write it as in v2.8.8")
		}
		if err := checkPreviewFlags(cmd.Flags(), f); err != nil {
			return err
		}
		req, err := a.syncRequest(cmd, names, syncKey)
		if err != nil {
			return err
		}
		r, err := pipeline.SyncManifests(ctx, req, f, patchNames)
		return a.emit(ctx, r, err)
	})
	flags := cmd.Flags()
	registerSync(flags, &f)
	flags.StringVarP(&f.Remote.Namespace, "namespace", "n", config.DefaultNamespace, "`namespace` of the objects")
	flags.StringVarP(&f.Remote.Version, "version", "v", "", "Flux `release` that reads the objects (default: the config's, or the newest)")
	flags.StringVar(&f.TargetPath, "target-path", "", "`directory` of the cluster in the source; with --url, the one that Flux applies")
	flags.StringVar(&f.Preview.Suffix, "name-suffix", "", "for a preview: `text` that ends each name, after a dash")
	flags.StringVar(&f.Preview.Namespace, "target-namespace", "", "for a preview: the `namespace` that gets all its objects")
	flags.StringSliceVar(&patchNames, "patch-name", nil, "list patch-`NAME`.yaml, which you write, in kustomize_content; repeatable")
	return cmd
}

func (a *app) renderBootstrapCommand() *cobra.Command {
	var install installFlags
	var opts pipeline.BootstrapOptions
	stages := []string{pipeline.StageInstall, pipeline.StageSync}
	cmd := &cobra.Command{
		Use:   "bootstrap [NAME | --url URL]",
		Short: "Print Flux and the sync that it starts from",
		Long: `Print everything that a new cluster needs, with patches applied: Flux, and then
a source and a Kustomization. A cluster takes the last two only once it has
established Flux's CRDs, so apply the stream in two stages.

Without --url, print the Flux directory of the config's artifact that has a
bootstrap include, as Flux will reconcile it.

With -o cloud-init, print user data of under 16,000 bytes for a machine that
runs Kubernetes. It starts source-controller and kustomize-controller, which
install the rest of Flux from the source, so the source must hold Flux's
manifests. It holds no Secret. -o terraform has the same text as user_data.`,
		Example: `  fluxpack render bootstrap cluster --stage install | kubectl apply --server-side -f -
  kubectl wait --for condition=established crd -l app.kubernetes.io/part-of=flux
  fluxpack render bootstrap cluster --stage sync | kubectl apply --server-side -f -

  fluxpack render bootstrap --url https://git.example.com/fleet.git --target-path clusters/production --dir .

  fluxpack render bootstrap cluster -o cloud-init > user-data.yaml`,
		Args:              cobra.MaximumNArgs(1),
		Annotations:       map[string]string{extraFormats: formatTerraform + " " + formatCloudInit},
		ValidArgsFunction: a.completeNames,
	}
	cmd.RunE = a.action(func(ctx context.Context, names []string) error {
		if opts.Stage != "" && !slices.Contains(stages, opts.Stage) {
			return report.Usagef("--stage cannot be %q", opts.Stage).Fix("use %s", strings.Join(stages, " or "))
		}
		switch {
		case a.format == formatCloudInit && opts.Stage != "":
			return report.Usagef("--stage does not apply to user data, which runs both stages").Fix("leave it out")
		case a.format == formatCloudInit:
			opts.UserData = pipeline.UserDataRequired
		case a.format == formatTerraform && opts.Stage == "":
			opts.UserData = pipeline.UserDataIfPossible
		}
		req, err := a.syncRequest(cmd, names, bootstrapKey)
		if err != nil {
			return err
		}
		opts.Install, opts.TargetPath = install.bootstrap, install.targetPath
		opts.Remote.Namespace = cmp.Or(opts.Install.Namespace, config.DefaultNamespace)
		if !cmd.Flags().Changed("name") {
			// The bootstrap include, which may take over later, uses this name too.
			opts.Remote.Name = opts.Remote.Namespace
		}
		r, err := pipeline.BootstrapManifests(ctx, req, opts)
		r.Findings = append(r.Findings, install.warnings()...)
		if opts.Dir != "" && a.format == formatText {
			r.Content = ""
		}
		return a.emit(ctx, r, err)
	})
	flags := cmd.Flags()
	install.register(flags)
	registerSync(flags, &opts.SyncOptions)
	flags.StringVar(&opts.Dir, "dir", "", "write the three files to `DIR`/TARGET-PATH/NAMESPACE, and print nothing")
	flags.StringVar(&opts.Stage, "stage", "", "print one `stage`: install (Flux) or sync (what needs its CRDs)")
	flags.BoolVar(&opts.AllowDelete, "allow-delete", false, "with --dir, drop the controllers and CRDs that only the directory has")
	cmd.MarkFlagsMutuallyExclusive("dir", "stage")
	must(cmd.MarkFlagDirname("dir"))
	must(cmd.RegisterFlagCompletionFunc("stage", cobra.FixedCompletions(stages, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// bootstrapKey refuses every flag that would make the output differ from the artifact, since Flux would undo the difference.
func bootstrapKey(flag string) (key string, refused bool) {
	switch flag {
	case "stage", "dir", "allow-delete", "help":
		return "", false
	case "patch":
		return "bootstrap.patches", true
	case "target-path":
		return "toPath of the bootstrap", true
	}
	if key, known := configKeys[flag]; known {
		return key, true
	}
	words := strings.Split(flag, "-")
	key = "bootstrap." + words[0]
	for _, word := range words[1:] {
		key += strings.ToUpper(word[:1]) + word[1:]
	}
	return key, true
}
