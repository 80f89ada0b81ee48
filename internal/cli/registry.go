package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// registryFlags set up the one registry that a command names.
type registryFlags struct {
	creds    string
	provider string
	insecure bool
	caFile   string
}

func (f *registryFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.creds, "creds", "",
		"`user:password` or a token for the registry (default: $FLUXPACK_CREDS on $FLUXPACK_CREDS_HOST, else Docker's credentials)")
	flags.StringVar(&f.provider, "provider", "",
		"`cloud` whose ambient credentials log in: aws, azure or gcp (default: generic, which uses none)")
	flags.BoolVar(&f.insecure, "insecure-registry", false, "allow plain HTTP to the registry")
	flags.StringVar(&f.caFile, "ca-file", "", "PEM `file` of a private CA that the registry uses")
}

// client returns a registry client with the config's settings, and with those of the flags for the named hosts.
func (a *app) client(configured map[string]config.Registry, f registryFlags, named ...string) (*registry.Client, error) {
	flags := oci.Flags{Credentials: f.creds, Provider: f.provider, CAFile: f.caFile, PlainHTTP: f.insecure}
	hosts, err := oci.Hosts(configured, flags, named, a.job.Env.Get)
	if err != nil {
		return nil, err
	}
	opts := registry.Options{
		Hosts: hosts, UserAgent: userAgent(), Offline: a.offline, PullOnly: a.pullOnly, Limits: a.limits, Cache: a.cache(),
	}
	if a.debug {
		opts.Debug = a.progress.log
	}
	client := registry.New(opts)
	a.clients = append(a.clients, client)
	return client, nil
}

// onlyPulls reports whether a command line has no use for the right to push.
func onlyPulls(cmd *cobra.Command) bool {
	dryRun, _ := cmd.Flags().GetBool("dry-run") // false where there is no such flag
	return dryRun || cmd.Name() == "diff"
}

func (a *app) registryWarnings() (warnings []report.Finding) {
	for _, client := range a.clients {
		warnings = append(warnings, client.Warnings()...)
	}
	return warnings
}

// clientFor is client for a command that can do without a config.
func (a *app) clientFor(f registryFlags, named ...string) (*registry.Client, error) {
	registries, err := a.loadRegistries()
	if err != nil {
		return nil, err
	}
	return a.client(registries, f, named...)
}

// connect parses an address and returns a client for it.
func (a *app) connect(address string, remote registryFlags) (ociref.Ref, *registry.Client, error) {
	ref, err := ociref.Parse(address)
	if err != nil {
		return ref, nil, report.Usagef("%w", err)
	}
	client, err := a.clientFor(remote, ref.Host)
	return ref, client, err
}

// clientOf returns nil for a layout.
func (a *app) clientOf(at artifact.Address, remote registryFlags) (*registry.Client, error) {
	if at.IsLayout() {
		return nil, nil
	}
	return a.clientFor(remote, at.Ref.Host)
}

func (a *app) openSource(at artifact.Address, remote registryFlags) (artifact.Store, error) {
	client, err := a.clientOf(at, remote)
	if err != nil {
		return nil, err
	}
	return artifact.Open(at, client, a.limits)
}

// artifactHosts returns the hosts that a config publishes to.
func artifactHosts(cfg *config.Config) []string {
	var hosts []string
	for _, t := range cfg.Artifacts {
		if t.URL != "" {
			hosts = append(hosts, t.Repository.Host)
		}
	}
	return hosts
}
