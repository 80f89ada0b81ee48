// Package cloudlogin turns a cloud's ambient credentials into registry accounts.
//
// A login is attached to one host by the user, and is never chosen from a
// host's name. Nothing is written to disk.
package cloudlogin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

var errNoToken = errors.New("the answer holds no usable token")

// For returns the login of a provider, and whether there is such a provider.
// It is nil for "" and "generic". No credentials are read until it is called.
func For(provider string) (login registry.LoginFunc, known bool) {
	switch provider {
	case "aws":
		return loginAWS, true
	case "azure":
		return loginAzure, true
	case "gcp":
		return interruptible(loginGCP), true
	}
	return nil, provider == "" || provider == "generic"
}

// interruptible returns when ctx ends, for an SDK whose requests do not.
func interruptible(login registry.LoginFunc) registry.LoginFunc {
	return func(ctx context.Context, origin url.URL, rt http.RoundTripper) (registry.Account, error) {
		var (
			account registry.Account
			done    = make(chan error, 1)
		)
		go func() {
			var err error
			account, err = login(ctx, origin, rt)
			done <- err
		}()
		select {
		case err := <-done:
			return account, err
		case <-ctx.Done():
			return registry.Account{}, ctx.Err()
		}
	}
}

// missing is the error for a run that has no usable credentials of a cloud.
func missing(cloud, host string, cause error) *report.Error {
	return report.Errorf(report.RuleCredentials, report.Place{},
		"found no usable %s credentials for registry %s: %s", cloud, host, quote(cause))
}

// failed is the error for a cloud that is dead or refuses.
func failed(cloud, host string, cause error, secrets ...string) *report.Error {
	return report.Remotef("cannot log in to registry %s with %s credentials: %s", host, cloud, quote(cause, secrets...))
}

var (
	secretVariables = []string{
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
		"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER",
	}
	tokenRE = regexp.MustCompile(`\b(eyJ|ya29\.)[\w.-]+|[\w+=-]{40,}`)
)

// quote makes an SDK's error fit to print. It may repeat a whole response, and
// the response may repeat the request.
func quote(err error, secrets ...string) string {
	const maxRunes = 600
	for _, name := range secretVariables {
		secrets = append(secrets, os.Getenv(name))
	}
	text := strings.ReplaceAll(transport.Mask(err.Error(), secrets...), strings.Repeat("-", 80), "")
	return transport.OneLine(tokenRE.ReplaceAllString(text, "***"), maxRunes)
}
