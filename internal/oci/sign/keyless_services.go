package sign

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	openapi "github.com/go-openapi/runtime/client"
	"github.com/go-openapi/strfmt"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	"github.com/sigstore/rekor/pkg/generated/client/entries"
	"github.com/sigstore/sigstore-go/pkg/root"
	sigstore "github.com/sigstore/sigstore-go/pkg/sign"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	maxAnswerSize = 1 << 20
	// serviceTimeout bounds one call, with the transport's retries.
	serviceTimeout = 2 * time.Minute
)

// services are the parts of a Sigstore that signing writes to.
type services struct {
	transport http.RoundTripper
	fulcio    *url.URL
	// logs is never empty.
	logs []*url.URL
}

// selectServices takes Rekor v1 only: a legacy signature needs the log's
// signed time of entry, which v2 does not give.
func selectServices(config *root.SigningConfig, opts KeylessOptions) (services, error) {
	unusable := func(what string, err error) (services, error) {
		return services{}, report.Errorf(report.RuleKeyless, report.Place{File: opts.SigningConfig},
			"the signing config has no usable %s: %w", what, err).
			Fix("use one that lists a current Fulcio and a current Rekor, both with majorApiVersion 1 and an https URL")
	}
	var s services
	now, v1 := time.Now(), []uint32{1}
	fulcio, err := root.SelectService(config.FulcioCertificateAuthorityURLs(), v1, now)
	if err == nil {
		s.fulcio, err = secureURL(fulcio.URL)
	}
	if err != nil {
		return unusable("Fulcio", err)
	}
	logs, err := root.SelectServices(config.RekorLogURLs(), config.RekorLogURLsConfig(), v1, now)
	if err != nil {
		return unusable("Rekor", err)
	}
	for _, log := range logs {
		address, err := secureURL(log.URL)
		if err != nil {
			return unusable("Rekor", err)
		}
		s.logs = append(s.logs, address)
	}
	s.transport, err = transport.New(opts.Network.Transport)
	return s, err
}

// certify trades a token for a certificate of key.
func (s services) certify(ctx context.Context, key sigstore.Keypair, token string) (*x509.Certificate, error) {
	fulcio := sigstore.NewFulcio(&sigstore.FulcioOptions{
		BaseURL: strings.TrimSuffix(s.fulcio.String(), "/"), Timeout: -1, Transport: serviceClient(ctx, s.transport).Transport,
	})
	var cert *x509.Certificate
	der, err := fulcio.GetCertificate(ctx, key, &sigstore.CertificateProviderOptions{IDToken: token})
	if err == nil {
		cert, err = x509.ParseCertificate(der)
	}
	if err != nil {
		return nil, report.Remotef("cannot get a certificate from Fulcio at %s: %w", transport.Redact(s.fulcio.String()), transport.Cause(err)).
			Fix("run the command again; if the token was refused, check that its audience is sigstore, that it has not expired, " +
				"and that this Fulcio trusts its issuer")
	}
	return cert, nil
}

// log adds an entry of each log to b.
func (s services) log(ctx context.Context, b *protobundle.Bundle, certificatePEM []byte) error {
	for _, address := range s.logs {
		// Rekor answers a repeated request with a conflict that leads to the entry.
		client := serviceClient(ctx, s.transport, http.StatusCreated, http.StatusConflict)
		api := openapi.NewWithClient(address.Host, address.Path, []string{address.Scheme}, client)
		api.Debug = false // the variable DEBUG would have it print
		log := sigstore.NewRekor(&sigstore.RekorOptions{Client: provingLog{entries.New(api, strfmt.Default)}, Timeout: serviceTimeout})
		if err := log.GetTransparencyLogEntry(ctx, certificatePEM, b); err != nil {
			return report.Remotef("cannot record the signature in Rekor at %s: %w", transport.Redact(address.String()), transport.Cause(err)).
				Fix("run the command again")
		}
	}
	return nil
}

// provingLog turns an answer without a proof, on which sigstore-go panics, into an error.
type provingLog struct{ sigstore.RekorClient }

// CreateLogEntry implements sigstore.RekorClient.
func (l provingLog) CreateLogEntry(
	params *entries.CreateLogEntryParams, opts ...entries.ClientOption,
) (*entries.CreateLogEntryCreated, error) {
	created, err := l.RekorClient.CreateLogEntry(params, opts...)
	if err != nil {
		return nil, err
	}
	proof := created.Payload[created.ETag].Verification
	if proof == nil || proof.InclusionProof == nil || created.Payload.Validate(strfmt.Default) != nil {
		return nil, errors.New("the answer holds no entry with a proof of inclusion")
	}
	return created, nil
}

// secureURL refuses an address to which a token would travel in the clear.
func secureURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err == nil && (u.Scheme == "https" || u.Scheme == "http" && transport.IsLoopback(u.Host)) {
		return u, nil
	}
	return nil, fmt.Errorf("%q is not an https URL", transport.Redact(address))
}

// serviceClient binds requests to ctx, which Sigstore's clients do not all do,
// and makes an error of any status but 200 and those expected. So no redirect
// takes a token elsewhere, and no answer is quoted with a token in it.
func serviceClient(ctx context.Context, base http.RoundTripper, expected ...int) *http.Client {
	return &http.Client{Transport: transport.Func(func(req *http.Request) (*http.Response, error) {
		resp, err := base.RoundTrip(req.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		if resp.StatusCode == http.StatusOK || slices.Contains(expected, resp.StatusCode) {
			return resp, nil
		}
		defer func() { _ = resp.Body.Close() }()
		status := fmt.Sprintf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
		var answer struct{ Message string }
		if json.NewDecoder(io.LimitReader(resp.Body, maxAnswerSize)).Decode(&answer) != nil || answer.Message == "" {
			return nil, errors.New(status)
		}
		if token, ok := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer "); ok {
			answer.Message = strings.ReplaceAll(answer.Message, token, "[token]")
		}
		return nil, fmt.Errorf("%s: %.300q", status, answer.Message)
	})}
}
