package sign

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// stored is an artifact in a registry of its own. Each method is a separate run.
type stored struct {
	*registrytest.Registry
	t        *testing.T
	ref      ociref.Ref
	manifest pack.Blob
}

func store(t *testing.T, opts ...registrytest.Option) stored {
	return stored{Registry: registrytest.Start(t, opts...), t: t}.sibling("v1")
}

// sibling publishes another artifact in the same repository.
func (s stored) sibling(tag string) stored {
	s.ref = s.Repository("app").WithDigest(s.Publish("app", tag, nil,
		registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte(tag)}))
	m, err := s.client().Manifest(s.t.Context(), s.ref)
	noError(s.t, err)
	s.manifest = pack.Blob{MediaType: m.MediaType, Digest: m.Digest, Data: m.Raw}
	return s
}

func (stored) client() *registry.Client {
	return registry.New(registry.Options{Retry: transport.Retry{Attempts: 1, Backoff: time.Microsecond}})
}

func (s stored) artifact() artifact { return artifact{s.client(), s.ref} }

func (s stored) sign(by *Signer) ([]report.Finding, error) {
	return by.Ensure(s.t.Context(), s.client(), s.ref.Repository, s.manifest)
}

func (s stored) mustSign(by *Signer) {
	s.t.Helper()
	if warnings, err := s.sign(by); err != nil || len(warnings) > 0 {
		s.t.Errorf("signing: %v, %v", warnings, err)
	}
}

func (s stored) verify(by *Signer) (Verified, error) {
	return (&Policy{verifier: by.verifier}).Verify(s.t.Context(), s.client(), s.ref)
}

func (s stored) wantFormats(by *Signer, want string) {
	s.t.Helper()
	if got, err := s.verify(by); err != nil || strings.Join(got.Formats, " ") != want {
		s.t.Errorf("verified %v, %v; want %s", got.Formats, err, want)
	}
}

func freshSigner(t *testing.T) *Signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(t, err)
	signer, err := newKeySigner(key)
	noError(t, err)
	return signer
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSignaturesAddUpAndAreWrittenOnce(t *testing.T) {
	for hasAPI, opts := range map[bool][]registrytest.Option{false: nil, true: {registrytest.ReferrersAPI()}} {
		s, signers := store(t, opts...), []*Signer{freshSigner(t), freshSigner(t), freshSigner(t)}
		for _, signer := range signers {
			s.mustSign(signer)
		}
		s.Reset()
		for _, signer := range signers {
			s.mustSign(signer)
			s.wantFormats(signer, "legacy bundle")
		}
		if hasTag := s.Digest("app", registry.ReferrersTag(s.ref.Digest)) != ""; s.Writes() > 0 || hasTag == hasAPI {
			t.Errorf("API %t: %d repeated writes, fallback tag %t", hasAPI, s.Writes(), hasTag)
		}
		all, err := Attached(t.Context(), s.client(), s.ref.Repository, s.ref.Digest)
		if err != nil || len(all) != 4 || all[0].Signatures != 3 || all[3].Format != FormatBundle || all[3].Signatures != 1 {
			t.Errorf("API %t: attached %+v, %v", hasAPI, all, err)
		}
	}
}

func TestTheNextRunFinishesAfterAnyFailure(t *testing.T) {
	signer := freshSigner(t)
	for _, fault := range []registrytest.Hook{registrytest.Unavailable, registrytest.LoseAnswer} {
		for _, opts := range [][]registrytest.Option{nil, {registrytest.ReferrersAPI()}} {
			for n, hit := int32(1), true; hit; n++ {
				s := store(t, append(opts, registrytest.ImmutableTags())...)
				var seen atomic.Int32
				s.SetHook(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
					switch at := seen.Add(1); {
					case at < n:
						next.ServeHTTP(w, req)
					case at == n:
						fault(w, req, next)
					default:
						registrytest.Unavailable(w, req, next)
					}
				})
				warnings, err := s.sign(signer)
				if hit = seen.Load() >= n; hit != report.IsRemote(err) || len(warnings) > 0 {
					t.Fatalf("fault at request %d of %d: %v, %v", n, seen.Load(), warnings, err)
				}
				s.SetHook(nil)
				s.mustSign(signer)
				s.wantFormats(signer, "legacy bundle")
			}
		}
	}
}

func TestASignatureThatARacingJobDropsIsAddedAgain(t *testing.T) {
	for _, suffix := range []string{legacySuffix, ""} {
		s, ours, theirs := store(t), freshSigner(t), freshSigner(t)
		s.mustSign(theirs)
		tag := s.artifact().tag(suffix)
		stale, err := s.client().Manifest(t.Context(), s.ref.WithTag(tag))
		noError(t, err)
		var raced atomic.Bool
		s.SetHook(registrytest.When(
			func(req *http.Request) bool {
				return req.Method == http.MethodPut && strings.HasSuffix(req.URL.Path, tag) && !raced.Swap(true)
			},
			func(w http.ResponseWriter, req *http.Request, next http.Handler) {
				next.ServeHTTP(httptest.NewRecorder(), req)
				s.Put("app", tag, stale.MediaType, stale.Raw)
				w.WriteHeader(http.StatusCreated)
			}))
		s.mustSign(ours)
		s.wantFormats(ours, "legacy bundle")
		s.wantFormats(theirs, "legacy bundle")
		if !raced.Load() {
			t.Error("there was no race")
		}
	}
}

func TestARefusedBundleIsAnErrorWhenOthersHideTheLegacySignature(t *testing.T) {
	s, ours := store(t), freshSigner(t)
	s.mustSign(freshSigner(t))
	s.SetHook(registrytest.When(
		func(req *http.Request) bool {
			return req.Method == http.MethodPut && strings.Contains(req.URL.Path, "manifests/sha256:")
		},
		func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			registrytest.Refuse(w, http.StatusBadRequest, "MANIFEST_INVALID", "unknown media type")
		}))
	if _, err := s.sign(ours); err == nil || !strings.Contains(err.Error(), "hide a legacy signature") {
		t.Errorf("signing: %v", err)
	}
	if got, err := s.verify(ours); err != nil || len(got.Warnings) != 1 {
		t.Errorf("verifying: %+v, %v", got, err)
	}
}

func TestSignaturesOfAnotherDigestDoNotCount(t *testing.T) {
	for _, suffix := range []string{legacySuffix, ""} {
		signed, signer := store(t), freshSigner(t)
		signed.mustSign(signer)
		m, err := signed.client().Manifest(t.Context(), signed.ref.WithTag(signed.artifact().tag(suffix)))
		noError(t, err)
		s := signed.sibling("v2")
		s.Put("app", s.artifact().tag(suffix), m.MediaType, m.Raw)
		if _, err := s.verify(signer); !errors.Is(err, ErrNotSigned) || !strings.Contains(err.Error(), "signs another artifact") {
			t.Errorf("tag %q: %v", suffix, err)
		}
		s.mustSign(signer)
		s.wantFormats(signer, "legacy bundle")
	}
}

func TestAForeignTagIsNotOverwritten(t *testing.T) {
	for suffix, mediaType := range map[string]string{legacySuffix: "index", "": "manifest"} {
		s := store(t)
		tag := s.artifact().tag(suffix)
		held := s.Put("app", tag, "application/vnd.oci.image."+mediaType+".v1+json", []byte(`{"schemaVersion":2}`))
		if _, err := s.sign(freshSigner(t)); err == nil || s.Digest("app", tag) != held {
			t.Errorf("%s holds %s after %v", tag, s.Digest("app", tag), err)
		}
	}
}
