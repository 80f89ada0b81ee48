package transport

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var (
	schemeRE = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.:-]*://`)
	// addressRE finds URLs, and Git addresses of the form user@host:path.
	addressRE = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"<>]+|[\w.+%-]+(:[^\s"@/]*)?@[\w.-]+:[^\s"<>]+`)
	// pinRE finds the '@' of a digest or revision, which ends no user info.
	pinRE = regexp.MustCompile(`^@sha(1|256|512):`)
)

// Redact returns an address without user info, query and fragment. It also
// takes Git's user@host:path form and text that is no valid URL, of which it
// drops too much rather than too little.
func Redact(rawURL string) string {
	scheme := schemeRE.FindString(rawURL)
	rest := rawURL[len(scheme):]
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
	}
	at := lastUserMark(rest[:len(authority)])

	// An unescaped '/', '?' or '#' in a password ends the authority early and
	// leaves the rest of the password in what looks like a path or query.
	_, err := url.Parse("//" + authority)
	if last := lastUserMark(rest); last > at && err != nil && (scheme != "" || at < 0) {
		if strings.ContainsAny(rest[:last], "?#") {
			return scheme + "[redacted]"
		}
		at = last
	}
	rest = rest[at+1:]
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return scheme + rest
}

// lastUserMark returns the index of the last '@' that may end user info, or -1.
func lastUserMark(s string) int {
	at := strings.LastIndex(s, "@")
	if at >= 0 && pinRE.MatchString(s[at:]) {
		return lastUserMark(s[:at])
	}
	return at
}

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
