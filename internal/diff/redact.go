package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// span is a range of bytes.
type span struct{ start, end int }

// redacted is a text of which some parts can be compared, but not printed.
type redacted struct {
	shown  string
	hidden []string
}

// MarshalYAML implements yaml.Marshaler.
func (r redacted) MarshalYAML() (any, error) { return r.shown, nil }

// redact hides the spans of text, which may overlap.
func redact(text string, spans []span) any {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := []span{spans[0]}
	for _, s := range spans[1:] {
		if last := &merged[len(merged)-1]; s.start <= last.end {
			last.end = max(last.end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	var shown strings.Builder
	var hidden []string
	done := 0
	for _, s := range merged {
		shown.WriteString(text[done:s.start] + maskedText)
		hidden, done = append(hidden, text[s.start:s.end]), s.end
	}
	shown.WriteString(text[done:])
	if strings.TrimSpace(shown.String()) == maskedText {
		return masked{text}
	}
	return redacted{shown.String(), hidden}
}

func isRedacted(v any) bool {
	_, ok := v.(redacted)
	return ok
}

// asRedacted takes a string, or what is redacted already.
func asRedacted(v any) redacted {
	if text, ok := v.(string); ok {
		return redacted{shown: text}
	}
	r, _ := v.(redacted)
	return r
}

// align returns what can be shown of two texts that differ, and whether that hides a change.
func align(a, b redacted) (before, after string, hidesChange bool) {
	// What is secret on one side is so on the other, where it may not be known as such.
	switch {
	case len(a.hidden) < len(b.hidden):
		a.shown = sharedWords(a.shown, b.shown)
	case len(a.hidden) > len(b.hidden):
		b.shown = sharedWords(b.shown, a.shown)
	default:
		hidesChange = !slices.Equal(a.hidden, b.hidden)
	}
	return a.shown, b.shown, hidesChange || a.shown == b.shown
}

// redactedField completes f for two values that differ, of which one at least is redacted.
func redactedField(f report.Field, before, after any) report.Field {
	isText := func(v any) bool {
		_, ok := v.(string)
		return ok || isRedacted(v)
	}
	if !isText(before) || !isText(after) {
		f.Masked = true
		return f
	}
	var a, b string
	a, b, f.Masked = align(asRedacted(before), asRedacted(after))
	switch {
	case a == b:
	case strings.Contains(a+b, "\n"):
		f.Diff = hunks(a, b)
	default:
		f.Before, f.After = encode(a), encode(b)
	}
	return f
}

var anyWord = memo.Regexp(`\S+`)

// sharedWords returns text with the words masked that other lacks.
func sharedWords(text, other string) string {
	known := map[string]bool{}
	for _, word := range anyWord().FindAllString(other, -1) {
		known[word] = true
	}
	return anyWord().ReplaceAllStringFunc(text, func(word string) string {
		if known[word] {
			return word
		}
		return maskedText
	})
}
