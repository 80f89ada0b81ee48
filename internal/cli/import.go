package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/importer"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

func (a *app) importCommand() *cobra.Command {
	var urlPrefix string
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Print a config made from Flux objects",
		Long: `Print the fluxpack.yaml that gives the same files as an ArtifactGenerator, a
Bundle or a GitRepository with include. Give it those objects, the sources they
name and the Kustomizations that read them. FILE may be a directory, or - for
standard input. What cannot be carried over is a warning, and a comment in the config.`,
		Example: "  fluxpack import clusters/staging --url oci://registry.example.com/staging > fluxpack.yaml",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.action(func(_ context.Context, args []string) error {
			result, err := untilStopped(a, func() (importer.Result, error) { return pipeline.Import(args, a.In, urlPrefix, a.limits) })
			if err != nil {
				return err
			}
			a.printFindings(result.Findings)
			return a.printYAML(result.Content, result)
		}),
	}
	cmd.Flags().StringVar(&urlPrefix, "url", config.DefaultURLPrefix, "`prefix` of the artifacts' addresses")
	return cmd
}
