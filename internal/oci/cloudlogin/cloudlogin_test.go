package cloudlogin

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// pushAndPull reaches reg under the name host.
func pushAndPull(t *testing.T, reg *registrytest.Registry, host, provider string) error {
	const emptyBlob = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	login, _ := For(provider)
	client := registry.New(registry.Options{
		Hosts: map[string]registry.Host{host: {PlainHTTP: true, Login: login}}, Dial: reg.Dial, Retry: transport.Retry{Attempts: 1},
	})
	repo := ociref.Repository{Host: host, Path: "app"}
	if err := client.PutBlob(t.Context(), repo, emptyBlob, nil); err != nil {
		return err
	}
	reg.Publish("app", "v1", nil, registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte("x")})
	_, err := client.Content(t.Context(), repo.WithTag("v1"), "")
	return err
}

func wantError(t *testing.T, err error, remote bool, part string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", part)
	}
	text := fmt.Sprint(report.Findings(err))
	t.Log(text)
	if report.IsRemote(err) != remote || !strings.Contains(text, part) || strings.Contains(text+err.Error(), secret) {
		t.Errorf("want remote = %t, %q and no secret", remote, part)
	}
}

func TestLogin(t *testing.T) {
	for _, c := range []struct {
		provider, host, user string
		cloud                func(t *testing.T, allow bool)
	}{
		{"aws", "123456789012.dkr.ecr.eu-west-1.amazonaws.com", "AWS", ecrAPI("eu-west-1/ecr")},
		{"aws", "123456789012.dkr.ecr-fips.us-gov-west-1.amazonaws.com", "AWS", ecrAPI("us-gov-west-1/ecr")},
		{"aws", "123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn", "AWS", ecrAPI("cn-north-1/ecr")},
		{"aws", "public.ecr.aws", "AWS", ecrAPI("us-east-1/ecr-public")},
		{"aws", registrytest.RemoteHost, "AWS", ecrAPI("ap-south-1/ecr")},
		{"gcp", "europe-docker.pkg.dev", "oauth2accesstoken", googleOAuth},
		{"gcp", "gcr.io", "oauth2accesstoken", googleMetadata},
		{"azure", "team.azurecr.io", "00000000-0000-0000-0000-000000000000", azureIdentity},
	} {
		t.Run(c.host, func(t *testing.T) {
			auth := registrytest.BearerAuth
			if strings.Contains(c.host, ".dkr.") {
				auth = registrytest.BasicAuth
			}
			reg := registrytest.Start(t, auth(c.user, password), registrytest.WithHook(acrExchange))
			c.cloud(t, true)
			must(t, pushAndPull(t, reg, c.host, c.provider))

			stranger := registrytest.Start(t, auth("other", "other"), registrytest.WithHook(acrExchange))
			wantError(t, pushAndPull(t, stranger, c.host, c.provider), true, "cloud identity")

			c.cloud(t, false)
			wantError(t, pushAndPull(t, reg, c.host, c.provider), true, "refused")
		})
	}
}

func TestWithoutCredentials(t *testing.T) {
	reg := registrytest.Start(t)
	isolate(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("unexpected request %s", r.URL) })
	wantError(t, pushAndPull(t, reg, reg.Host, "aws"), false, "AWS_REGION")
	t.Setenv("AWS_REGION", "eu-west-1")
	wantError(t, pushAndPull(t, reg, reg.Host, "aws"), false, "AWS_PROFILE")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(os.Getenv("HOME"), "absent.json"))
	wantError(t, pushAndPull(t, reg, reg.Host, "gcp"), false, "absent.json")
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
	wantError(t, pushAndPull(t, reg, reg.Host, "azure"), false, "az login")
}

func TestAzureExchangeFails(t *testing.T) {
	azureIdentity(t, true)
	elsewhere := registrytest.Start(t)
	for part, exchange := range map[string]registrytest.Hook{
		"bad token ***": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			registrytest.Refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "bad token "+r.FormValue("access_token"))
		},
		"HTTP 307": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, "http://"+elsewhere.Host, http.StatusTemporaryRedirect)
		},
		"no usable token": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { answer(w, http.StatusOK, "{}") },
	} {
		isExchange := func(r *http.Request) bool { return r.URL.Path == "/oauth2/exchange" }
		reg := registrytest.Start(t, registrytest.WithHook(registrytest.When(isExchange, exchange)))
		wantError(t, pushAndPull(t, reg, reg.Host, "azure"), true, part)
	}
}

// hostRecorder notes where a request would go, and sends nothing.
type hostRecorder struct{ host string }

func (h *hostRecorder) Do(r *http.Request) (*http.Response, error) {
	h.host = r.URL.Host
	return nil, errors.New("not sent")
}

func TestECREndpoints(t *testing.T) {
	for _, c := range []struct {
		host, region string
		fips         bool
		want         string
	}{
		{"123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn", "cn-north-1", false, ".cn-north-1.amazonaws.com.cn"},
		{"123456789012.dkr.ecr-fips.us-east-2.amazonaws.com", "us-east-2", true, "ecr-fips.us-east-2.amazonaws.com"},
		{"123456789012.dkr-ecr.eu-west-1.on.aws", "eu-west-1", false, "ecr.eu-west-1.api.aws"},
	} {
		var sent hostRecorder
		cfg := aws.Config{Region: c.region, HTTPClient: &sent, RetryMaxAttempts: 1, Credentials: aws.AnonymousCredentials{}}
		if _, err := privateAccount(t.Context(), cfg, c.host, c.fips); !strings.HasSuffix(sent.host, c.want) {
			t.Errorf("%s logs in at %q, want %s (%v)", c.host, sent.host, c.want, err)
		}
	}
}
