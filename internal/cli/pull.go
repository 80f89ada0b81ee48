package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/pipeline"
)

func (a *app) pullCommand() *cobra.Command {
	var remote registryFlags
	var layerMediaType string
	cmd := &cobra.Command{
		Use:   "pull oci://HOST/REPO[:TAG|@DIGEST] DIR",
		Short: "Write the files of a published artifact to a directory",
		Long: `Write the files of a published artifact to DIR, which is created if it is missing.
A file that is already there with other content is an error, and then nothing is written.`,
		Example: `  fluxpack pull oci://registry.example.com/deploy/shop:latest shop`,
		Args:    cobra.ExactArgs(2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			ref, client, err := a.connect(args[0], remote)
			if err != nil {
				return err
			}
			a.progress.Stage("Pulling", 1, "artifact")
			rep := pipeline.Pull(ctx, client, ref, layerMediaType, args[1])
			a.finish(ctx, rep, func(p *printer) {
				if !rep.Failed() {
					p.artifacts(rep)
					p.linef("Files are in %s", args[1])
				}
			})
			return nil
		}),
	}
	remote.register(cmd.Flags())
	cmd.Flags().StringVar(&layerMediaType, "layer-media-type", "", "media `type` of the layer to unpack, where there are several")
	return cmd
}
