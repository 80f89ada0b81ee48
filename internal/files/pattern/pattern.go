// Package pattern is the one pattern language of each, paths, split and fromPath.
//
//	apps/*/base      * is any part of one segment
//	apps/**/*.yaml   ** is any number of segments; at the end, at least one
//	apps/{app}.yaml  {name} captures a part of one segment, but no hidden name
//	apps/*/          a trailing slash matches directories only
//
// Everything else is literal, ${name} included. A backslash makes the next
// character literal. A name that is used twice must capture the same text.
package pattern

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Pattern is a parsed pattern. It is safe for concurrent use.
type Pattern struct {
	segments []segment
	names    []string
	dirOnly  bool
}

// segment is the part of a pattern between two slashes.
type segment struct {
	anyDepth bool
	tokens   []token
}

// token is literal text or, when that is empty, a wildcard that may have a name.
type token struct {
	literal string
	name    string
}

// Parse reads a pattern that starts at a root. "", "." and "/" are the root itself.
func Parse(text string) (*Pattern, error) {
	clean := path.Clean(strings.TrimLeft(text, "/"))
	if clean == ".." || strings.HasPrefix(clean, "../") {
		return nil, fmt.Errorf("%q leaves its root", text)
	}
	p := &Pattern{dirOnly: strings.HasSuffix(text, "/")}
	if clean == "." {
		return p, nil
	}
	for part := range strings.SplitSeq(clean, "/") {
		s, err := parseSegment(part)
		if err != nil {
			return nil, fmt.Errorf("%q %w", text, err)
		}
		for _, t := range s.tokens {
			if t.name != "" && !slices.Contains(p.names, t.name) {
				p.names = append(p.names, t.name)
			}
		}
		p.segments = append(p.segments, s)
	}
	return p, nil
}

func parseSegment(text string) (segment, error) {
	if text == "**" {
		return segment{anyDepth: true}, nil
	}
	var s segment
	addLiteral := func(literal string) {
		if n := len(s.tokens); n > 0 && s.tokens[n-1].literal != "" {
			s.tokens[n-1].literal += literal
		} else {
			s.tokens = append(s.tokens, token{literal: literal})
		}
	}
	for i := 0; i < len(text); i++ {
		name := NameAt(text, i)
		switch {
		case name != "":
			s.tokens = append(s.tokens, token{name: name})
			i += len(name) + 1
		case strings.HasPrefix(text[i:], "**"):
			return s, errors.New("has ** inside a name; it stands alone between slashes, as in **/*.yaml")
		case text[i] == '*':
			s.tokens = append(s.tokens, token{})
		case text[i] != '\\':
			addLiteral(text[i : i+1])
		case i+1 < len(text) && strings.ContainsRune(special, rune(text[i+1])):
			i++
			addLiteral(text[i : i+1])
		default:
			return s, errors.New("has a backslash; separate directories with / on every system")
		}
	}
	return s, nil
}

func (s segment) literal() (string, bool) {
	if len(s.tokens) != 1 {
		return "", false
	}
	return s.tokens[0].literal, s.tokens[0].literal != ""
}

// literalPrefix joins the leading segments that have no wildcard, and counts them.
func (p *Pattern) literalPrefix() (prefix string, segments int) {
	prefix = "."
	for i, s := range p.segments {
		name, ok := s.literal()
		if !ok {
			return prefix, i
		}
		prefix = path.Join(prefix, name)
	}
	return prefix, len(p.segments)
}

// Literal returns the one path that p matches, if it has no wildcard.
func (p *Pattern) Literal() (string, bool) {
	prefix, n := p.literalPrefix()
	if n < len(p.segments) {
		return "", false
	}
	return prefix, true
}

// Prefix returns the segments before the first wildcard, or ".": the path at which
// a search for p begins. It is the whole of a literal pattern.
func (p *Pattern) Prefix() string {
	prefix, _ := p.literalPrefix()
	return prefix
}

// DirOnly reports whether p ends in a slash.
func (p *Pattern) DirOnly() bool { return p.dirOnly }

// Names returns the names that p captures, in order.
func (p *Pattern) Names() []string { return p.names }
