package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/live"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) waitCommand() *cobra.Command {
	var (
		opts   pipeline.Waiting
		access live.Access
		remote registryFlags
		from   string
	)
	cmd := &cobra.Command{
		Use:   "wait [NAME... [--from REPORT.json] | oci://HOST/REPO[:TAG][@DIGEST]]",
		Short: "Wait until a cluster has applied what is published",
		Long: `Find the OCIRepository objects that read the artifacts, wake them, and wait until
the published digests are applied and everything below them is Ready.

It exits with 2 and Flux's message when that revision fails, and with 3 when
--timeout runs out or the cluster cannot be reached.`,
		Example: `  fluxpack wait --timeout 10m
  fluxpack wait shop --tag production --context production
  fluxpack wait --from push.json
  fluxpack wait oci://registry.example.com/deploy/shop:latest`,
		ValidArgsFunction: a.completeNames,
	}
	flags := cmd.Flags()
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if err := a.job.Files.Spare(ci.RegularFiles(from, access.Kubeconfig), "wait reads"); err != nil {
			return err
		}
		if err := a.checkWaitFlags(flags, opts.Namespaces); err != nil {
			return err
		}
		req, origin, err := a.waitRequest(args, from, remote)
		if err != nil {
			return err
		}
		access.Getenv, access.UserAgent = a.job.Env.Get, userAgent()
		if opts.Cluster, err = live.Connect(access); err != nil {
			return err
		}
		opts.From, opts.Log = origin, a.progress.log
		rep := pipeline.Wait(ctx, req, opts)
		a.finish(ctx, rep, func(p *printer) {
			if slices.ContainsFunc(rep.Artifacts, func(a *report.Artifact) bool { return len(a.Rollout) > 0 }) {
				p.artifacts(rep)
			}
		})
		return nil
	})
	flags.StringVar(&from, "from", "", "wait for the digests in this `report`, saved with -o json, and not for what the tags hold now")
	flags.StringArrayVarP(&opts.Tags, "tag", "t", nil, "`tag` that the cluster follows, in place of the config's or the report's; repeatable")
	flags.StringVar(&access.Kubeconfig, "kubeconfig", "",
		"kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's own account)")
	flags.StringVar(&access.Context, "context", "", "`name` of the kubeconfig's context (default: the current one)")
	flags.StringArrayVarP(&opts.Namespaces, "namespace", "n", nil,
		"look only in this `namespace` (default: all that may be read); repeatable")
	remote.register(flags)
	return cmd
}

func (a *app) checkWaitFlags(flags *pflag.FlagSet, namespaces []string) error {
	if a.offline {
		return report.Errorf(report.RuleOffline, report.Place{}, "wait must reach a cluster").Fix("leave out --offline")
	}
	// An empty value, as from an unset variable, must not lead to another cluster or to other digests.
	for _, name := range []string{"from", "kubeconfig", "context"} {
		if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return report.Usagef("--%s cannot be empty", name).Fix("give it a value, or leave it out")
		}
	}
	for _, name := range namespaces {
		if !config.IsNamespace(name) {
			return report.Usagef("%q cannot name a namespace", name).Fix("repeat --namespace for each")
		}
	}
	return nil
}

func (a *app) waitRequest(args []string, from string, remote registryFlags) (req pipeline.Request, origin pipeline.Origin, err error) {
	switch hasAddress := slices.ContainsFunc(args, isAddress); {
	case hasAddress && (len(args) > 1 || from != ""):
		return req, origin, report.Usagef("an address stands alone, and says itself what to wait for").Fix("leave out the names and --from")
	case from != "" && !strings.HasSuffix(from, ".json"):
		return req, origin, report.Usagef("--from takes a report, whose name ends in .json").Fix("name a tag with --tag")
	case hasAddress || from != "":
		return a.promoteRequest(args, from, remote)
	}
	req, err = a.targetRequest(args, targetFlags{registry: remote})
	return req, origin, err
}
