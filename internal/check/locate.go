package check

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/report"
)

// finder returns the index of the line that is looked for, or -1.
type finder func(lines []string) int

func containing(text string) finder {
	return matching(func(line string) bool { return strings.Contains(line, text) })
}

func matching(matches func(line string) bool) finder {
	return func(lines []string) int {
		return slices.IndexFunc(lines, func(line string) bool {
			return !strings.HasPrefix(strings.TrimSpace(line), "#") && matches(line)
		})
	}
}

// locate finds the line that gave a built object some of its text: in its own
// document, else in one of the other files, which may be patches or generator
// inputs. Failing that, it is the object's first line.
func (c *checker) locate(o builder.Object, others []string, find finder) report.Place {
	if lines := c.lines(o.File); o.Line > 0 && o.Line <= len(lines) {
		document := lines[o.Line-1:]
		if end := slices.IndexFunc(document[1:], func(line string) bool { return strings.HasPrefix(line, "---") }); end >= 0 {
			document = document[:end+1]
		}
		if i := find(document); i >= 0 {
			return c.static.Place(o.File, o.Line+i)
		}
	}
	// A file that does not name the object is the less likely one.
	for _, mustName := range []bool{true, false} {
		for _, name := range others {
			lines := c.lines(name)
			if i := find(lines); i >= 0 && (!mustName || !c.static.IsManifest(name) || containing(o.Kind)(lines) >= 0) {
				return c.static.Place(name, i+1)
			}
		}
	}
	return c.static.Place(o.File, o.Line)
}

func (c *checker) lines(name string) []string {
	f, _ := c.files.File(name)
	lines, _ := textfile.Lines(f.Data) // a file that is no text has no line to point at
	return lines
}

// describe names an object within a sentence.
func describe(o builder.Object) string { return o.Kind + " " + o.Name }
