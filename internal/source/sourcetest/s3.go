package sourcetest

import (
	"fmt"
	"html"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// S3Options configures StartS3.
type S3Options struct {
	// AccessKey is required of clients when set. Signatures are not verified.
	AccessKey string
	// Prefix, when set, denies everything but listing and getting the keys
	// that start with it.
	Prefix string
	// PageSize caps each page of a listing when set.
	PageSize int
	// Versioned makes buckets keep old versions.
	Versioned bool
	TLS       bool
	Wrap      Middleware
}

// S3 is a stand-in for an S3 server with path-style addresses.
type S3 struct {
	*Server
	t       testing.TB
	opts    S3Options
	backend *s3mem.Backend
	fake    http.Handler
}

// StartS3 starts a server with no buckets.
func StartS3(t testing.TB, opts S3Options) *S3 {
	t.Helper()
	s := &S3{t: t, opts: opts, backend: s3mem.New()}
	s.fake = gofakes3.New(s.backend).Server()
	s.Server = serve(t, http.HandlerFunc(s.handle), opts.TLS, opts.Wrap)
	return s
}

// Put stores an object under any key at all, and creates its bucket if needed.
// Like Delete, it may be called from a Middleware.
func (s *S3) Put(bucket, key, data string) {
	s.t.Helper()
	if err := s.backend.CreateBucket(bucket); err != nil && !gofakes3.IsAlreadyExists(err) {
		s.t.Error(err)
	}
	if s.opts.Versioned {
		if err := s.backend.SetVersioningConfiguration(bucket, gofakes3.VersioningConfiguration{Status: gofakes3.VersioningEnabled}); err != nil {
			s.t.Error(err)
		}
	}
	if _, err := s.backend.PutObject(bucket, key, map[string]string{}, strings.NewReader(data), int64(len(data)), nil); err != nil {
		s.t.Error(err)
	}
}

// Delete removes an object.
func (s *S3) Delete(bucket, key string) {
	s.t.Helper()
	if _, err := s.backend.DeleteObject(bucket, key); err != nil {
		s.t.Error(err)
	}
}

// handle adds what gofakes3 lacks: access rules, short pages and If-Match.
func (s *S3) handle(w http.ResponseWriter, r *http.Request) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	query := r.URL.Query()
	scope := key
	if key == "" {
		scope = query.Get("prefix")
	}
	switch authorization := r.Header.Get("Authorization"); {
	case s.opts.AccessKey != "" && !strings.Contains(authorization, "Credential="+s.opts.AccessKey+"/"):
		// The answer repeats the secrets, so that tests catch a client that prints it.
		refuse(w, http.StatusForbidden, "InvalidAccessKeyId", authorization+" "+r.Header.Get("X-Amz-Security-Token"))
	case s.opts.Prefix != "" && (r.Method != http.MethodGet || !strings.HasPrefix(scope, s.opts.Prefix)):
		refuse(w, http.StatusForbidden, "AccessDenied", "outside the allowed prefix")
	case s.differs(bucket, key, r.Header.Get("If-Match")):
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "the ETag differs")
	default:
		if key == "" && s.opts.PageSize > 0 {
			query.Set("max-keys", strconv.Itoa(s.opts.PageSize))
			r.URL.RawQuery = query.Encode()
		}
		s.fake.ServeHTTP(w, r)
	}
}

func (s *S3) differs(bucket, key, etag string) bool {
	if etag == "" {
		return false
	}
	object, err := s.backend.HeadObject(bucket, key)
	return err == nil && gofakes3.FormatETag(object.Hash) != etag
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, html.EscapeString(message))
}
