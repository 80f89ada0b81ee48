package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/catalog"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/chart"
)

func (a *app) inspectCommand() *cobra.Command {
	var remote registryFlags
	var images bool
	cmd := &cobra.Command{
		Use:   "inspect oci://HOST/REPO[:TAG|@DIGEST] | layout:DIR[:NAME]",
		Short: "Show where an artifact came from and what it holds",
		Long: `Show an artifact's origin, source pins, paths, pinned artifacts, files and signatures.
Signatures are listed, not verified: "fluxpack verify" does that.

--images prints the container images in the built objects, those of pinned
artifacts too. It fetches and renders the charts of HelmReleases, and names
those that it cannot.`,
		Example: `  fluxpack inspect oci://registry.example.com/deploy/shop:latest
  fluxpack inspect layout:transfer --images`,
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			at, err := artifact.ParseAddress(args[0])
			if err != nil {
				return err
			}
			src, err := a.openSource(at, remote)
			if err != nil {
				return err
			}
			a.progress.Stage("Reading", 1, "artifact")
			d, err := a.inspect(ctx, src, images)
			if err != nil {
				return err
			}
			a.progress.stop()
			a.printFindings(d.Findings)
			return a.result(d, func(p *printer) {
				if !images {
					p.description(d)
				}
				for _, image := range d.Images {
					p.linef("%s", plain(image))
				}
			})
		}),
	}
	remote.register(cmd.Flags())
	cmd.Flags().BoolVar(&images, "images", false, "list the container images, one to a line")
	return cmd
}

func (a *app) inspect(ctx context.Context, src artifact.Store, images bool) (*catalog.Description, error) {
	if !images {
		return untilStopped(a, func() (*catalog.Description, error) { return catalog.Inspect(ctx, src, nil) })
	}
	cfg, warnings := a.configForCharts()
	charts, err := a.chartsOf(cfg)
	if err != nil {
		return nil, err
	}
	d, err := catalog.Inspect(ctx, src, charts)
	if err == nil {
		d.Findings = append(d.Findings, warnings...)
	}
	return d, errors.Join(err, charts.Close())
}

// configForCharts returns the config, or an empty one, for a command that needs it only to reach charts.
func (a *app) configForCharts() (*config.Config, []report.Finding) {
	if !a.hasConfig() {
		return &config.Config{}, nil
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return &config.Config{}, []report.Finding{
			report.Warningf(report.RuleUnbuilt, report.Place{}, "charts are read without the config's mirrors and sources: %v", err),
		}
	}
	return cfg, nil
}

// chartsOf returns a provider for the caller to close.
func (a *app) chartsOf(cfg *config.Config) (*chart.Provider, error) {
	// The command's registry flags are for the artifact's host alone.
	client, err := a.clientFor(registryFlags{})
	if err != nil {
		return nil, err
	}
	req := a.request(cfg, nil, client)
	return chart.New(cfg.Sources, req.Remotes, req.Checks.Program), nil
}

func (p *printer) description(d *catalog.Description) {
	for _, field := range [][2]string{
		{"Repository", d.Repository}, {"Tag", d.Tag}, {"Digest", d.Digest}, {"Content", d.ContentDigest},
		{"Source", d.Source}, {"Revision", d.Revision}, {"Created", d.Created},
	} {
		if field[1] != "" {
			p.linef("%-12s%s", field[0]+":", plain(field[1]))
		}
	}
	listSection(p, "Sources", d.Sources, func(s catalog.SourcePin) string { return s.Name + "  " + s.Pin })
	listSection(p, "Annotations", slices.Sorted(maps.Keys(d.Annotations)), func(key string) string { return key + "  " + d.Annotations[key] })
	paths := make([]string, len(d.Paths))
	for i, path := range d.Paths {
		paths[i] = path.Path + "  (not built)"
		if path.Objects != nil {
			paths[i] = path.Path + "  (" + counted(*path.Objects, "object") + ")"
		}
	}
	same := func(text string) string { return text }
	listSection(p, "Paths", paths, same)
	listSection(p, "Pinned", d.Pinned, same)
	listSection(p, "Files", d.Files, func(f catalog.File) string { return f.Path + "  (" + counted(f.Size, "byte") + ")" })
	listSection(p, "Signatures (not verified)", d.Signatures, describeAttachment)
	listSection(p, "Attachments", d.Attachments, describeAttachment)
	if len(d.Signatures) == 0 {
		p.linef("\nIt is not signed.")
	}
}

func listSection[T any](p *printer, title string, items []T, line func(T) string) {
	if len(items) > 0 {
		p.linef("\n%s", p.styled(bold, title+":"))
	}
	for _, item := range items {
		p.linef("  %s", plain(line(item)))
	}
}

func describeAttachment(a sign.Attachment) string {
	text := a.Format + "  " + a.Digest
	if a.Signatures > 1 {
		text += "  (" + counted(a.Signatures, "signature") + ")"
	}
	for _, id := range a.Identities {
		text += "  " + id.Subject + " from " + id.Issuer
	}
	return text
}
