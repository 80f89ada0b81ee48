package cli

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

// The values of --stage.
const (
	stageInstall = "install"
	stageSync    = "sync"
)

type bootstrapFlags struct {
	install    installFlags
	sync       syncFlags
	dir, stage string
}

func (a *app) renderBootstrapCommand() *cobra.Command {
	var f bootstrapFlags
	cmd := &cobra.Command{
		Use:   "bootstrap [NAME | --url URL]",
		Short: "Print Flux and the sync that it starts from",
		Long: `Print everything that a new cluster needs, with patches applied: Flux, and then
a source and a Kustomization. A cluster takes the last two only once it has
established Flux's CRDs, so apply the stream in two stages.

Without --url, print the Flux directory of the config's artifact that has a
bootstrap include, as Flux will reconcile it.`,
		Example: `  fluxpack render bootstrap cluster --stage install | kubectl apply --server-side -f -
  kubectl wait --for condition=established crd -l app.kubernetes.io/part-of=flux
  fluxpack render bootstrap cluster --stage sync | kubectl apply --server-side -f -

  fluxpack render bootstrap --url https://git.example.com/fleet.git --target-path clusters/production --dir .`,
		Args:              cobra.MaximumNArgs(1),
		Annotations:       map[string]string{extraFormats: formatTerraform},
		ValidArgsFunction: a.completeNames,
	}
	cmd.RunE = a.action(func(ctx context.Context, names []string) error {
		fromURL, err := usesURL(cmd, names)
		switch {
		case err != nil:
			return err
		case !slices.Contains([]string{"", stageInstall, stageSync}, f.stage):
			return usagef("--stage cannot be %q", f.stage).Fix("use %s or %s", stageInstall, stageSync)
		case fromURL:
			if !cmd.Flags().Changed("name") {
				// As in the bootstrap include, which may take over later.
				f.sync.remote.Name = cmp.Or(f.install.bootstrap.Namespace, config.DefaultNamespace)
			}
			return a.bootstrapURL(ctx, &f)
		}
		if err := refuseBootstrapFlags(cmd); err != nil {
			return err
		}
		return a.bootstrapArtifact(ctx, names, f.stage, f.dir)
	})
	flags := cmd.Flags()
	f.install.register(flags)
	f.sync.register(flags)
	flags.StringVar(&f.dir, "dir", "", "write the three files to `DIR`/TARGET-PATH/NAMESPACE, and print nothing")
	flags.StringVar(&f.stage, "stage", "", "print one `stage`: install (Flux) or sync (what needs its CRDs)")
	cmd.MarkFlagsMutuallyExclusive("dir", "stage")
	must(cmd.MarkFlagDirname("dir"))
	must(cmd.RegisterFlagCompletionFunc("stage", cobra.FixedCompletions([]string{stageInstall, stageSync}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// refuseBootstrapFlags keeps the output equal to the artifact: Flux would undo any difference.
func refuseBootstrapFlags(cmd *cobra.Command) error {
	var errs []error
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		key, known := configKeys[flag.Name]
		switch {
		case !flag.Changed || flag.Name == "stage" || flag.Name == "dir":
			return
		case flag.Name == "patch":
			key = "bootstrap.patches"
		case flag.Name == "target-path":
			key = "toPath of the bootstrap"
		case !known:
			words := strings.Split(flag.Name, "-")
			key = "bootstrap." + words[0]
			for _, word := range words[1:] {
				key += strings.ToUpper(word[:1]) + word[1:]
			}
		}
		errs = append(errs, needsURL(flag.Name, key))
	})
	return errors.Join(errs...)
}

func (a *app) bootstrapArtifact(ctx context.Context, names []string, stage, outDir string) error {
	req, err := a.configRequest(names)
	if err != nil {
		return err
	}
	files, dir, rep := pipeline.RenderBootstrap(ctx, req)
	if rep.Failed() {
		return a.emit(ctx, rendered{Warnings: rep.Findings})
	}
	objects, warnings, err := render.Built(files, dir, a.limits)
	if err != nil {
		return err
	}
	content, err := staged(objects, stage)
	if err != nil {
		return err
	}
	r := rendered{Path: dir, Content: string(content), Warnings: append(rep.Findings, warnings...)}
	// The kustomization may list patch files beside it, so they go along.
	var own []tree.File
	for f := range files.Below(dir) {
		if path.Dir(f.Path) != dir {
			continue
		}
		if own = append(own, f); kustomize.IsKustomization(f.Path) {
			r.KustomizePath, r.KustomizeContent = f.Path, string(f.Data)
		}
	}
	if outDir != "" {
		if err := replaceFiles(filepath.Join(outDir, filepath.FromSlash(dir)), own); err != nil {
			return dirFailure(err)
		}
		if a.format == formatText {
			r.Content = ""
		}
	}
	return a.emit(ctx, r)
}

func (a *app) bootstrapURL(ctx context.Context, f *bootstrapFlags) (err error) {
	options, remote := f.install.bootstrap, f.sync.remote
	remote.Namespace = cmp.Or(options.Namespace, config.DefaultNamespace)
	if remote.Path, err = render.CleanPath(f.install.targetPath); err != nil {
		return err
	}
	// Mistakes in the flags come before the download.
	patches, patchErr := f.sync.patches(a.limits)
	if _, _, err := remote.Sync(); err != nil || patchErr != nil {
		return errors.Join(err, patchErr)
	}
	b := render.Bootstrap{Dir: path.Join(remote.Path, remote.Namespace)}
	if b.Components, remote.Version, err = a.renderComponents(ctx, options); err != nil {
		return err
	}
	sync, warnings, err := remote.Sync()
	if err != nil {
		return err
	}
	if b.Sync, err = sync.YAML(); err != nil {
		return err
	}
	objects, err := render.Patched(slices.Concat(b.Components, []byte("\n"), b.Sync), patches, remote.Version, a.limits)
	if err != nil {
		return err
	}
	content, err := staged(objects, f.stage)
	if err != nil {
		return err
	}
	r := rendered{Path: b.Dir, Content: string(content), Warnings: slices.Concat(warnings, f.install.warnings(), a.cache().Warnings())}
	for _, p := range patches {
		b.Patches = append(b.Patches, p.Node)
	}
	kustomization, err := render.BootstrapKustomization(b.Patches)
	if err != nil {
		return err
	}
	r.KustomizePath, r.KustomizeContent = path.Join(b.Dir, render.KustomizationFile), string(kustomization)
	if f.dir != "" {
		replaced, err := writeBootstrap(f.dir, b)
		if err != nil {
			return err
		}
		if r.Warnings = append(r.Warnings, replaced...); a.format == formatText {
			r.Content = ""
		}
	}
	return a.emit(ctx, r)
}

func staged(objects render.Objects, stage string) ([]byte, error) {
	install, sync, err := objects.Stages()
	switch {
	case err != nil:
		return nil, err
	case stage == stageInstall:
		return install.YAML()
	case stage == stageSync:
		return sync.YAML()
	}
	return slices.Concat(install, sync).YAML()
}
