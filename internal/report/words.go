package report

import (
	"fmt"
	"strings"
)

// FirstOf lists that many names, and counts the rest, as in "a, b and 5 more". A single further name is listed too.
func FirstOf(names []string, most int) string {
	if more := len(names) - most; more > 1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), more)
	}
	return strings.Join(names, ", ")
}

// Some is FirstOf for the middle of a sentence: it names three, and ends a whole list with "and".
func Some(names []string) string {
	const few = 3
	if last := len(names) - 1; last > 0 && last <= few {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return FirstOf(names, few)
}
