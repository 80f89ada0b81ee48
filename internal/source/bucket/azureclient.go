package bucket

import (
	"context"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const azureScope = "https://storage.azure.com/.default"

func openAzure(ctx context.Context, spec config.Source, env driver.Env, where location) (cloud, error) {
	account, err := findAzureAccount(spec, env)
	if err != nil {
		return nil, err
	}
	rt, err := env.Transport(spec.CAFile, spec.Of("caFile"))
	if err != nil {
		return nil, err
	}
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: newClient(rt),
		Retry:     policy.RetryOptions{MaxRetries: -1}, // the transport retries
	}}
	address := account.server + "/" + url.PathEscape(where.bucket)
	s := &azureService{access: access{location: where}, server: account.server}

	switch {
	case account.key != "":
		key, keyErr := container.NewSharedKeyCredential(account.name, account.key)
		if keyErr != nil {
			return nil, report.Errorf(report.RuleCredentials, spec.Of("bucket"), "the key of the storage account is not base64").
				Fix("give the key as Azure shows it; a SAS token goes in %s", azureSASEnv)
		}
		s.client, err = container.NewClientWithSharedKeyCredential(address, key, options)
	case account.sas != "":
		// Encoding it again keeps it within the query, which errors lose.
		sas, sasErr := url.ParseQuery(strings.TrimPrefix(account.sas, "?"))
		if sasErr != nil || !sas.Has("sig") || strings.Contains(account.sas, "://") {
			return nil, report.Errorf(report.RuleCredentials, spec.Of("bucket"), "the SAS token is not a query with a signature").
				Fix("give the part of the SAS URL after the question mark")
		}
		s.client, err = container.NewClientWithNoCredential(address+"?"+sas.Encode(), options)
	default:
		if identity := azureIdentity(ctx, account.server); identity != nil {
			s.client, err = container.NewClient(address, identity, options)
		} else {
			s.login = "no usable Azure credentials were found for this account; log in, or set " + azureSASEnv + " or " + azureKeyEnv
			s.client, err = container.NewClientWithNoCredential(address, options)
		}
	}
	if err != nil {
		return nil, report.Errorf(report.RuleSource, spec.Of("bucket"), "making an Azure Blob Storage client: %w", transport.Scrub(err))
	}
	return s, nil
}

// azureIdentity returns Azure's default credential, or nil where it gives no
// token or the token would travel in plain text: a public container needs none.
// Why there is none is not kept, as the error can quote a credential helper.
func azureIdentity(ctx context.Context, server string) azcore.TokenCredential {
	if !isHTTPS(server) {
		return nil
	}
	// The chain keeps the SDK's own HTTP client, which gives up quickly where
	// there is no metadata service.
	identity, err := azidentity.NewDefaultAzureCredential(nil)
	if err == nil {
		_, err = identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{azureScope}})
	}
	if err != nil {
		return nil
	}
	return discreetIdentity{identity}
}

// discreetIdentity drops the text of a failure to renew a token.
type discreetIdentity struct{ source azcore.TokenCredential }

func (d discreetIdentity) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := d.source.GetToken(ctx, options)
	if err != nil {
		return azcore.AccessToken{}, errNoRenewal
	}
	return token, nil
}
