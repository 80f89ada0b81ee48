package cli

import (
	"cmp"
	"context"
	"regexp"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/artifact/catalog"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) listCommand() *cobra.Command {
	var remote registryFlags
	var versions, pattern string
	var filter catalog.Filter
	cmd := &cobra.Command{
		Use:   "list oci://HOST/REPO",
		Short: "List the tags of a repository, with revision, time and digest",
		Long: `List the tags of a repository: names first, newest first, then versions, highest first.
Content tags and the tags that hold history or signatures are left out, unless --all is given.`,
		Example: `  fluxpack list oci://registry.example.com/deploy/shop --filter-semver 1.x`,
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			ref, client, err := a.connect(args[0], remote)
			if err != nil {
				return err
			}
			if ref.Tag != "" || ref.Digest != "" {
				return report.Usagef("%s names one artifact, not a repository", ref.URL()).Fix("list %s, or use fluxpack inspect", ref.Repository.URL())
			}
			if versions != "" {
				if filter.SemVer, err = semver.NewConstraint(versions); err != nil {
					return report.Usagef("--filter-semver: %q is not a version range", versions).Fix(`write a range such as 1.x or ">=1.2.0 <2.0.0"`)
				}
			}
			if filter.Regex, err = regexp.Compile(pattern); err != nil {
				return report.Usagef("--filter-regex: %w", err).Fix("write a regular expression such as ^pr-")
			}
			a.progress.Stage("Listing", 1, "repository")
			listing, err := catalog.List(ctx, client, ref.Repository, filter)
			if err != nil {
				return err
			}
			return a.result(listing, func(p *printer) { p.tagTable(listing.Tags) })
		}),
	}
	flags := cmd.Flags()
	remote.register(flags)
	flags.StringVar(&versions, "filter-semver", "", "keep the versions in this `range` (alias --semver)")
	flags.StringVar(&pattern, "filter-regex", "", "keep the tags that match this `expression` (alias --regex)")
	flags.BoolVar(&filter.All, "all", false, "include content tags and the tags that hold history or signatures")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "semver" || name == "regex" {
			name = "filter-" + name
		}
		return pflag.NormalizedName(name)
	})
	return cmd
}

func (p *printer) tagTable(tags []catalog.Tag) {
	rows := [][]string{{"TAG", "REVISION", "CREATED", "DIGEST"}}
	for _, t := range tags {
		rows = append(rows, []string{t.Tag, cmp.Or(t.Revision, "-"), cmp.Or(t.Created, "-"), t.Digest})
	}
	p.table(rows)
}
