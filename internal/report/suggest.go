package report

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word is most likely a misspelling of, or
// "" when none is close. Case, dashes and underscores do not count.
func Nearest(word string, candidates []string) string {
	fold := strings.NewReplacer("-", "", "_", "")
	typed := fold.Replace(strings.ToLower(word))
	// Two edits cover a swapped pair; in a very short word they cover anything.
	best, limit := "", max(min(2, len(typed)-2), len(typed)/4)
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(typed, fold.Replace(strings.ToLower(candidate))); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}
