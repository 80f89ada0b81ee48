package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/cloudlogin"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/push/mirror"
)

// registryFlags set up the one registry that a command names.
type registryFlags struct {
	creds    string
	provider string
	insecure bool
	caFile   string
}

func (f *registryFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.creds, "creds", "", "`user:password` or a token for the registry (default: $FLUXPACK_CREDS on $FLUXPACK_CREDS_HOST, else Docker's credentials)")
	flags.StringVar(&f.provider, "provider", "", "`cloud` whose ambient credentials log in: aws, azure or gcp (default: generic, which uses none)")
	flags.BoolVar(&f.insecure, "insecure-registry", false, "allow plain HTTP to the registry")
	flags.StringVar(&f.caFile, "ca-file", "", "PEM `file` of a private CA that the registry uses")
}

// client returns a registry client with the config's settings, and those of the
// flags for hosts, of which there must then be exactly one: a credential goes
// only where it was meant to.
func (a *app) client(configured map[string]config.Registry, f registryFlags, hosts ...string) (*registry.Client, error) {
	opts := registry.Options{Hosts: map[string]registry.Host{}, UserAgent: "fluxpack/" + version(), Offline: a.offline, Limits: a.limits}
	if a.debug {
		opts.Debug = a.progress.log
	}
	for host, r := range configured {
		login, _ := cloudlogin.For(r.Provider) // the config has checked the name
		opts.Hosts[host] = registry.Host{PlainHTTP: r.PlainHTTP, CAFile: r.CAFile, CertFile: r.CertFile, KeyFile: r.KeyFile, Login: login}
	}
	login, known := cloudlogin.For(f.provider)
	if !known {
		return nil, usagef("--provider cannot be %q", f.provider).Fix("choose aws, azure, gcp or generic")
	}
	hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	if len(hosts) > 1 && (f.creds != "" || login != nil || f.insecure || f.caFile != "") {
		return nil, usagef("the registry flags apply to one host, but this run names %s", strings.Join(hosts, " and ")).
			Fix("log in to each registry, and set the rest under `registries` in the config")
	}
	for _, host := range hosts {
		h := opts.Hosts[host]
		h.Credentials, h.PlainHTTP, h.CAFile = f.creds, h.PlainHTTP || f.insecure, cmp.Or(f.caFile, h.CAFile)
		if f.provider != "" {
			h.Login = login
		}
		if h.Login != nil && f.creds != "" {
			return nil, usagef("--creds cannot be used for %s, where a cloud provider logs in", host).
				Fix("leave out --creds, or pass --provider generic")
		}
		opts.Hosts[host] = h
	}
	if err := addEnvLogins(opts.Hosts); err != nil {
		return nil, err
	}
	return registry.New(opts), nil
}

// connect parses an address and returns a client for it.
func (a *app) connect(address string, remote registryFlags) (ociref.Ref, *registry.Client, error) {
	ref, err := ociref.Parse(address)
	if err != nil {
		return ref, nil, usagef("%w", err)
	}
	registries, err := a.loadRegistries()
	if err != nil {
		return ref, nil, err
	}
	client, err := a.client(registries, remote, ref.Host)
	return ref, client, err
}

// clientOf returns nil for a layout.
func (a *app) clientOf(at mirror.Address, remote registryFlags) (*registry.Client, error) {
	if at.IsLayout() {
		return nil, nil
	}
	_, client, err := a.connect(at.String(), remote)
	return client, err
}

func (a *app) openSource(at mirror.Address, remote registryFlags) (mirror.Source, error) {
	client, err := a.clientOf(at, remote)
	if err != nil {
		return nil, err
	}
	return mirror.Open(at, client, a.limits)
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
