package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

func (a *app) renderBootstrapCommand() *cobra.Command {
	var install installFlags
	var sync syncFlags
	var opts pipeline.BootstrapOptions
	stages := []string{pipeline.StageInstall, pipeline.StageSync}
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
		if opts.Stage != "" && !slices.Contains(stages, opts.Stage) {
			return usagef("--stage cannot be %q", opts.Stage).Fix("use %s", strings.Join(stages, " or "))
		}
		req, err := a.syncRequest(cmd, names, bootstrapKey)
		if err != nil {
			return err
		}
		opts.Install, opts.SyncOptions = install.bootstrap, sync.SyncOptions
		opts.TargetPath, opts.Remote.Namespace = install.targetPath, cmp.Or(opts.Install.Namespace, config.DefaultNamespace)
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
	sync.register(flags)
	flags.StringVar(&opts.Dir, "dir", "", "write the three files to `DIR`/TARGET-PATH/NAMESPACE, and print nothing")
	flags.StringVar(&opts.Stage, "stage", "", "print one `stage`: install (Flux) or sync (what needs its CRDs)")
	cmd.MarkFlagsMutuallyExclusive("dir", "stage")
	must(cmd.MarkFlagDirname("dir"))
	must(cmd.RegisterFlagCompletionFunc("stage", cobra.FixedCompletions(stages, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// bootstrapKey refuses every flag that would make the output differ from the artifact, since Flux would undo the difference.
func bootstrapKey(flag string) (key string, refused bool) {
	switch flag {
	case "stage", "dir", "help":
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
