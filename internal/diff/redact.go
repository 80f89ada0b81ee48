package diff

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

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

func asRedacted(v any) (redacted, bool) {
	if text, ok := v.(string); ok {
		return redacted{shown: text}, true
	}
	r, ok := v.(redacted)
	return r, ok
}

// redactedField completes f for two values that differ, of which one at least is redacted.
func redactedField(f report.Field, before, after any) report.Field {
	a, textA := asRedacted(before)
	b, textB := asRedacted(after)
	if !textA || !textB {
		f.Masked = true
		return f
	}
	// What is secret on one side is so on the other, where it may not be known as such.
	switch {
	case len(a.hidden) < len(b.hidden):
		a.shown = sharedWords(a.shown, b.shown)
	case len(a.hidden) > len(b.hidden):
		b.shown = sharedWords(b.shown, a.shown)
	default:
		f.Masked = !slices.Equal(a.hidden, b.hidden)
	}
	switch {
	case a.shown == b.shown:
		f.Masked = true
	case strings.Contains(a.shown+b.shown, "\n"):
		f.Diff = hunks(a.shown, b.shown)
	default:
		f.Before, f.After = encode(a.shown), encode(b.shown)
	}
	return f
}

var anyWord = regexp.MustCompile(`\S+`)

// sharedWords returns text with the words masked that other lacks.
func sharedWords(text, other string) string {
	known := map[string]bool{}
	for _, word := range anyWord.FindAllString(other, -1) {
		known[word] = true
	}
	return anyWord.ReplaceAllStringFunc(text, func(word string) string {
		if known[word] {
			return word
		}
		return maskedText
	})
}
