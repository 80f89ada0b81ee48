package transport

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	schemeRE = regexp.MustCompile(`^(?:[a-zA-Z][a-zA-Z0-9+.:-]*://|(?i:git::))`)
	// digestMarkRE matches the '@' of a digest or revision, which ends no user info.
	digestMarkRE = regexp.MustCompile(`^@sha(1|256|512):`)
	// domainMarkRE matches an '@' that a domain name and a path follow.
	domainMarkRE = regexp.MustCompile(`^@[\w.-]+\.[a-zA-Z]{2,}[:/]`)
)

// Address is a URL, or Git's user@host:path, cut where credentials may be.
// Each part keeps its punctuation, so together they give the text that was split.
type Address struct {
	// Scheme is empty, or such as "https://", "git::ssh://" or "git::".
	Scheme string
	// UserInfo is empty or ends in '@'.
	UserInfo string
	// Location is the host and the path.
	Location string
	// Query and Fragment are empty, or start with '?' and '#'.
	Query, Fragment string
}

// Redact returns an address without user info, query and fragment. It takes
// whatever SplitAddress does.
func Redact(address string) string {
	parts := SplitAddress(address)
	if parts.Location == "" && parts.UserInfo != "" {
		return parts.Scheme + "[redacted]"
	}
	return parts.Scheme + parts.Location
}

// SplitAddress cuts an address into its parts. Unlike url.Parse, it takes any
// text, such as a URL whose password has a '/', '?', '#' or '@' that is not escaped.
// Where it cannot tell a password from a query, all after the scheme is UserInfo.
func SplitAddress(address string) Address {
	parts := Address{Scheme: schemeRE.FindString(address)}
	rest := address[len(parts.Scheme):]
	end := userInfoEnd(rest, strings.HasSuffix(parts.Scheme, "://"))
	parts.UserInfo, rest = rest[:end], rest[end:]
	rest, parts.Fragment = cutBefore(rest, "#")
	parts.Location, parts.Query = cutBefore(rest, "?")
	return parts
}

// Elided is for a message that quotes what the user wrote: an ellipsis shows
// where the user info and the query were.
func (a Address) Elided() string {
	if a.UserInfo != "" {
		a.UserInfo = "…@"
	}
	if a.Query != "" {
		a.Query, a.Fragment = "?…", ""
	}
	return a.Scheme + a.UserInfo + a.Location + a.Query + a.Fragment
}

// userInfoEnd returns the length of the user info at the start of text.
func userInfoEnd(text string, isURL bool) int {
	authority, _ := cutBefore(text, "/?#")
	first, last := lastUserMark(authority), lastUserMark(text)
	if first == last || !strings.Contains(authority, ":") {
		return first + 1
	}

	// A later '@' belongs to the path or the query, unless a character of the
	// password has ended the authority early. That leaves no plausible host.
	host := authority[first+1:]
	_, err := url.Parse("//" + authority)
	isSCP := !isURL && first >= 0
	lacksPort := strings.HasSuffix(host, ":") && (isURL || strings.HasPrefix(text[len(authority):], "//"))
	isMalformed := !isSCP && err != nil || lacksPort
	hasBetterHost := !strings.Contains(host, ".") && !IsLoopback(host) && domainMarkRE.MatchString(text[last:])
	if !isMalformed && !hasBetterHost {
		return first + 1
	}
	if _, query := cutBefore(text[:last], "?#"); strings.Contains(query, "=") {
		return len(text)
	}
	return last + 1
}

// lastUserMark returns the index of the last '@' that may end user info, or -1.
func lastUserMark(text string) int {
	at := strings.LastIndex(text, "@")
	if at >= 0 && digestMarkRE.MatchString(text[at:]) {
		return lastUserMark(text[:at])
	}
	return at
}

// cutBefore splits text before the first of chars.
func cutBefore(text, chars string) (before, rest string) {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}
