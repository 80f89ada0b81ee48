package report

import (
	"fmt"
	"strings"
)

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const few = 3
	switch last := len(names) - 1; {
	case last > few:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	case last > 0:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
