package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) diffCommand() *cobra.Command {
	var f diffFlags
	var comment bool
	cmd := &cobra.Command{
		Use:   "diff [NAME... | REF REF | oci://HOST/REPO:TAG --path DIR]",
		Short: "Show what a push would change in the cluster",
		Long: `Compare artifacts with what is published, or one published artifact with another:
by object and field where paths build, and by file for the rest. Secret values
are masked. It needs only read access. A REF is oci://HOST/REPO[:TAG|@DIGEST] or
layout:DIR[:NAME]. With --base it compares with a commit, and needs no registry.

-o markdown prints a pull request comment, and --comment posts it: on GitHub with
$GITHUB_TOKEN, on GitLab with $FLUXPACK_GITLAB_TOKEN or $GITLAB_TOKEN.

Exit codes: 0 no difference; 1 a difference; 2 the command, config or content is
wrong; 3 a remote could not be reached, or denied or failed a request.`,
		Example: `  fluxpack diff
  fluxpack diff shop --tag production -o markdown
  fluxpack diff --base origin/main --only-new
  fluxpack diff --from staging --tag production
  fluxpack diff oci://registry.example.com/deploy/shop:v1 oci://registry.example.com/deploy/shop:v2
  fluxpack diff oci://registry.example.com/deploy/shop:latest --path deploy`,
		Annotations:       map[string]string{extraFormats: diffMarkdown},
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			args = withoutFluxNoun(args)
			var rep *report.Report
			var err error
			switch {
			case f.against.set.Changed("from"):
				rep, err = a.diffFrom(ctx, args, f)
				args = append(args, "--from="+f.from) // A promotion has a comment of its own.
			case len(args) == 2 && isStored(args[0]) && isStored(args[1]):
				rep, err = a.diffRefs(ctx, args, f)
			default:
				rep, err = a.diffTarget(ctx, args, f)
			}
			if err != nil {
				rep = failure(err) // a comment has to tell of this too
			}
			if comment && a.offline {
				rep.Add("", report.Warningf(report.RuleComment, report.Place{}, "cannot write the comment with --offline").
					Fix("leave out one of the two flags"))
			} else if comment {
				a.job.Comment(ctx, rep, userAgent(), f.tag, args)
			}
			a.finish(ctx, rep, func(p *printer) { p.diff(rep, a.format) })
			if a.exitCode == exitOK && rep.Diff != nil && rep.Diff.Changed {
				a.exitCode = exitDifferent
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&f.tag, "tag", "", "compare with this `tag` in place of the watched one; takes captures")
	cmd.Flags().StringVar(&f.from, "from", "", "show what promoting this `tag` would change, and build nothing; takes captures")
	cmd.Flags().BoolVar(&comment, "comment", false, "keep the result as one comment on the job's pull or merge request")
	f.against.register(cmd.Flags())
	f.target.register(cmd.Flags())
	f.stamp.register(cmd.Flags())
	return cmd
}

func isLayout(arg string) bool { return strings.HasPrefix(arg, "layout:") }

// isStored reports whether arg is meant as an artifact in a registry or a layout.
func isStored(arg string) bool { return isAddress(arg) || isLayout(arg) }

// diffFlags choose the two sides of a diff.
type diffFlags struct {
	tag, from string
	against   baseFlags
	target    targetFlags
	stamp     stampFlags
}

// diffFrom compares two tags of the config's artifacts.
func (a *app) diffFrom(ctx context.Context, args []string, f diffFlags) (*report.Report, error) {
	switch {
	case f.from == "":
		return nil, report.Usagef("--from cannot be empty").Fix("check the variable that names the tag")
	case f.against.set.Changed("base") || f.against.onlyNew || f.target.describesFiles():
		return nil, report.Usagef("--from compares published versions, and builds nothing").Fix("leave out --base, --only-new and --path")
	case slices.ContainsFunc(args, isStored):
		return nil, report.Usagef("--from takes the names of the config's artifacts").Fix("without a config, give two addresses and no --from")
	}
	req, err := a.targetRequest(args, f.target)
	if err != nil {
		return nil, err
	}
	return pipeline.DiffFrom(ctx, req, f.from, f.tag), nil
}

func (a *app) diffTarget(ctx context.Context, args []string, f diffFlags) (*report.Report, error) {
	if slices.ContainsFunc(args, isLayout) {
		return nil, report.Usagef("a layout can be compared only with another layout or a published artifact").
			Fix("give two addresses, each layout:DIR[:NAME] or oci://HOST/REPO:TAG; fluxpack build --layout DIR writes a layout")
	}
	tag, request := f.tag, a.targetRequest
	if f.against.set.Changed("base") {
		if tag != "" {
			return nil, report.Usagef("both --base and --tag name what to compare with").Fix("leave out one of them")
		}
		request = a.localRequest
	}
	req, err := request(args, f.target)
	if err != nil {
		return nil, err
	}
	if req.Stamp, err = f.stamp.stamp(); err != nil {
		return nil, err
	}
	req.Checks.OnlyNew = f.against.onlyNew
	base, err := a.baseOf(f.against, req, f.target, a.withoutSecrets)
	if err != nil {
		return nil, err
	} else if base != nil {
		return pipeline.DiffBase(ctx, req, *base), nil
	}
	if req.Config.File == "" {
		switch inAddress := len(req.Config.Artifacts[0].Tags) > 0; {
		case inAddress && tag != "":
			return nil, report.Usagef("both the address and --tag name a tag").Fix("leave out one of them")
		case !inAddress && tag == "":
			tag = "latest"
		}
	}
	if a.withoutSecrets {
		return pipeline.DiffOrCheck(ctx, req, tag), nil
	}
	return pipeline.Diff(ctx, req, tag), nil
}

func (a *app) diffRefs(ctx context.Context, args []string, f diffFlags) (*report.Report, error) {
	if f.tag != "" || f.against.set.Changed("base") || f.against.onlyNew || f.target.describesFiles() {
		return nil, report.Usagef("two addresses say all that is compared").
			Fix("leave out --tag, --base, --only-new, --path and the flags that go with it")
	}
	before, errBefore := artifact.ParseAddress(args[0])
	after, errAfter := artifact.ParseAddress(args[1])
	if err := errors.Join(errBefore, errAfter); err != nil {
		return nil, err
	}
	hosts := slices.DeleteFunc([]string{before.Ref.Host, after.Ref.Host}, func(host string) bool { return host == "" })
	client, err := a.clientFor(f.target.registry, hosts...)
	if err != nil {
		return nil, err
	}
	a.progress.Stage("Comparing", 2, "artifact")
	var rep *report.Report
	cfg, warnings := a.configForCharts()
	if defaults, _ := config.DefaultsOf(cmp.Or(a.configVersion, cfg.Version)); defaults.RendersCharts {
		charts, err := a.chartsOf(cfg)
		if err != nil {
			return nil, err
		}
		rep = pipeline.DiffRefs(ctx, client, before, after, a.limits, charts)
		if rep.Add("", warnings...); charts.Close() != nil {
			rep.Add("", report.Warningf(report.RuleCleanup, report.Place{}, "temporary files of charts were left behind"))
		}
	} else {
		rep = pipeline.DiffRefs(ctx, client, before, after, a.limits, nil)
	}
	rep.Add("", a.outsideWarnings()...)
	for i, f := range rep.Findings {
		rep.Findings[i] = a.checks.Raise(config.Check{}, f)
	}
	return rep, nil
}
