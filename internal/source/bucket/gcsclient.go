package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	gcsEndpoint = "https://storage.googleapis.com"
	gcsAPIPath  = "/storage/v1"
	// googleKeyFile is the variable that names a file of credentials.
	googleKeyFile = "GOOGLE_APPLICATION_CREDENTIALS"
)

func openGCS(ctx context.Context, spec config.Source, env driver.Env, where location) (cloud, error) {
	rt, err := env.Transport(spec.CAFile, spec.Of("caFile"))
	if err != nil {
		return nil, err
	}
	server := strings.TrimSuffix(strings.TrimRight(cmp.Or(spec.Endpoint, gcsEndpoint), "/"), gcsAPIPath)
	s := &gcsService{access: access{location: where}}
	if !isHTTPS(server) {
		s.login = "Google credentials are not sent over plain HTTP; use an https:// endpoint"
	} else if tokens, err := googleTokens(ctx, rt, spec.Of("bucket")); err != nil {
		return nil, err
	} else if tokens == nil {
		s.login = "no usable Google credentials were found; set " + googleKeyFile + ", or run `gcloud auth application-default login`"
	} else {
		rt = &oauth2.Transport{Source: tokens, Base: rt}
	}
	s.api, err = storage.NewService(ctx,
		option.WithHTTPClient(newClient(acceptGzip{rt})),
		option.WithEndpoint(server+gcsAPIPath+"/"),
		option.WithLogger(slog.New(slog.DiscardHandler)),
	)
	if err != nil {
		return nil, report.Errorf(report.RuleSource, spec.Of("endpoint"), "making a Google Cloud Storage client: %w", err)
	}
	return s, nil
}

func isHTTPS(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "https"
}

// googleTokens returns the Application Default Credentials, or nil where there
// are none: a public bucket needs none.
func googleTokens(ctx context.Context, rt http.RoundTripper, at report.Place) (oauth2.TokenSource, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, newClient(transport.Bound(ctx, rt)))
	found, err := google.FindDefaultCredentials(ctx, storage.DevstorageReadOnlyScope)
	if err != nil && os.Getenv(googleKeyFile) != "" {
		// The library's error quotes the variable, which may hold the key itself.
		return nil, report.Errorf(report.RuleCredentials, at, "%s does not name a readable file of Google credentials", googleKeyFile).
			Fix("set it to the path of a JSON key or configuration, or unset it")
	}
	if err == nil {
		tokens := discreetTokens{found.TokenSource}
		if _, err := tokens.Token(); err == nil {
			return tokens, nil
		} else if found.JSON != nil { // else this is a machine without a service account
			return nil, report.Remotef("logging in to Google Cloud: %w", err).Fix("check the network, and that the credentials are still valid")
		}
	}
	return nil, nil
}

// discreetTokens drops the text of errors, which quotes what a token server or
// a credential helper wrote.
type discreetTokens struct{ source oauth2.TokenSource }

func (d discreetTokens) Token() (*oauth2.Token, error) {
	token, err := d.source.Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response != nil {
		return nil, fmt.Errorf("the token server answered with HTTP %d", refusal.Response.StatusCode)
	} else if err != nil {
		return nil, errors.New("the credentials gave no access token")
	}
	return token, nil
}
