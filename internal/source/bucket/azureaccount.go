package bucket

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// The variables that the Azure CLI reads.
const (
	azureAccountEnv    = "AZURE_STORAGE_ACCOUNT"
	azureKeyEnv        = "AZURE_STORAGE_KEY"
	azureSASEnv        = "AZURE_STORAGE_SAS_TOKEN"
	azureConnectionEnv = "AZURE_STORAGE_CONNECTION_STRING"
)

const azureSuffix = "core.windows.net"

var azureAccountRE = regexp.MustCompile(`^[a-z0-9]{3,24}$`)

// azureAccount is a storage account, and the secret for it if there is one.
type azureAccount struct {
	// server has no query and does not end in a slash.
	server   string
	name     string
	key, sas string
}

// findAzureAccount takes the secret that auth names, else a connection string,
// else a key or a SAS token. Variables that speak of another account than the
// source's are left alone, so that no secret goes to the wrong one.
func findAzureAccount(spec config.Source, env driver.Env) (azureAccount, error) {
	getenv := func(name string) string { return strings.TrimSpace(env.Getenv(name)) }
	a := azureAccount{server: strings.TrimRight(spec.Endpoint, "/")}
	ambient := getenv(azureAccountEnv)
	a.name = cmp.Or(accountAt(a.server), ambient)

	if auth := spec.Auth; auth.AccessKeyEnv != "" {
		var nameErr, keyErr error
		a.name, nameErr = env.Secret(auth.AccessKeyEnv, auth.Of("accessKeyEnv"))
		a.key, keyErr = env.Secret(auth.SecretKeyEnv, auth.Of("secretKeyEnv"))
		if err := errors.Join(nameErr, keyErr); err != nil {
			return a, err
		}
	} else if connection, ok := parseConnectionString(getenv(azureConnectionEnv)); !ok {
		return a, report.Errorf(report.RuleCredentials, spec.Of("bucket"), "%s is not a connection string for Blob Storage", azureConnectionEnv).
			Fix("give it an AccountName or a BlobEndpoint without a query, or unset it")
	} else if connection.server != "" && connection.isFor(a) {
		return connection, nil
	} else if !differ(ambient, a.name) {
		a.key, a.sas = getenv(azureKeyEnv), getenv(azureSASEnv)
	}

	switch {
	case a.server != "" && a.key == "":
	case a.name == "":
		return a, report.Errorf(report.RuleCredentials, spec.Of("bucket"), "the storage account is not known").
			Fix("set endpoint to https://ACCOUNT.blob.%s, or export %s", azureSuffix, azureAccountEnv)
	case !azureAccountRE.MatchString(a.name): // it may be the key, so it is not shown
		return a, report.Errorf(report.RuleCredentials, spec.Of("bucket"),
			"the name of the storage account is not 3 to 24 lower-case letters and digits").
			Fix("check endpoint, %s, or the variable that auth.accessKeyEnv names", azureAccountEnv)
	case a.server == "":
		a.server = "https://" + a.name + ".blob." + azureSuffix
	}
	return a, nil
}

// isFor reports whether a is the account wanted, as far as that is known.
func (a azureAccount) isFor(wanted azureAccount) bool {
	if wanted.server != "" {
		return strings.EqualFold(a.server, wanted.server)
	}
	return wanted.name == "" || wanted.name == a.name
}

// accountAt finds the account in https://ACCOUNT.blob.SUFFIX, or in an
// emulator's http://HOST/ACCOUNT. A custom domain names none.
func accountAt(server string) string {
	u, err := url.Parse(server)
	if err != nil {
		return ""
	}
	if host := strings.ToLower(u.Hostname()); strings.Contains(host, ".blob.") {
		name, _, _ := strings.Cut(host, ".")
		return strings.TrimSuffix(name, "-secondary")
	}
	return strings.Trim(u.Path, "/")
}

// parseConnectionString gives the zero account for "". The SDK's own parser is
// not exported, and the address must be known before the secret is used.
func parseConnectionString(text string) (a azureAccount, ok bool) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(field, "=")
		fields[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	a = azureAccount{server: strings.TrimRight(fields["blobendpoint"], "/"), key: fields["accountkey"], sas: fields["sharedaccesssignature"]}
	a.name = cmp.Or(fields["accountname"], accountAt(a.server))
	if a.server == "" && azureAccountRE.MatchString(a.name) {
		a.server = cmp.Or(fields["defaultendpointsprotocol"], "https") + "://" + a.name + ".blob." + cmp.Or(fields["endpointsuffix"], azureSuffix)
	}
	u, err := url.Parse(a.server)
	return a, text == "" || err == nil && u.Host != "" && !strings.ContainsAny(a.server, "@?")
}
