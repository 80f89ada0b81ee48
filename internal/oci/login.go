// Package oci decides how each registry is reached and who logs in to it. Its
// subpackages hold references, the registry client, cloud logins and signatures.
package oci

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/cloudlogin"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Flags are the command line's settings for the one registry that a command names.
type Flags struct {
	Credentials, Provider, CAFile string
	PlainHTTP                     bool
}

// Hosts returns the settings of every registry. Flags apply to the named hosts, of which
// there must then be exactly one, so that a credential goes only where it was meant to.
//
// A host gets the first login that exists for it: that of the flags, the config's cloud
// provider, FLUXPACK_CREDS, Docker's credentials, and last that of the GitLab job.
func Hosts(configured map[string]config.Registry, f Flags, named []string, getenv func(string) string) (map[string]registry.Host, error) {
	hosts := map[string]registry.Host{}
	for host, r := range configured {
		login, _ := cloudlogin.For(r.Provider) // the config has checked the name
		hosts[host] = registry.Host{PlainHTTP: r.PlainHTTP, CAFile: r.CAFile, CertFile: r.CertFile, KeyFile: r.KeyFile, Login: login}
	}
	login, known := cloudlogin.For(f.Provider)
	if !known {
		return nil, report.Usagef("--provider cannot be %q", f.Provider).Fix("choose aws, azure, gcp or generic")
	}
	named = slices.Compact(slices.Sorted(slices.Values(named)))
	if len(named) > 1 && (f.Credentials != "" || login != nil || f.PlainHTTP || f.CAFile != "") {
		return nil, report.Usagef("the registry flags apply to one host, but this run names %s", strings.Join(named, " and ")).
			Fix("log in to each registry, and set the rest under `registries` in the config")
	}
	for _, host := range named {
		h := hosts[host]
		h.Credentials, h.PlainHTTP, h.CAFile = f.Credentials, h.PlainHTTP || f.PlainHTTP, cmp.Or(f.CAFile, h.CAFile)
		if f.Provider != "" {
			h.Login = login
		}
		if h.Login != nil && f.Credentials != "" {
			return nil, report.Usagef("--creds cannot be used for %s, where a cloud provider logs in", host).
				Fix("leave out --creds, or pass --provider generic")
		}
		hosts[host] = h
	}
	return hosts, addEnvLogins(hosts, getenv)
}

// EnvCredentials returns FLUXPACK_CREDS without the line break that a stored secret often ends with.
func EnvCredentials(getenv func(string) string) string {
	return strings.TrimRight(getenv("FLUXPACK_CREDS"), "\r\n")
}

// addEnvLogins gives hosts the credentials that the environment has for them.
func addEnvLogins(hosts map[string]registry.Host, getenv func(string) string) error {
	user, password := getenv("CI_REGISTRY_USER"), getenv("CI_REGISTRY_PASSWORD")
	if host := getenv("CI_REGISTRY"); host != "" && user != "" && password != "" {
		editHost(hosts, host, func(h *registry.Host) { h.Fallback = user + ":" + password })
	}
	credentials, host := EnvCredentials(getenv), getenv("FLUXPACK_CREDS_HOST")
	user, password, isPair := strings.Cut(credentials, ":")
	// The errors quote neither variable, since the two may have been swapped.
	switch {
	case credentials == "" || isPair && password == "":
		return nil // a fork's secrets are empty, and it can still read what is public
	case !isPair || user == "":
		return report.Usagef("FLUXPACK_CREDS is not user:password").Fix("put the user name and a colon before the password or token")
	case host == "":
		return report.Usagef("FLUXPACK_CREDS is set without FLUXPACK_CREDS_HOST").
			Fix("set it to the one registry that may get the password, such as ghcr.io")
	case strings.ContainsAny(host, "/@ \t\r\n"):
		return report.Usagef("FLUXPACK_CREDS_HOST is not a host").Fix("write it as HOST or HOST:PORT, without scheme or path")
	}
	editHost(hosts, host, func(h *registry.Host) {
		if h.Credentials == "" && h.Login == nil {
			h.Credentials = credentials
		}
	})
	return nil
}

// editHost changes a host's settings, whatever the case in which hosts spells it.
func editHost(hosts map[string]registry.Host, name string, edit func(*registry.Host)) {
	for known := range hosts {
		if strings.EqualFold(known, name) {
			name = known
		}
	}
	h := hosts[name]
	edit(&h)
	hosts[name] = h
}
