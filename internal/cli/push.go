package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) pushCommand() *cobra.Command {
	var (
		publish     publishFlags
		changedFrom string
		onlyNew     bool
		target      targetFlags
		stamp       stampFlags
	)
	cmd := &cobra.Command{
		Use:   "push [NAME... | oci://HOST/REPO:TAG --path DIR]",
		Short: "Build artifacts and publish them",
		Long: `Build the artifacts of the config, or those that match a NAME glob, and publish them.

Content that is already published keeps its manifest, so no cluster wakes. No
tag moves until every artifact is uploaded. After a failure, run it again.

With an oci:// address no config is needed, and the flags of
"flux push artifact" work.`,
		Example: `  fluxpack push
  fluxpack push shop --tag v1.4.0 --tag latest --dry-run
  fluxpack push oci://registry.example.com/deploy/shop:v1 --path deploy
  kustomize build . | fluxpack push oci://registry.example.com/deploy/shop:v1 --path -`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			args = withoutFluxNoun(args)
			req, err := a.targetRequest(args, target)
			if err != nil {
				return err
			}
			if req.Stamp, err = stamp.stamp(); err != nil {
				return err
			}
			opts, err := a.publishing(ctx, publish)
			if err != nil {
				return err
			}
			req.SignKey, req.Checks.OnlyNew = publish.signKey, onlyNew
			single := req.Config.File == ""
			if single {
				opts.Tags = slices.Concat(req.Config.Artifacts[0].Tags, opts.Tags)
				if len(opts.Tags) == 0 {
					opts.Tags = []string{"latest"}
				}
			}
			rep := pipeline.Push(ctx, req, opts, changedFrom)
			if single {
				rep.SetFluxFields()
			}
			a.finish(ctx, rep, func(p *printer) { p.published(rep) })
			return nil
		}),
	}
	flags := cmd.Flags()
	publish.register(flags, "push to this `tag` in place of the config's, or beside the address's; repeatable")
	flags.StringVar(&changedFrom, "changed-from", "", "leave out artifacts whose content is that of this `tag`")
	registerOnlyNew(flags, &onlyNew)
	flags.BoolVar(&publish.KeepGoing, "keep-going", false,
		"publish the artifacts that pass; one that fails stays as it is published, also in a root")
	flags.BoolVar(&publish.Repair, "repair", false, "download the blobs of unchanged artifacts too, and upload those that are lost or damaged")
	target.register(flags)
	stamp.register(flags)
	return cmd
}

// published prints the outcome of moving tags. After a failure, it lists
// artifacts only if some of them were finished.
func (p *printer) published(rep *report.Report) {
	finished := slices.ContainsFunc(rep.Artifacts, func(a *report.Artifact) bool {
		return a.Status != report.Failed && a.Status != report.Built
	})
	if finished {
		p.artifacts(rep)
	}
	if finished && rep.DryRun {
		p.linef("This was a dry run: nothing was written.")
	}
}

// publishFlags are those that push and promote share.
type publishFlags struct {
	pipeline.Publishing
	set      *pflag.FlagSet
	signKey  string
	keyless  bool
	sigstore sign.KeylessOptions
}

func (f *publishFlags) register(flags *pflag.FlagSet, tagUsage string) {
	flags.StringArrayVarP(&f.Tags, "tag", "t", nil, tagUsage)
	flags.BoolVar(&f.AllowOlder, "allow-older", false, "move a tag that holds a later commit of the same source")
	f.registerMoving(flags)
}

// registerMoving adds the flags that a rollback takes too.
func (f *publishFlags) registerMoving(flags *pflag.FlagSet) {
	flags.BoolVar(&f.DryRun, "dry-run", false, "report what would happen, and write nothing")
	flags.BoolVar(&f.AllowDelete, "allow-delete", false, "let Flux delete what the guards would refuse to lose")
	flags.BoolVar(&f.AllowOverwrite, "allow-overwrite", false, "move a tag that is a whole semantic version to other content")
	flags.StringVar(&f.signKey, "sign-key", "",
		"sign with the cosign private key in this `file`, or in env://NAME; its password is $COSIGN_PASSWORD")
	flags.BoolVar(&f.keyless, "keyless", false, "sign as this GitHub Actions or GitLab CI job, through Sigstore")
	flags.StringVar(&f.sigstore.SigningConfig, "signing-config", "", "with --keyless, the signing config `file` of a private Sigstore")
	flags.StringVar(&f.sigstore.TrustedRoot, "trusted-root", "", "with --keyless, the trusted root `file` of a private Sigstore")
	f.set = flags
}

// publishing returns the options that the flags ask for. It loads the signer,
// so that a bad key stops a run, dry or not, before anything is built.
func (a *app) publishing(ctx context.Context, f publishFlags) (opts pipeline.Publishing, err error) {
	// An empty value, as from an unset variable, must lead neither to an unsigned artifact nor to the public log.
	hasKey := f.set.Changed("sign-key")
	private := f.set.Changed("signing-config") || f.set.Changed("trusted-root")
	opts = f.Publishing
	switch {
	case private && !f.keyless:
		err = report.Usagef("--signing-config and --trusted-root are for keyless signing").Fix("add --keyless, or leave them out")
	case f.keyless && hasKey:
		err = report.Usagef("--keyless and --sign-key exclude each other").Fix("leave out one of the two")
	case private && f.sigstore.SigningConfig+f.sigstore.TrustedRoot == "":
		err = report.Usagef("--signing-config and --trusted-root cannot be empty").
			Fix("name both files, or leave out both flags for the public Sigstore")
	case f.keyless:
		f.sigstore.Getenv, f.sigstore.Network = a.job.Env.Get, a.sigstoreNetwork()
		opts.Signer, err = sign.Keyless(ctx, f.sigstore)
	case hasKey:
		opts.Signer, err = untilStopped(a, func() (*sign.Signer, error) { return sign.LoadKey(f.signKey, a.job.Env.Get) })
	}
	return opts, err
}

func (a *app) sigstoreNetwork() sign.Network {
	return sign.Network{Cache: a.cache(), Offline: a.offline}
}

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

An older tag or report needs --allow-older. To go back and stay there, see rollback.`,
		Example: `  fluxpack promote --from staging --tag production
  fluxpack promote shop --from monday.json --tag production --allow-older
  fluxpack promote oci://registry.example.com/deploy/shop:v1.4.0 --tag production`,
		ValidArgsFunction: a.completeNames,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if err := a.job.Files.Spare(ci.RegularFiles(from), "--from reads"); err != nil {
				return err
			}
			if len(publish.Tags) == 0 {
				return report.Usagef("promote needs --tag").Fix("name the tag to move")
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
		return req, origin, report.Usagef("an address stands alone, and says itself what to promote").Fix("write oci://HOST/REPO:TAG --tag TAG")
	case hasAddress:
		ref, client, err := a.connect(args[0], remote)
		return a.request(&config.Config{Version: a.configVersion}, nil, client), pipeline.Origin{Ref: &ref}, err
	case from == "":
		return req, origin, report.Usagef("promote needs --from, or an address").Fix("name a tag or a saved report")
	case !strings.HasSuffix(from, ".json"):
		req, err = a.targetRequest(args, targetFlags{registry: remote})
		return req, pipeline.Origin{Tag: from}, err
	}
	if origin.Report, err = untilStopped(a, func() (*report.Report, error) { return ci.ReadReport(from) }); err != nil {
		return req, origin, err
	}
	// A report says where everything is, so a config only adds settings.
	cfg := &config.Config{Version: a.configVersion}
	if a.hasConfig() {
		if cfg, err = a.loadConfig(); err != nil {
			return req, origin, err
		}
	}
	client, err := a.client(cfg.Registries, remote, ci.ReportHosts(origin.Report)...)
	return a.request(cfg, args, client), origin, err
}
