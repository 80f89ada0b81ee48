package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// trackingFlags choose the tags of history, rollback and resume.
type trackingFlags struct {
	remote registryFlags
	tag    string
	set    *pflag.FlagSet
}

func (f *trackingFlags) register(flags *pflag.FlagSet, tagUsage string) {
	flags.StringVarP(&f.tag, "tag", "t", "", tagUsage)
	f.remote.register(flags)
	f.set = flags
}

// resumeCommand returns the command line that lifts the holds of a rollback with these flags and arguments.
func (f *trackingFlags) resumeCommand(args []string) string {
	words := append([]string{"fluxpack", "resume"}, args...)
	if f.tag != "" {
		words = append(words, "--tag", f.tag)
	}
	for i, word := range words {
		if strings.ContainsAny(word, "*?[{") {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}

// trackingRequest returns the request for args, which are names or one address.
func (a *app) trackingRequest(args []string, f trackingFlags) (req pipeline.Request, which pipeline.Tracking, err error) {
	which.Tag = f.tag
	switch hasAddress := slices.ContainsFunc(args, isAddress); {
	case f.set.Changed("tag") && f.tag == "":
		// An unset variable must not lead to the tag that production watches.
		return req, which, report.Usagef("--tag cannot be empty").Fix("name a tag, or leave the flag out")
	case !hasAddress:
		req, err = a.targetRequest(args, targetFlags{registry: f.remote})
		return req, which, err
	case len(args) > 1:
		return req, which, report.Usagef("an address stands alone, but there are %d arguments", len(args)).Fix("run the command once for each")
	}
	ref, client, err := a.connect(args[0], f.remote)
	if err == nil && ref.Tag != "" && f.tag != "" && ref.Tag != f.tag {
		err = report.Usagef("the address names the tag %s, and --tag names %s", ref.Tag, f.tag).Fix("leave out one of the two")
	}
	which.Ref = &ref
	return a.request(&config.Config{}, nil, client), which, err
}

func (a *app) historyCommand() *cobra.Command {
	var tracking trackingFlags
	cmd := &cobra.Command{
		Use:   "history [NAME... | oci://HOST/REPO[:TAG]]",
		Short: "List the moves of watched and promoted tags, newest first",
		Long: `List each push, promotion, rollback and resume that the registry has a record of.

Moves are recorded under "version: 2", or with "history: true" in the config.`,
		Example: `  fluxpack history shop --tag production
  fluxpack history oci://registry.example.com/deploy/shop -o json`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			req, which, err := a.trackingRequest(args, tracking)
			if err != nil {
				return err
			}
			rep := pipeline.History(ctx, req, which)
			a.finish(ctx, rep, func(p *printer) { p.history(rep.History) })
			return nil
		}),
	}
	tracking.register(cmd.Flags(), "list the moves of this `tag` alone")
	return cmd
}

func (p *printer) history(moves []report.Move) {
	if len(moves) == 0 {
		return
	}
	rows := [][]string{{"TIME", "ARTIFACT", "TAG", "ACTION", "ACTOR", "REVISION", "DIGEST"}}
	seen := map[[2]string]bool{}
	for _, m := range moves {
		action, tag := m.Action, [2]string{m.Artifact, m.Tag}
		if !seen[tag] && action == "rollback" {
			action += " (holds)"
		}
		seen[tag] = true
		rows = append(rows, []string{m.Time, m.Artifact, m.Tag, action, cmp.Or(m.Actor, "-"), cmp.Or(m.Revision, "-"), m.Digest})
	}
	p.table(rows)
}

func (a *app) resumeCommand() *cobra.Command {
	var tracking trackingFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "resume [NAME... | oci://HOST/REPO:TAG]",
		Short: "Lift the hold that a rollback put on tags",
		Long:  `Let push and promote move the tags again. It moves none itself.`,
		Example: `  fluxpack resume
  fluxpack resume shop --tag production`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			req, which, err := a.trackingRequest(args, tracking)
			if err != nil {
				return err
			}
			rep := pipeline.Resume(ctx, req, which, dryRun)
			a.finish(ctx, rep, func(p *printer) {
				resumed := *rep
				resumed.Artifacts = slices.DeleteFunc(slices.Clone(rep.Artifacts), func(a *report.Artifact) bool { return a.Status != report.Resumed })
				p.published(&resumed)
			})
			return nil
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "report what would happen, and write nothing")
	tracking.register(cmd.Flags(), "`tag` to release (default: each artifact's first)")
	return cmd
}
