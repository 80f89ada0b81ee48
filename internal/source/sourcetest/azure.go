package sourcetest

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

// AzureAccount is the one account of StartAzure. Its endpoint is URL/AzureAccount.
const AzureAccount = "team"

// StartAzure starts a stand-in for Azure Blob Storage. It accepts any
// signature by a key, as long as it is in the account's name.
func StartAzure(t testing.TB, opts StoreOptions) *Store {
	t.Helper()
	s := newStore(opts)
	s.Server = serve(t, http.HandlerFunc(s.handleAzure), opts.TLS, opts.Wrap)
	return s
}

func (s *Store) handleAzure(w http.ResponseWriter, r *http.Request) {
	rest, known := strings.CutPrefix(r.URL.Path, "/"+AzureAccount+"/gitops")
	key, query := strings.TrimPrefix(rest, "/"), r.URL.Query()
	secret := cmp.Or(query.Get("sig"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if strings.HasPrefix(secret, "SharedKey "+AzureAccount+":") {
		secret = s.opts.Secret
	}
	version, _ := strconv.Atoi(query.Get("versionid"))
	fail := func(status int, code string) {
		w.Header().Set("X-Ms-Error-Code", code)
		refuse(w, status, code, secret)
	}
	blob, found := s.get(key, version)
	etag := fmt.Sprintf(`"0x%d"`, blob.version)
	switch {
	case !known:
		fail(http.StatusNotFound, "ContainerNotFound")
	case !s.allows(secret, cmp.Or(key, query.Get("prefix"))):
		fail(http.StatusForbidden, "AuthenticationFailed")
	case query.Get("comp") == "list":
		blobs, next := s.page(query.Get("prefix"), query.Get("marker"))
		w.Header().Set("Content-Type", "application/xml")
		_, _ = io.WriteString(w, `<EnumerationResults ContainerName="gitops"><Blobs>`)
		for _, b := range blobs {
			_, _ = fmt.Fprintf(w, "<Blob><Name>%s</Name><Properties><Etag>0x%d</Etag><Content-Length>%d</Content-Length></Properties>",
				html.EscapeString(b.key), b.version, len(b.Data))
			if b.Folder && query.Get("include") == "metadata" {
				_, _ = io.WriteString(w, "<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>")
			}
			_, _ = io.WriteString(w, "</Blob>")
		}
		_, _ = fmt.Fprintf(w, "</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", html.EscapeString(next))
	case !found:
		fail(http.StatusNotFound, "BlobNotFound")
	case cmp.Or(r.Header.Get("If-Match"), etag) != etag:
		fail(http.StatusPreconditionFailed, "ConditionNotMet")
	default:
		w.Header().Set("ETag", etag)
		if s.opts.Versioned {
			w.Header().Set("X-Ms-Version-Id", strconv.Itoa(blob.version))
		}
		_, _ = io.WriteString(w, blob.Data)
	}
}

// AzureLogin gives the rest of the test a managed identity, as App Service
// does, that grants token for Azure Storage. The SDK keeps a token for as long
// as the process lives, so each token gets an identity of its own.
func AzureLogin(t testing.TB, token string) {
	t.Helper()
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "resource": "https://storage.azure.com", "expires_on": "%d"}`,
			token, time.Now().Add(time.Hour).Unix())
	}), false, nil)
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
	t.Setenv("AZURE_CLIENT_ID", "for-"+token)
	t.Setenv("IDENTITY_ENDPOINT", server.URL)
	t.Setenv("IDENTITY_HEADER", "unchecked")
}
