package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) objectsCommand() *cobra.Command {
	var target targetFlags
	var what pipeline.Listing
	cmd := &cobra.Command{
		Use:   "objects [NAME... | --path DIR]",
		Short: "Print the objects that clusters would hold",
		Long: `Check the artifacts, and print each object as Flux would apply it, in one YAML
stream. A comment names its Kustomization, file and line. Secret values are
masked. After an error, the objects of the paths that did build are printed.`,
		Example: `  fluxpack objects | conftest test -
  fluxpack objects cluster --owner 'flux-system/infra-*'
  fluxpack objects --path deploy --images`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			req, err := a.localRequest(args, target)
			if err != nil {
				return err
			}
			rep := pipeline.Objects(ctx, req, what)
			a.finish(ctx, rep, func(p *printer) {
				for _, image := range rep.Images {
					p.linef("%s", plain(image))
				}
				if !what.Images {
					_, _ = p.w.WriteString(p.env.LogSafe(a.objectStream(rep.Objects), ci.DefuseYAML)) // flush returns the error
				}
			})
			return nil
		}),
	}
	target.register(cmd.Flags())
	cmd.Flags().StringArrayVar(&what.Owners, "owner", nil,
		"keep the objects of the Kustomizations that match this `glob`: NAME, NAMESPACE/NAME or Kustomization/NAMESPACE/NAME; repeatable")
	cmd.Flags().BoolVar(&what.Images, "images", false, "print the objects' container images instead, one a line")
	return cmd
}

// objectStream returns one YAML document for each object, led by a comment that says where it comes from.
func (a *app) objectStream(objects []report.Object) string {
	var stream strings.Builder
	for _, o := range objects {
		origin := fmt.Sprintf("%s (artifact %s, path %s): %s", o.Owner, o.Artifact, o.Path, a.job.LocalPlace(o.Place))
		fmt.Fprintf(&stream, "---\n# %s\n%s", plain(origin), o.YAML)
	}
	return stream.String()
}
