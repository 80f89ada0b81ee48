package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// ErrNotFound is in the chain of an error about a tag, manifest or blob that
// does not exist. A denied request is never reported as one.
var ErrNotFound = errors.New("not found")

func notFound(address string) *report.Error {
	return report.Errorf(report.RuleNotFound, report.Place{}, "%s was %w", address, ErrNotFound)
}

type hostError struct{ error }

func (e hostError) Unwrap() error { return e.error }

func hostWide(err error) error { return hostError{err} }

// IsHostWide reports whether err would meet other repositories of the registry
// too, so that trying them only costs time and repeats the message.
func IsHostWide(err error) bool {
	_, ok := errors.AsType[hostError](err)
	return ok
}

// answerError is a status that the registry refused a request with.
type answerError struct {
	answer *ggcr.Error
	text   string
}

func (e *answerError) Error() string { return e.text }
func (e *answerError) As(target any) bool {
	return errors.As(e.answer, target) // not Unwrap: its text holds the URL and the raw body
}

func readAnswer(resp *http.Response) *ggcr.Error {
	if answer, ok := errors.AsType[*ggcr.Error](ggcr.CheckError(resp)); ok {
		return answer
	}
	return &ggcr.Error{StatusCode: resp.StatusCode, Request: resp.Request} // the body broke off
}

func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*ggcr.Error](err)
	return ok && slices.Contains(statuses, answer.StatusCode)
}

func hasCode(err error, codes ...ggcr.ErrorCode) bool {
	answer, ok := errors.AsType[*ggcr.Error](err)
	return ok && slices.ContainsFunc(answer.Errors, func(d ggcr.Diagnostic) bool { return slices.Contains(codes, d.Code) })
}

// isAbsent reports whether the registry itself, and not its token service, answered 404.
func isAbsent(err error) bool { return hasStatus(err, http.StatusNotFound) && !IsHostWide(err) }

// refusal explains a status that is not a success.
func (s *session) refusal(action string, answer *ggcr.Error) error {
	status := answer.StatusCode
	text := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
	for _, d := range answer.Errors {
		text += " (" + s.quote(d.String()) + ")"
	}
	err := report.Remotef("cannot %s: registry %s answered %w", action, s.host, &answerError{answer, text})
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		err.Cause = report.CauseDenied
	}
	switch {
	case status == http.StatusUnauthorized:
		return hostWide(err.Fix("%s", s.loginRemedy()))
	case status == http.StatusForbidden:
		return err.Fix("%s", s.loginRemedy())
	case status == http.StatusTooManyRequests:
		return hostWide(err.Fix("wait for the registry's rate limit to pass, then run the command again"))
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return hostWide(err.Fix("run the command again when the registry has recovered"))
	case hasCode(answer, ggcr.NameUnknownErrorCode):
		return err.Fix("check the repository's name; some registries, such as ECR, need it created before the first push")
	}
	return err
}

func (s *session) loginRemedy() string {
	switch l := s.currentLogin(); {
	case s.settings.Login != nil:
		return fmt.Sprintf("check that the cloud identity of this run has this right on %s, and that the repository's name is correct", s.host)
	case l.err != nil:
		return "mend Docker's credentials, which could not be read: " + s.quote(l.err.Error())
	case l.header() == "" && l.IdentityToken == "":
		return fmt.Sprintf("log in with `docker login %s`: no credentials were found for this host", s.host)
	}
	return fmt.Sprintf("check that the credentials for %s are current and have this right, and that the repository's name is correct", s.host)
}

// explain describes a request that got no answer.
func (s *session) explain(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if ours, ok := errors.AsType[*report.Error](err); ok {
		return hostWide(ours)
	}
	host, subject := s.host, "registry "+s.host
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		if u, err := url.Parse(urlErr.URL); err == nil && !s.isOwn(u) {
			host, subject = u.Host, fmt.Sprintf("%s, which serves registry %s,", u.Host, s.host)
		}
		err = urlErr.Err
	}
	err = transport.Scrub(err)
	var problem *report.Error
	switch {
	case ctx.Err() != nil:
		problem = report.Remotef("%s did not answer in time: %w", subject, ctx.Err()).Fix("run the command again, or raise --timeout")
	case transport.IsNotTLS(err):
		problem = report.Remotef("%s does not speak HTTPS", subject).Fix("%s", plainHTTPRemedy(host))
	case transport.IsUntrusted(err):
		problem = report.Remotef("%s is not trusted: %w", subject, err).
			Fix("if a private CA signed its certificate, add `registries: {%q: {caFile: FILE}}` to the config", host)
	case strings.Contains(err.Error(), "tls: certificate required"), strings.Contains(err.Error(), "tls: bad certificate"):
		problem = report.Remotef("%s wants a client certificate that it trusts: %w", subject, err).
			Fix("add `registries: {%q: {certFile: FILE, keyFile: FILE}}` to the config", host)
	case transport.IsUnreachable(err):
		problem = report.Remotef("%s cannot be reached: %w", subject, err).Fix("check the host, the port and the network")
		if !strings.Contains(host, ":") && !s.settings.PlainHTTP && !transport.IsLoopback(host) {
			problem.Remedy += "; a registry without TLS needs `plainHTTP: true`"
		}
	default:
		problem = report.Remotef("a request to %s failed: %w", strings.TrimSuffix(subject, ","), transport.Plain(err)).Fix("run the command again")
		// In TLS 1.3 a server refuses a certificate after the handshake, and its reset can overtake the reason.
		if s.scheme == "https" && s.login.Load() == nil {
			problem.Remedy += "; a registry that drops every connection may want a client certificate, in `certFile` and `keyFile`"
		}
	}
	return hostWide(problem)
}

func plainHTTPRemedy(host string) string {
	return fmt.Sprintf("to send data and credentials unencrypted, add `registries: {%q: {plainHTTP: true}}` to the config, or pass --insecure-registry without one", host)
}

var authorizationRE = regexp.MustCompile(`\b(Basic|Bearer) [\w.~+/=-]{12,}`)

// quote makes a server's words fit to print: one short line, without
// credentials that it may have echoed.
func (s *session) quote(text string) string {
	const maxRunes = 300
	text = transport.Mask(text, s.currentLogin().secrets()...)
	return transport.OneLine(authorizationRE.ReplaceAllString(text, "$1 ***"), maxRunes)
}
