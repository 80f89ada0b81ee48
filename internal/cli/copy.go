package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) copyCommand() *cobra.Command {
	var shared, srcFlags, dstFlags registryFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "copy SRC DST",
		Short: "Copy an artifact between registries and OCI layouts",
		Long: `Copy an artifact byte for byte, with its signatures and the artifacts that it pins.
SRC and DST are oci://HOST/REPO[:TAG|@DIGEST] or layout:DIR[:NAME].

Pinned artifacts keep their repository path on DST's host. DST without a tag
keeps SRC's. That tag moves last. After a failure, run it again.`,
		Example: `  fluxpack copy oci://registry.example.com/deploy/cluster:v1 layout:transfer
  fluxpack copy layout:transfer oci://registry.internal/deploy/cluster`,
		Args: cobra.ExactArgs(2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			from, err := artifact.ParseAddress(args[0])
			if err != nil {
				return err
			}
			req := push.CopyRequest{DryRun: dryRun}
			if req.To, err = artifact.ParseAddress(args[1]); err != nil {
				return err
			}
			if shared != (registryFlags{}) && !from.IsLayout() && !req.To.IsLayout() && from.Ref.Host != req.To.Ref.Host {
				return report.Usagef("the registry flags apply to one host, but this run names %s and %s", from.Ref.Host, req.To.Ref.Host).
					Fix("use the flags that start with --src- and --dst-, such as --dst-creds")
			}
			if req.From, err = a.openSource(from, srcFlags.or(shared)); err != nil {
				return err
			}
			if req.Client, err = a.clientOf(req.To, dstFlags.or(shared)); err != nil {
				return err
			}
			a.progress.Stage("Copying", 1, "artifact")
			rep := push.Copy(ctx, req)
			a.finish(ctx, rep, func(p *printer) { p.copied(rep) })
			return nil
		}),
	}
	flags := cmd.Flags()
	shared.register(flags)
	srcFlags.registerFor(flags, "src-", "SRC")
	dstFlags.registerFor(flags, "dst-", "DST")
	flags.BoolVar(&dryRun, "dry-run", false, "say what would be copied, and write nothing")
	return cmd
}

// registerFor adds the registry flags under a prefix, for one of two addresses.
func (f *registryFlags) registerFor(flags *pflag.FlagSet, prefix, side string) {
	own := pflag.NewFlagSet(side, pflag.ContinueOnError)
	f.register(own)
	own.VisitAll(func(flag *pflag.Flag) {
		flag.Usage = fmt.Sprintf("as --%s, for %s alone", flag.Name, side)
		flag.Name = prefix + flag.Name
		flags.AddFlag(flag)
	})
}

func (f registryFlags) or(other registryFlags) registryFlags {
	f.creds, f.provider, f.caFile = cmp.Or(f.creds, other.creds), cmp.Or(f.provider, other.provider), cmp.Or(f.caFile, other.caFile)
	f.insecure = f.insecure || other.insecure
	return f
}

func (p *printer) copied(rep *report.Report) {
	if rep.Failed() {
		return
	}
	for _, a := range rep.Artifacts {
		address := a.URL
		if len(a.Tags) > 0 {
			address = "oci://" + a.Repository + ":" + a.Tags[0]
		}
		if len(a.Tags) > 0 || a.Repository == "" {
			address += " " + a.Digest
		}
		p.linef("%s  %s", p.styled(cmp.Or(statusStyles[a.Status], green), fmt.Sprintf("%-9s", rep.StatusText(a))), plain(address))
	}
	if rep.DryRun {
		p.linef("This was a dry run: nothing was written.")
	}
}
