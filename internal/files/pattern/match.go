package pattern

import (
	"strings"
	"unicode/utf8"
)

// Match reports whether the clean path name matches, and what it captured.
// Where a name can be divided in several ways, earlier captures take the most.
func (p *Pattern) Match(name string, isDir bool) (Captures, bool) {
	if p.dirOnly && !isDir {
		return nil, false
	}
	captures := Captures{}
	if !matchSegments(p.segments, split(name), captures) {
		return nil, false
	}
	return captures, true
}

// MayMatchBelow reports whether a walk has to enter dir to find every match.
func (p *Pattern) MayMatchBelow(dir string) bool {
	parts := split(dir)
	for i, s := range p.segments {
		if s.anyDepth || i == len(parts) {
			return true
		}
		if !s.match(parts[i], Captures{}, func() bool { return true }) {
			return false
		}
	}
	return false
}

func split(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}

func matchSegments(segments []segment, parts []string, captures Captures) bool {
	if len(segments) == 0 || len(parts) == 0 {
		return len(segments) == len(parts)
	}
	first, rest := segments[0], segments[1:]
	if !first.anyDepth {
		return first.match(parts[0], captures, func() bool { return matchSegments(rest, parts[1:], captures) })
	}
	for skip := range len(parts) + 1 {
		if matchSegments(rest, parts[skip:], captures) {
			return true
		}
	}
	return false
}

// match tries each way in which s fits name until next accepts the captures.
func (s segment) match(name string, captures Captures, next func() bool) bool {
	if strings.HasPrefix(name, ".") && !strings.HasPrefix(s.tokens[0].literal, ".") {
		for _, t := range s.tokens {
			if t.name != "" {
				return false
			}
		}
	}
	return matchTokens(s.tokens, name, captures, next)
}

func matchTokens(tokens []token, text string, captures Captures, next func() bool) bool {
	if len(tokens) == 0 {
		return text == "" && next()
	}
	t := tokens[0]
	if literal := t.literal + captures[t.name]; literal != "" {
		rest, ok := strings.CutPrefix(text, literal)
		return ok && matchTokens(tokens[1:], rest, captures, next)
	}
	for n := len(text); n >= 0; n-- {
		if 0 < n && n < len(text) && !utf8.RuneStart(text[n]) {
			continue // the middle of a character
		}
		if t.name != "" {
			// A capture goes on to name directories, so "." and ".." must never be one.
			if n == 0 || text[0] == '.' {
				break
			}
			captures[t.name] = text[:n]
		}
		if matchTokens(tokens[1:], text[n:], captures, next) {
			return true
		}
	}
	delete(captures, t.name)
	return false
}
