package sourcetest

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/api/storage/v1"
)

// StartGCS starts a stand-in for the JSON API of Google Cloud Storage.
func StartGCS(t testing.TB, opts StoreOptions) *Store {
	t.Helper()
	s := newStore(opts)
	s.Server = serve(t, http.HandlerFunc(s.handleGCS), opts.TLS, opts.Wrap)
	return s
}

func (s *Store) handleGCS(w http.ResponseWriter, r *http.Request) {
	rest, known := strings.CutPrefix(r.URL.Path, "/storage/v1/b/gitops/o")
	key, query := strings.TrimPrefix(rest, "/"), r.URL.Query()
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	generation, _ := strconv.Atoi(query.Get("generation"))
	refuse := func(status int, reason string) {
		w.WriteHeader(status)
		// The answer repeats the token, so that tests catch a client that prints it.
		_, _ = fmt.Fprintf(w, `{"error": {"code": %d, "message": %q, "errors": [{"reason": %q}]}}`, status, token, reason)
	}
	switch blob, found := s.get(key, generation); {
	case !known:
		refuse(http.StatusNotFound, "notFound")
	case !s.allows(token, cmp.Or(key, query.Get("prefix"))):
		refuse(http.StatusForbidden, "forbidden")
	case key == "":
		blobs, next := s.page(query.Get("prefix"), query.Get("pageToken"))
		page := storage.Objects{Kind: "storage#objects", NextPageToken: next}
		for _, b := range blobs {
			page.Items = append(page.Items, &storage.Object{
				Name: b.key, Size: uint64(len(b.Data)), Generation: int64(b.version), Etag: fmt.Sprintf("CL%d=", b.version),
			})
		}
		_ = json.NewEncoder(w).Encode(page)
	case !found:
		refuse(http.StatusNotFound, "notFound")
	default:
		w.Header().Set("X-Goog-Generation", strconv.Itoa(blob.version))
		var body io.Reader = strings.NewReader(blob.Data)
		if blob.Gzipped && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			w.Header().Set("Content-Encoding", "gzip")
		} else if blob.Gzipped {
			var err error
			if body, err = gzip.NewReader(body); err != nil {
				refuse(http.StatusInternalServerError, "backendError")
				return
			}
		}
		_, _ = io.Copy(w, body)
	}
}

// GoogleLogin sets Application Default Credentials for the rest of the test.
// Their token server grants token, or refuses them when it is "".
func GoogleLogin(t testing.TB, token, refreshToken string) {
	t.Helper()
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if token == "" || r.FormValue("refresh_token") != refreshToken {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, `{"error": "invalid_grant", "error_description": %q}`, refreshToken)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, token)
	}), false, nil)
	file := filepath.Join(t.TempDir(), "credentials.json")
	must(t, os.WriteFile(file, fmt.Appendf(nil,
		`{"type": "authorized_user", "client_id": "id", "client_secret": "public", "refresh_token": %q, "token_uri": %q}`,
		refreshToken, server.URL), 0o600))
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
}
