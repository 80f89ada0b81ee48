package cloudlogin

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Every secret in these tests starts with secret, which no error may hold.
const (
	secret     = "hunter2"
	password   = secret + "-registry"
	entraToken = secret + "-entra"
)

// isolate hides the host's credentials, and turns every metadata look-up off or
// towards the server that it starts, whose address it returns.
func isolate(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "GOOGLE_", "IDENTITY_", "IMDS_", "MSI_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
				must(t, os.Unsetenv(name))
			}
		}
	}
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "APPDATA": home, "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": server.URL, "AWS_MAX_ATTEMPTS": "1",
		"GCE_METADATA_HOST":       server.Listener.Addr().String(),
		"AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential", "IDENTITY_ENDPOINT": server.URL, "IDENTITY_HEADER": secret + "-header",
		"AZURE_CLIENT_ID": rand.Text(), // the SDK keeps an identity's token for the whole process
	} {
		t.Setenv(name, value)
	}
	return server.URL
}

func answer(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, format, args...)
}

func inAnHour() int64 { return time.Now().Add(time.Hour).Unix() }

// ecrAPI answers GetAuthorizationToken for requests signed for scope, which is REGION/SERVICE.
func ecrAPI(scope string) func(*testing.T, bool) {
	return func(t *testing.T, allow bool) {
		isolate(t, func(w http.ResponseWriter, r *http.Request) {
			data := fmt.Sprintf(`{"authorizationToken": %q, "expiresAt": %d}`, base64.StdEncoding.EncodeToString([]byte("AWS:"+password)),
				inAnHour())
			switch target := r.Header.Get("X-Amz-Target"); {
			case !allow || !strings.Contains(r.Header.Get("Authorization"), "/"+scope+"/aws4_request"):
				answer(w, http.StatusBadRequest, `{"__type": "AccessDeniedException", "message": "refused %s"}`, r.Header.Get("X-Amz-Security-Token"))
			case target == "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken":
				answer(w, http.StatusOK, `{"authorizationData": [%s]}`, data)
			case target == "SpencerFrontendService.GetAuthorizationToken":
				answer(w, http.StatusOK, `{"authorizationData": %s}`, data)
			default:
				t.Errorf("unexpected call %q", target)
			}
		})
		t.Setenv("AWS_REGION", "ap-south-1")
		t.Setenv("AWS_ACCESS_KEY_ID", secret+"-id")
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret+"-key")
		t.Setenv("AWS_SESSION_TOKEN", secret+"-session")
	}
}

func googleOAuth(t *testing.T, allow bool) {
	url := isolate(t, func(w http.ResponseWriter, r *http.Request) {
		if !allow || r.FormValue("grant_type") != "refresh_token" || r.FormValue("refresh_token") != secret+"-refresh" {
			answer(w, http.StatusBadRequest, `{"error": "invalid_grant", "error_description": "refused"}`)
			return
		}
		answer(w, http.StatusOK, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3599}`, password)
	})
	file := filepath.Join(t.TempDir(), "adc.json")
	must(t, os.WriteFile(file, fmt.Appendf(nil,
		`{"type": "authorized_user", "client_id": "c", "client_secret": "%s-client", "refresh_token": "%[1]s-refresh", "token_uri": %q}`,
		secret, url), 0o600))
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
}

func googleMetadata(t *testing.T, allow bool) {
	isolate(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasSuffix(r.URL.Path, "/service-accounts/default/token"):
			http.NotFound(w, r)
		case !allow || r.Header.Get("Metadata-Flavor") != "Google":
			http.Error(w, "refused", http.StatusForbidden)
		default:
			answer(w, http.StatusOK, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3599}`, password)
		}
	})
}

// azureIdentity is App Service's endpoint for managed identities.
func azureIdentity(t *testing.T, allow bool) {
	isolate(t, func(w http.ResponseWriter, r *http.Request) {
		resource := r.FormValue("resource")
		if !allow || resource != "https://containerregistry.azure.net" {
			answer(w, http.StatusBadRequest, `{"statusCode": 400, "message": "refused %s"}`, r.Header.Get("X-Identity-Header"))
			return
		}
		answer(w, http.StatusOK, `{"access_token": %q, "expires_on": "%d", "resource": %q, "token_type": "Bearer"}`,
			entraToken, inAnHour(), resource)
	})
}

// acrExchange adds ACR's token exchange to a registry.
func acrExchange(w http.ResponseWriter, r *http.Request, next http.Handler) {
	switch {
	case r.URL.Path != "/oauth2/exchange":
		next.ServeHTTP(w, r)
	case r.PostFormValue("grant_type") == "access_token" && r.PostFormValue("service") == r.Host &&
		r.PostFormValue("access_token") == entraToken:
		answer(w, http.StatusOK, `{"refresh_token": %q}`, password)
	default:
		answer(w, http.StatusUnauthorized, `{}`)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
