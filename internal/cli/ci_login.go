package cli

import (
	"os"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// envCredentials leaves out the line break that a stored secret often ends with.
func envCredentials() string { return strings.TrimRight(os.Getenv("FLUXPACK_CREDS"), "\r\n") }

// addEnvLogins gives hosts the credentials that the environment has for them.
// Those of --creds, and a cloud provider's, come first.
func addEnvLogins(hosts map[string]registry.Host) error {
	user, password := os.Getenv("CI_REGISTRY_USER"), os.Getenv("CI_REGISTRY_PASSWORD")
	if host := os.Getenv("CI_REGISTRY"); host != "" && user != "" && password != "" {
		editHost(hosts, host, func(h *registry.Host) { h.Fallback = user + ":" + password })
	}
	credentials, host := envCredentials(), os.Getenv("FLUXPACK_CREDS_HOST")
	user, password, isPair := strings.Cut(credentials, ":")
	// The errors quote neither variable, since the two may have been swapped.
	switch {
	case credentials == "" || isPair && password == "":
		return nil // a fork's secrets are empty, and it can still read what is public
	case !isPair || user == "":
		return usagef("FLUXPACK_CREDS is not user:password").Fix("put the user name and a colon before the password or token")
	case host == "":
		return usagef("FLUXPACK_CREDS is set without FLUXPACK_CREDS_HOST").Fix("set it to the one registry that may get the password, such as ghcr.io")
	case strings.ContainsAny(host, "/@ \t\r\n"):
		return usagef("FLUXPACK_CREDS_HOST is not a host").Fix("write it as HOST or HOST:PORT, without scheme or path")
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
