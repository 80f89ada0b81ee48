package cli

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) cleanCommand() *cobra.Command {
	var (
		remote    registryFlags
		opts      pipeline.Cleaning
		olderThan string
	)
	cmd := &cobra.Command{
		Use:               "clean [NAME...] --keep N --older-than AGE | --tag GLOB",
		Short:             "Delete old versions from the registry, or remove tags",
		ValidArgsFunction: a.completeNames,
		Long: `Delete the versions that are beyond both --keep and --older-than, with their
signatures and history. Age counts from when a version was last live.
With --tag alone, remove the tags that match, as when a preview closes.

What a remaining tag holds or pins is never deleted, nor what fluxpack did not
publish. Nothing is deleted unless every repository of the config could be read.
After a failure, run it again.`,
		Example: `  fluxpack clean --keep 10 --older-than 30d --dry-run
  fluxpack clean --tag pr-123
  fluxpack clean shop --tag 'sha-*' --keep 10 --older-than 90d`,
	}
	flags := cmd.Flags()
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if slices.ContainsFunc(args, isAddress) {
			return report.Usagef("clean takes names and no address, since a pin can come from another repository").
				Fix("run it with a config that lists every artifact")
		}
		if err := readRetention(flags, olderThan, &opts); err != nil {
			return err
		}
		req, err := a.targetRequest(args, targetFlags{registry: remote})
		if err != nil {
			return err
		}
		opts.Provider = remote.provider
		rep := pipeline.Clean(ctx, req, opts)
		a.finish(ctx, rep, func(p *printer) { p.cleaned(rep) })
		return nil
	})
	flags.IntVar(&opts.Keep, "keep", 0, "keep this `number` of versions of each tag, the one that it holds included")
	flags.StringVar(&olderThan, "older-than", "", "keep the versions that were live within this `age`, such as 30d or 12h")
	flags.StringArrayVarP(&opts.Tags, "tag", "t", nil,
		"remove the tags that match this `glob`; with --keep or --older-than, only along with their versions; repeatable")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "list what would be deleted, and delete nothing")
	remote.register(flags)
	return cmd
}

// readRetention checks --keep and --older-than. An empty value, as from an unset variable, must not pass for zero.
func readRetention(flags *pflag.FlagSet, olderThan string, opts *pipeline.Cleaning) (err error) {
	opts.Versions = flags.Changed("keep") || flags.Changed("older-than")
	switch {
	case !opts.Versions && len(opts.Tags) == 0:
		return report.Usagef("clean needs to be told what to delete").Fix("add --keep 10 --older-than 30d, or --tag GLOB")
	case opts.Keep < 0:
		return report.Usagef("--keep cannot be %d", opts.Keep).Fix("give the number of versions to keep")
	case flags.Changed("older-than"):
		opts.OlderThan, err = parseAge(olderThan)
	}
	return err
}

// parseAge reads a duration of Go's, which may start with whole days.
func parseAge(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	days, rest, hasDays := strings.Cut(text, "d")
	switch {
	case !hasDays:
		days, rest = "0", text
	case rest == "":
		rest = "0"
	}
	n, errDays := strconv.ParseUint(days, 10, 16)
	age, errRest := time.ParseDuration(rest)
	if errDays != nil || errRest != nil || age < 0 || age > math.MaxInt64-time.Duration(n)*day {
		return 0, report.Usagef("--older-than cannot be %q", text).Fix("write an age with its unit, such as 30d, 12h or 1d12h")
	}
	return time.Duration(n)*day + age, nil
}

// cleaned lists versions and tags, and counts what went with them.
func (p *printer) cleaned(rep *report.Report) {
	deleted, removed := "deleted", "removed"
	if rep.DryRun {
		deleted, removed = "would delete", "would remove"
	}
	counts := map[report.RemovalKind]int{}
	for _, r := range rep.Removals {
		counts[r.Kind]++
		switch r.Kind {
		case report.RemovedTag:
			p.linef("%s  %s  oci://%s:%s", p.styled(yellow, removed), p.styled(bold, r.Artifact), r.Repository, plain(r.Tags[0]))
		case report.RemovedVersion:
			p.linef("%s  %s  oci://%s@%s%s",
				p.styled(yellow, deleted), p.styled(bold, r.Artifact), r.Repository, r.Digest, p.styled(faint, plain(versionNotes(r))))
		}
	}
	switch {
	case len(rep.Removals) > 0:
		p.linef("In all: %s, %s, %s and %s.", counted(counts[report.RemovedVersion], "version"), counted(counts[report.RemovedTag], "tag"),
			counted(counts[report.RemovedRecord], "history record"), counted(counts[report.RemovedSignature], "signature manifest"))
	case !rep.Failed():
		p.linef("There is nothing to delete.")
	default:
		return
	}
	if rep.DryRun {
		p.linef("This was a dry run: nothing was deleted.")
	}
}

func versionNotes(r report.Removal) string {
	notes := slices.Clone(r.Tags)
	if r.Revision != "" {
		notes = append(notes, r.Revision)
	}
	if r.LastLive != "" {
		notes = append(notes, "last live "+r.LastLive)
	}
	if len(notes) == 0 {
		return ""
	}
	return "  (" + strings.Join(notes, ", ") + ")"
}
