package registry

import (
	"cmp"
	"context"
	"encoding/json"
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
// does not exist. A denied request is reported as one only as Lookup describes.
var ErrNotFound = errors.New("not found")

// ErrTooManyTags is in the chain of the refusal to give one manifest yet another tag.
var ErrTooManyTags = errors.New("the manifest has as many tags as the registry allows")

// ErrUnsigned is in the chain of the refusal to serve a manifest that exists and has no signature.
var ErrUnsigned = errors.New("the registry serves only signed manifests")

func notFound(address string) *report.Error {
	return report.Errorf(report.RuleNotFound, report.Place{}, "%s was %w", address, ErrNotFound)
}

type hostError struct{ error }

func (e hostError) Unwrap() error { return e.error }

func hostWide(err error) error { return hostError{err} }

// IsHostWide reports whether err would meet other repositories of the registry
// too, so that trying them only costs time and repeats the message.
func IsHostWide(err error) bool { return is[hostError](err) }

// sendError is the error of a request that got no answer, after all the attempts that it deserves.
type sendError struct {
	to *url.URL
	error
}

func (e sendError) Unwrap() error { return e.error }

// loginError comes from the library's login: from the token service, unless it holds a sendError.
type loginError struct{ error }

func (e loginError) Unwrap() error { return e.error }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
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

// registrySays reports whether the registry's own words for a refusal hold one of words, which are in lower case.
func registrySays(err error, words ...string) bool {
	answer, ok := errors.AsType[*ggcr.Error](err)
	return ok && slices.ContainsFunc(words, func(word string) bool {
		return strings.Contains(strings.ToLower(fmt.Sprint(answer.Errors)), word)
	})
}

// isDamage reports whether err is about an answer that came and was unusable, so that another may be better.
func isDamage(err error) bool {
	if is[*ggcr.Error](err) {
		return isLostUpload(err)
	}
	return !is[sendError](err) && !is[*report.Error](err) && !IsHostWide(err)
}

// failure words the error of an operation's last attempt.
func (op *operation) failure(ctx context.Context, err error) error {
	answer, refused := errors.AsType[*ggcr.Error](err)
	ours, worded := errors.AsType[*report.Error](err)
	login, inLogin := errors.AsType[loginError](err)
	switch {
	case IsHostWide(err):
		return err
	case refused && !inLogin:
		return op.refusal(op.action, answer)
	case refused && answer.StatusCode == http.StatusNotFound && !hasCode(answer, ggcr.NameUnknownErrorCode):
		// The token service is missing, which says nothing of the repository.
		return hostWide(op.refusal("log in for "+op.repo.Path, answer))
	case refused:
		return op.refusal("log in for "+op.repo.Path, answer)
	case is[sendError](err) || ctx.Err() != nil:
		return op.explain(ctx, err)
	case worded:
		return ours
	case inLogin:
		// The lines after the first quote the response, which may hold a token.
		reason, _, _ := strings.Cut(transport.Plain(login.error).Error(), "\n")
		if is[*json.SyntaxError](err) {
			reason = "the answer is a web page, or is cut short"
		}
		return hostWide(report.Remotef("registry %s gave no usable token: %s", op.host, op.quote(strings.TrimSuffix(reason, ":"))).
			Fix("check the registry's token service"))
	}

	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	side := "from"
	switch {
	case op.need == write:
		side = "at"
	case op.reply != nil && transport.IsWebPage(op.reply.Header, op.body):
		err = fmt.Errorf("%w: %w", transport.ErrWebPage, err)
	case op.reply != nil && transport.EndsUnmarked(op.reply):
		err = fmt.Errorf("%w: %w", transport.ErrCutShort, err)
	}
	return report.Remotef("cannot %s %s registry %s: %w", op.action, side, op.host, transport.Scrub(transport.Plain(err))).
		Fix("run the command again; if it persists, check the registry and any proxy before it")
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
	switch {
	case registrySays(answer, "number of tags per image"): // ECR calls it a denial
		return report.Remotef("%w: %w", ErrTooManyTags, err).
			Fix("remove old tags with `fluxpack clean --tag GLOB`, or change the content, which makes a new manifest")
	case status == http.StatusPreconditionFailed && registrySays(answer, "not signed"):
		return report.Remotef("%w: %w", ErrUnsigned, err).
			Fix("sign that manifest with cosign, or lift the project's policy for one run that signs")
	}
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
	const andName = ", and that the repository's name is correct"
	switch l := cmp.Or(s.login.Load(), &login{}); {
	case s.settings.Login != nil:
		return fmt.Sprintf("check that the cloud identity of this run has this right on %s%s", s.host, andName)
	case l.err != nil:
		return "mend Docker's credentials, which could not be read: " + s.quote(l.err.Error())
	case l.isAnonymous():
		return fmt.Sprintf("log in with `docker login %s`: no credentials were found for this host", s.host)
	}
	return fmt.Sprintf("check that the credentials for %s are current and have this right%s", s.host, andName)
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
	if unsent, ok := errors.AsType[sendError](err); ok {
		if !s.isOwn(unsent.to) {
			host, subject = unsent.to.Host, fmt.Sprintf("%s, which serves registry %s,", unsent.to.Host, s.host)
		}
		err = unsent.error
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
	case transport.WantsCertificate(err):
		problem = report.Remotef("%s wants a client certificate that it trusts: %w", subject, err).
			Fix("add `registries: {%q: {certFile: FILE, keyFile: FILE}}` to the config", host)
	case transport.IsUnreachable(err):
		problem = report.Remotef("%s cannot be reached: %w", subject, err).Fix("check the host, the port and the network")
		if !strings.Contains(host, ":") && !s.settings.PlainHTTP && !transport.IsLoopback(host) {
			problem.Remedy += "; a registry without TLS needs `plainHTTP: true`"
		}
	default:
		problem = report.Remotef("a request to %s failed: %w", strings.TrimSuffix(subject, ","), transport.Plain(err)).
			Fix("run the command again")
		// In TLS 1.3 a server refuses a certificate after the handshake, and its reset can overtake the reason.
		if s.scheme == "https" && s.login.Load() == nil {
			problem.Remedy += "; a registry that drops every connection may want a client certificate, in `certFile` and `keyFile`"
		}
	}
	return hostWide(problem)
}

func plainHTTPRemedy(host string) string {
	return fmt.Sprintf("to send data and credentials unencrypted, add `registries: {%q: {plainHTTP: true}}` to the config, "+
		"or pass --insecure-registry without one", host)
}

var authorizationRE = regexp.MustCompile(`\b(Basic|Bearer) [\w.~+/=-]{12,}`)

// quote makes a server's words fit to print: one short line, without
// credentials that it may have echoed.
func (s *session) quote(text string) string {
	const maxRunes = 300
	text = transport.Mask(text, s.login.Load().secrets()...)
	return transport.OneLine(authorizationRE.ReplaceAllString(text, "$1 ***"), maxRunes)
}
