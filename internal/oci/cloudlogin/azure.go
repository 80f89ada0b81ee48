package cloudlogin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

const (
	// acrScope gives a token that is good for registries alone, in every Azure cloud.
	acrScope = "https://containerregistry.azure.net/.default"
	// acrUser tells ACR that the password is a refresh token.
	acrUser       = "00000000-0000-0000-0000-000000000000"
	maxAnswerSize = 1 << 20
)

func loginAzure(ctx context.Context, origin url.URL, rt http.RoundTripper) (registry.Account, error) {
	const remedy = "run `az login`, export AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or give this job an identity"
	var opts azidentity.DefaultAzureCredentialOptions
	opts.Cloud = azureCloud(origin.Hostname())
	credential, err := azidentity.NewDefaultAzureCredential(&opts)
	if err != nil {
		return registry.Account{}, missing("Azure", origin.Host, err).Fix(remedy)
	}
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{acrScope}})
	if _, refused := errors.AsType[*azidentity.AuthenticationFailedError](err); refused {
		return registry.Account{}, failed("Azure", origin.Host, err).Fix("check that the identity exists and its credentials are current")
	}
	if err != nil {
		return registry.Account{}, missing("Azure", origin.Host, err).Fix(remedy)
	}
	refresh, err := exchange(ctx, origin, rt, token.Token)
	if err != nil {
		return registry.Account{}, failed("Azure", origin.Host, err, token.Token).
			Fix("check that this is an Azure Container Registry, and that the identity has the role AcrPull or AcrPush on it")
	}
	// ACR does not say how long its token lasts; the registry's refusal renews it.
	return registry.Account{User: acrUser, Password: refresh}, nil
}

// azureCloud returns the sovereign cloud of a registry. The zero value leaves
// the choice to AZURE_AUTHORITY_HOST, whose default is the public cloud.
func azureCloud(host string) cloud.Configuration {
	switch {
	case os.Getenv("AZURE_AUTHORITY_HOST") != "":
	case strings.HasSuffix(host, ".azurecr.cn"):
		return cloud.AzureChina
	case strings.HasSuffix(host, ".azurecr.us"):
		return cloud.AzureGovernment
	}
	return cloud.Configuration{}
}

// exchange trades an Entra ID token for the registry's refresh token. It follows
// no redirect, which would carry the token to another host.
func exchange(ctx context.Context, origin url.URL, rt http.RoundTripper, token string) (string, error) {
	form := url.Values{"grant_type": {"access_token"}, "service": {origin.Host}, "access_token": {token}}
	origin.Path = "/oauth2/exchange"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, origin.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := rt.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var answer struct {
		RefreshToken string `json:"refresh_token"`
		Errors       []struct{ Code, Message string }
	}
	err = json.NewDecoder(io.LimitReader(resp.Body, maxAnswerSize)).Decode(&answer)
	switch {
	case resp.StatusCode != http.StatusOK:
		text := fmt.Sprintf("%s answered with HTTP %d", origin.Path, resp.StatusCode)
		for _, e := range answer.Errors {
			text += fmt.Sprintf(" (%s: %s)", e.Code, e.Message)
		}
		return "", errors.New(text)
	case err != nil || answer.RefreshToken == "":
		return "", errNoToken
	}
	return answer.RefreshToken, nil
}
