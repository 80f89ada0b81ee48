package transport

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// addressRE finds URLs, and Git addresses of the form user@host:path.
var addressRE = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"<>]+|[\w.+%-]+(:[^\s"@/]*)?@[\w.-]+:[^\s"<>]+`)

// Scrub returns err with every address in its text redacted. errors.Is and
// errors.As still see the original.
func Scrub(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 0 && text == errors.Join(joined.Unwrap()...).Error() {
		var members []error
		for _, member := range joined.Unwrap() {
			members = append(members, Scrub(member))
		}
		return errors.Join(members...)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		// This address is known exactly, even if it holds spaces or quotes.
		text = strings.ReplaceAll(text, strconv.Quote(urlErr.URL), strconv.Quote(Redact(urlErr.URL)))
		if urlErr.Op == "parse" && Redact(urlErr.URL) != urlErr.URL {
			// The parser quotes the part that it stumbled on, which may be the password.
			text = strings.ReplaceAll(text, urlErr.Err.Error(), "not a valid URL")
		}
	}
	text = addressRE.ReplaceAllStringFunc(text, func(match string) string {
		address := strings.TrimRight(match, `.,:;)'\`)
		return Redact(address) + match[len(address):]
	})
	if text == err.Error() {
		return err
	}
	return &scrubbedError{text: text, cause: err}
}

// Cause is Scrub without the method and URL that net/http puts before an error.
func Cause(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return Scrub(err)
}

// Mask removes secrets, of which some may be empty, and the credentials of every
// address from a server's words. A server may echo what it was sent.
func Mask(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return Scrub(errors.New(text)).Error()
}

// OneLine makes a server's words one printable line, cut after maxRunes.
func OneLine(text string, maxRunes int) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return text
}

// scrubbedError has no Unwrap, so that code that walks a chain to print its
// links cannot come upon the original text.
type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string        { return e.text }
func (e *scrubbedError) Is(target error) bool { return errors.Is(e.cause, target) }
func (e *scrubbedError) As(target any) bool   { return errors.As(e.cause, target) }
