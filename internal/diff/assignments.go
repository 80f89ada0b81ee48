package diff

import (
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/memo"
)

var (
	assignment = memo.Regexp(`([\w./-]+)(\\?["']\]?)?[ \t]*(=>|:=|[:=])[ \t]*`)
	firstWord  = memo.Regexp(`^\\?["']?([\w.-]+)`)
	// jsonLiteral is a value of JSON that has no quotes, with what ends it.
	jsonLiteral = memo.Regexp(`^(true|false|null|-?[0-9.]+)[,}]`)
	// blockHeader starts a YAML scalar whose text is on the lines below.
	blockHeader = memo.Regexp(`^(?:[!&]\S+ +)*[|>][-+0-9]*\s*(?:#.*)?$`)
	nestedEntry = memo.Regexp(`^["']?([\w./-]+)["']?:(?:[ \t]+|\r?$)`)
	// unbounded starts a value whose end, or whose real place, only a parser could tell: a YAML alias or a here-document.
	unbounded = memo.Regexp(`^(?:\*\w|(?:\$\(cat )?<<)`)
)

// lineMargin is what may stand before the text of a line, in a list or a comment too.
const lineMargin = " \t-#"

// assignments finds the values that a text in any format gives to credentials, such as YAML, JSON, TOML, INI or shell.
// It goes on after each value, so that it reads no part twice.
func (f *finder) assignments() {
	var (
		done, lineStart, scanned int
		margin                   = marginOf(f.text)
		// isNamed says that the last `name` was a credential's, so that the next `value` is one.
		isNamed     bool
		firstSpace  = strings.IndexAny(f.text, " \t\n")
		isMultiline = strings.Contains(f.text, "\n")
	)
	for _, m := range assignment().FindAllStringSubmatchIndex(f.text, -1) {
		name, start := f.text[m[2]:m[3]], m[1]
		if m[0] < done {
			continue
		}
		if i := strings.LastIndexByte(f.text[scanned:m[0]], '\n'); i >= 0 {
			lineStart = scanned + i + 1
			margin = marginOf(f.text[lineStart:])
		}
		scanned = m[0]
		if name == "name" {
			word := firstWord().FindStringSubmatch(f.text[start:])
			isNamed = word != nil && sops.IsCredentialName(word[1])
		}
		if !sops.IsCredentialName(name) && (name != "value" || !isNamed) {
			continue
		}
		startsLine := m[0] <= lineStart+margin+1
		// NAME:VALUE is also how images and ARNs are written. It assigns only at the start of a line in a file.
		isTight := f.text[m[3]:start] == ":" && start < len(f.text) && f.text[start] != '\n' && f.text[start] != '\r'
		if isTight && (!isMultiline || !startsLine) {
			continue
		}
		// Only in a command line does a space end the value.
		inCommand := !startsLine && firstSpace >= 0 && firstSpace < m[0] && f.text[m[6]] == '=' && (name[0] == '-' || name == strings.ToUpper(name))
		if literal := jsonLiteral().FindStringSubmatch(f.text[start:]); literal != nil && m[4] >= 0 {
			if done = start + len(literal[1]); literal[1] != "null" {
				f.hide(start, done)
			}
			continue
		}
		done, isNamed = f.value(start, margin, inCommand), false
	}
}

func marginOf(line string) int { return len(line) - len(strings.TrimLeft(line, lineMargin)) }

// value hides the value at start, whose line has that margin, and returns where it ends.
func (f *finder) value(start, margin int, inCommand bool) int {
	rest := f.text[start:]
	if unbounded().MatchString(rest) {
		f.hide(0, len(f.text))
		return len(f.text)
	}
	end := start + enclosed(rest)
	if end > start && (end == len(f.text) || strings.IndexByte(",;)}] \t\r\n", f.text[end]) >= 0) {
		f.hide(start, end)
		return end
	}
	if inCommand {
		end = max(end+len(shellWord().FindString(f.text[end:])), start+len(shellWord().FindString(rest)))
		f.hide(start, end)
		return end
	}
	end = f.endOfLine(end)
	value := f.text[start:end]
	if !blockHeader().MatchString(value) {
		f.hide(start, end)
	}
	return f.below(end, margin, strings.TrimSpace(value) == "")
}

// endOfLine returns the end of the line at from. A backslash continues it.
func (f *finder) endOfLine(from int) int {
	for {
		i := strings.IndexByte(f.text[from:], '\n')
		if i < 0 {
			return len(f.text)
		}
		if !strings.HasSuffix(strings.TrimSuffix(f.text[from:from+i], "\r"), `\`) {
			return from + i
		}
		from += i + 1
	}
}

// below hides the lines after end that are indented beyond margin, and returns where they end.
// Where they may be a collection, their keys and references stay readable.
func (f *finder) below(end, margin int, isCollection bool) int {
	for end < len(f.text) {
		next := f.endOfLine(end + 1)
		start := end + 1 + marginOf(f.text[end+1:next])
		line := f.text[start:next]
		if strings.TrimSpace(line) != "" && start-end-1 <= margin {
			break
		}
		entry := nestedEntry().FindStringSubmatch(line)
		switch {
		case !isCollection || entry == nil:
			f.hide(start, next)
		case !referenceKey().MatchString(entry[1]):
			f.hide(start+len(entry[0]), next)
		}
		end = next
	}
	return end
}

// enclosed returns the length of the quotes or brackets that text starts with, or 0. If they never close, that is all of it.
func enclosed(text string) int {
	for _, quote := range []string{`"""`, `'''`, `\"`, `"`, `'`, "`"} {
		if !strings.HasPrefix(text, quote) {
			continue
		}
		for i := len(quote); i < len(text); i++ {
			switch {
			case quote == `'` && strings.HasPrefix(text[i:], `''`):
				i++
			case strings.HasPrefix(text[i:], quote):
				return i + len(quote)
			case text[i] == '\\' && quote == `\"`:
				i += len(`\\"`)
			case text[i] == '\\' && quote[0] == '"':
				i++
			}
		}
		return len(text)
	}
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return 0
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"', '\'':
			i += enclosed(text[i:]) - 1
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
