package cloudlogin

import (
	"context"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	gcpScope = "https://www.googleapis.com/auth/cloud-platform"
	// gcpUser tells Artifact Registry that the password is an access token.
	gcpUser = "oauth2accesstoken"
)

func loginGCP(ctx context.Context, origin url.URL, _ http.RoundTripper) (registry.Account, error) {
	rt, err := transport.New(transport.Options{})
	if err != nil {
		return registry.Account{}, err
	}
	found, err := google.FindDefaultCredentials(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: rt}), gcpScope)
	if err != nil {
		return registry.Account{}, missing("Google Cloud", origin.Host, err).
			Fix("export GOOGLE_APPLICATION_CREDENTIALS, run `gcloud auth application-default login`, or give this job a service account")
	}
	token, err := found.TokenSource.Token()
	if err == nil && token.AccessToken == "" {
		err = errNoToken
	}
	if err != nil {
		return registry.Account{}, failed("Google Cloud", origin.Host, err).Fix("check that the application default credentials are current")
	}
	return registry.Account{User: gcpUser, Password: token.AccessToken, Expires: token.Expiry}, nil
}
