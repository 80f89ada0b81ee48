package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

func (a *app) promoteCommand() *cobra.Command {
	var (
		publish publishFlags
		remote  registryFlags
		from    string
	)
	cmd := &cobra.Command{
		Use:   "promote [NAME... --from TAG|REPORT.json | oci://HOST/REPO:TAG] --tag TAG",
		Short: "Move tags to artifacts that are published already",
		Long: `Move tags to what another tag holds, or to the digests in the saved report of a
push. Nothing is built, and everything is resolved before the first tag moves.

From an older tag or report, with --allow-older, it is the rollback.`,
		Example: `  fluxpack promote --from staging --tag production
  fluxpack promote shop --from monday.json --tag production --allow-older
  fluxpack promote oci://registry.example.com/deploy/shop:v1.4.0 --tag production`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if err := a.job.Files.Spare(ci.RegularFiles(from), "--from reads"); err != nil {
				return err
			}
			if len(publish.Tags) == 0 {
				return usagef("promote needs --tag").Fix("name the tag to move")
			}
			req, origin, err := a.promoteRequest(args, from, remote)
			if err != nil {
				return err
			}
			opts, err := a.publishing(ctx, publish)
			if err != nil {
				return err
			}
			rep := pipeline.Promote(ctx, req, origin, opts)
			if origin.Ref != nil {
				rep.SetFluxFields()
			}
			a.finish(ctx, rep, func(p *printer) { p.published(rep) })
			return nil
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "`tag` to promote, or a report saved with -o json whose name ends in .json")
	publish.register(cmd.Flags(), "`tag` to move; repeatable")
	remote.register(cmd.Flags())
	return cmd
}

func (a *app) promoteRequest(args []string, from string, remote registryFlags) (req pipeline.Request, origin pipeline.Origin, err error) {
	switch hasAddress := slices.ContainsFunc(args, isAddress); {
	case hasAddress && (len(args) > 1 || from != ""):
		return req, origin, usagef("an address stands alone, and says itself what to promote").Fix("write oci://HOST/REPO:TAG --tag TAG")
	case hasAddress:
		ref, client, err := a.connect(args[0], remote)
		return a.request(&config.Config{}, nil, client), pipeline.Origin{Ref: &ref}, err
	case from == "":
		return req, origin, usagef("promote needs --from, or an address").Fix("name a tag or a saved report")
	case !strings.HasSuffix(from, ".json"):
		req, err = a.targetRequest(args, targetFlags{registry: remote})
		return req, pipeline.Origin{Tag: from}, err
	}
	if origin.Report, err = ci.ReadReport(from); err != nil {
		return req, origin, err
	}
	// A report says where everything is, so a config only adds settings.
	cfg := &config.Config{}
	if a.hasConfig() {
		if cfg, err = a.loadConfig(); err != nil {
			return req, origin, err
		}
	}
	client, err := a.client(cfg.Registries, remote, ci.ReportHosts(origin.Report)...)
	return a.request(cfg, args, client), origin, err
}
