package sign

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/sign/sigstoretest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/transport"
)

var (
	shopJob    = sigstoretest.Identity{Issuer: "https://issuer.test", Subject: "https://ci.test/team/shop"}
	shopDigest = sha256.Sum256([]byte("shop"))
	// loopbackOnly keeps every test away from the public Sigstore.
	loopbackOnly = transport.Options{
		Retry: transport.Retry{Attempts: 2, Backoff: time.Millisecond},
		Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if !transport.IsLoopback(addr) {
				return nil, errors.New("no network")
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		},
	}
)

func keylessOptions(s *sigstoretest.Sigstore, env map[string]string) KeylessOptions {
	return KeylessOptions{
		SigningConfig: s.SigningConfig, TrustedRoot: s.TrustedRoot,
		Getenv: func(name string) string { return env[name] }, Network: Network{Transport: loopbackOnly},
	}
}

func keylessSigner(t *testing.T, s *sigstoretest.Sigstore, env map[string]string) *Signer {
	t.Helper()
	signer, err := Keyless(t.Context(), keylessOptions(s, env))
	if err != nil {
		t.Fatal(err)
	}
	return signer
}

// bothFormats is what a producer makes for one digest.
type bothFormats struct {
	digest [32]byte
	legacy legacySignature
	bundle *bundle.Bundle
}

func signBothFormats(t *testing.T, signer *Signer) bothFormats {
	t.Helper()
	legacy, legacyErr := signer.producer.signLegacy(t.Context(), shopDigest[:])
	data, bundleErr := signer.producer.signBundle(t.Context(), fmt.Appendf(nil,
		`{"_type":"https://in-toto.io/Statement/v1","subject":[{"digest":{"sha256":"%x"}}],"predicateType":%q,"predicate":{}}`,
		shopDigest, signPredicate))
	b := new(bundle.Bundle)
	if err := errors.Join(legacyErr, bundleErr, b.UnmarshalJSON(data)); err != nil {
		t.Fatal(err)
	}
	return bothFormats{shopDigest, legacy, b}
}

// expect demands that v accepts both formats, or rejects both for a reason.
func (f bothFormats) expect(t *testing.T, v verifier, reason string) {
	t.Helper()
	check := func(id *Identity, err error) {
		t.Helper()
		_, undecided := errors.AsType[*report.Error](err)
		if reason == "" && (err != nil || *id != Identity(shopJob)) || reason != "" && (undecided || !strings.Contains(fmt.Sprint(err), reason)) {
			t.Errorf("got %v, %v; want the reason %q", id, err, reason)
		}
	}
	check(v.verifyLegacy(t.Context(), f.digest[:], f.legacy))
	check(v.verifyBundle(t.Context(), f.bundle, f.digest[:]))
}

func TestKeylessVerification(t *testing.T) {
	s := sigstoretest.Start(t)
	signer := keylessSigner(t, s, s.GitHubEnv(shopJob))
	impostor := signBothFormats(t, keylessSigner(t, s,
		s.GitLabEnv(sigstoretest.Identity{Issuer: shopJob.Issuer, Subject: "https://ci.test/other"})))
	for name, c := range map[string]struct {
		policy func(*config.Verify)
		change func(*bothFormats)
		reason string
	}{
		"anchored":      {},
		"not anchored":  {policy: func(v *config.Verify) { v.Issuer, v.Subject = "issuer", "team/.*" }},
		"other subject": {policy: func(v *config.Verify) { v.Subject = "/bank$" }, reason: `it is by "https://ci.test/team/shop"`},
		"other issuer":  {policy: func(v *config.Verify) { v.Issuer = "github" }, reason: `from the issuer "https://issuer.test"`},
		"other Sigstore": {policy: func(v *config.Verify) {
			v.TrustedRoot = sigstoretest.Start(t).TrustedRoot
		}, reason: "not enough verified log entries"},
		"other digest": {change: func(f *bothFormats) { f.digest[0]++ }, reason: "digest"},
		"no log entry": {reason: "no entry in a transparency log", change: func(f *bothFormats) {
			delete(f.legacy.annotations, entryAnnotation)
			f.bundle.VerificationMaterial.TlogEntries = nil
		}},
		"entry of another signature": {reason: "failed to verify log inclusion", change: func(f *bothFormats) {
			f.legacy.annotations[entryAnnotation] = impostor.legacy.annotations[entryAnnotation]
			f.bundle.VerificationMaterial.TlogEntries = impostor.bundle.VerificationMaterial.TlogEntries
		}},
		"no certificate": {reason: "no certificate", change: func(f *bothFormats) {
			delete(f.legacy.annotations, certificateAnnotation)
			f.bundle.VerificationMaterial.Content = nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			want := config.Verify{Issuer: `^https://issuer\.test$`, Subject: `^https://ci\.test/team/shop$`, TrustedRoot: s.TrustedRoot}
			signed := signBothFormats(t, signer)
			if c.policy != nil {
				c.policy(&want)
			}
			if c.change != nil {
				c.change(&signed)
			}
			v, err := identityPolicy(want, Network{Offline: true})
			if err != nil {
				t.Fatal(err)
			}
			signed.expect(t, v, c.reason)
		})
	}
}

func TestKeylessSignerRecognisesExactlyItsIdentity(t *testing.T) {
	s := sigstoretest.Start(t)
	signed := signBothFormats(t, keylessSigner(t, s, s.GitLabEnv(shopJob)))
	for id, reason := range map[sigstoretest.Identity]string{
		shopJob: "",
		{Issuer: shopJob.Issuer, Subject: "https://ci.test/team/sho"}: "it is by",
		{Issuer: "https://issuer.tes", Subject: shopJob.Subject}:      "it is by",
	} {
		signed.expect(t, keylessSigner(t, s, s.GitHubEnv(id)).verifier, reason)
	}
}

func TestKeylessCertificateIsSharedUntilItNearsItsEnd(t *testing.T) {
	for lifetime, renewed := range map[time.Duration]bool{10 * time.Minute: false, renewalMargin: true} {
		s := sigstoretest.Start(t)
		s.SetLifetime(lifetime)
		signer := keylessSigner(t, s, s.GitHubEnv(shopJob))
		if n := s.Requests(sigstoretest.Fulcio); n != 0 {
			t.Errorf("%d certificates before the first use", n)
		}
		first, second := signBothFormats(t, signer), signBothFormats(t, signer)
		certificates, tokens := s.Requests(sigstoretest.Fulcio), s.Requests(sigstoretest.OIDC)
		differ := first.legacy.annotations[certificateAnnotation] != second.legacy.annotations[certificateAnnotation]
		if differ != renewed || (certificates > 1) != renewed || tokens != certificates {
			t.Errorf("lifetime %s: %d certificates for %d tokens, differing: %t", lifetime, certificates, tokens, differ)
		}
	}
}

func TestKeylessServiceFailuresAreRemoteAndHideTokens(t *testing.T) {
	for service, name := range map[sigstoretest.Service]string{
		sigstoretest.OIDC: "GitHub Actions", sigstoretest.Fulcio: "Fulcio", sigstoretest.Rekor: "Rekor",
	} {
		for _, status := range []int{http.StatusUnauthorized, http.StatusServiceUnavailable, http.StatusCreated, http.StatusConflict} {
			s := sigstoretest.Start(t)
			s.Fail(service, status)
			_, err := keylessSigner(t, s, s.GitHubEnv(shopJob)).producer.signLegacy(t.Context(), nil)
			if text := fmt.Sprint(err); !report.IsRemote(err) || !strings.Contains(text, name) || strings.Contains(text, sigstoretest.TokenMark) {
				t.Errorf("%s answers %d: %v", name, status, err)
			}
		}
	}
}

func TestKeylessStopsWhenCancelled(t *testing.T) {
	s := sigstoretest.Start(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := keylessSigner(t, s, s.GitLabEnv(shopJob)).producer.signLegacy(ctx, nil)
	if !errors.Is(err, context.Canceled) || s.Requests(sigstoretest.Fulcio) != 0 {
		t.Errorf("got %v after %d requests", err, s.Requests(sigstoretest.Fulcio))
	}
}

func TestKeylessRefusesBadSetups(t *testing.T) {
	s := sigstoretest.Start(t)
	plain := maps.Clone(s.GitHubEnv(shopJob))
	plain[gitHubURLVariable] = "http://actions.test/?" + sigstoretest.TokenMark
	swapped := keylessOptions(s, s.GitLabEnv(shopJob))
	swapped.SigningConfig = s.TrustedRoot
	for want, opts := range map[string]KeylessOptions{
		"id-token: write": keylessOptions(s, map[string]string{"GITHUB_ACTIONS": "true"}),
		"id_tokens: {SIGSTORE_ID_TOKEN: {aud: sigstore}}": keylessOptions(s, map[string]string{"GITLAB_CI": "true"}),
		"use --sign-key":                 keylessOptions(s, nil),
		"does not hold an OIDC token":    keylessOptions(s, map[string]string{tokenVariable: sigstoretest.TokenMark}),
		"is not an https URL":            keylessOptions(s, plain),
		"cannot read the signing config": swapped,
	} {
		_, err := Keyless(t.Context(), opts)
		if text := fmt.Sprint(report.Findings(err)); report.IsRemote(err) || !strings.Contains(text, want) ||
			strings.Contains(text, sigstoretest.TokenMark) {
			t.Errorf("got %s, want %q", text, want)
		}
	}
}

func TestPublicRootComesFromTheCacheWhileItIsFresh(t *testing.T) {
	s := sigstoretest.Start(t)
	trusted, rootErr := os.ReadFile(s.TrustedRoot)
	signing, configErr := os.ReadFile(s.SigningConfig)
	if err := errors.Join(rootErr, configErr); err != nil {
		t.Fatal(err)
	}
	noNetwork := loopbackOnly
	noNetwork.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no network") }
	for _, c := range []struct {
		age     time.Duration // 0 for an empty cache
		offline bool
		rule    report.Rule
	}{
		{age: time.Hour},
		{age: 2 * publicMaxAge, offline: true},
		{age: 2 * publicMaxAge, rule: report.RuleRemote},
		{offline: true, rule: report.RuleOffline},
	} {
		network := Network{Cache: cache.New(t.TempDir()), Offline: c.offline, Transport: noNetwork}
		if c.age > 0 {
			if err := cache.Remember(network.Cache, publicRecord, publicInstance{trusted, signing, time.Now().Add(-c.age)}); err != nil {
				t.Fatal(err)
			}
		}
		_, _, err := network.public(t.Context())
		if (err == nil) != (c.rule == "") || err != nil && report.Findings(err)[0].Rule != c.rule {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
