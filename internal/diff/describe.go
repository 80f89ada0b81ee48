package diff

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
)

// Title says in a few words what a change is, such as "removed Deployment".
// Like Subject and Lines, it passes users' text on unescaped.
func Title(c report.Change) string {
	title := string(c.Action) + " " + cmp.Or(c.Kind, c.Type)
	if len(c.Subjects) > 1 {
		title += fmt.Sprintf(" (%d)", len(c.Subjects))
	}
	return title
}

// Subject names an object or a file, and where it is.
func Subject(s report.Subject) string {
	if s.Name == "" {
		return s.Path + " in " + s.Artifact
	}
	text := path.Join(s.Namespace, s.Name) + " in " + s.Artifact + ", " + place(s.Path, s.Kustomization)
	if s.FromPath != "" {
		text += ", from " + place(s.FromPath, s.FromKustomization)
	}
	return text
}

func place(dir, kustomization string) string {
	if kustomization == "" {
		return "path " + dir
	}
	return "path " + dir + " (" + kustomization + ")"
}

// Lines returns the body of a change. As in a unified diff, the first character
// of a line says what it is: '-', '+', '@' for a heading, or another for context.
func Lines(c report.Change) []string {
	var lines []string
	for _, f := range c.Fields {
		lines = append(lines, "@@ "+f.Path+" @@")
		if f.Masked {
			lines = append(lines, " "+string(f.Action)+" "+maskedText)
		}
		lines = slices.AppendSeq(lines, prefixed("- ", f.Before))
		lines = slices.AppendSeq(lines, prefixed("+ ", f.After))
		lines = slices.AppendSeq(lines, prefixed("", f.Diff))
	}
	return slices.AppendSeq(lines, prefixed("", c.Diff))
}

// Summary says in a few words what happens to an artifact.
func Summary(a report.ArtifactDiff) string {
	if !a.Changed {
		return "no difference"
	}
	text := "objects: " + tally(a.Objects) + "; files: " + tally(a.Files)
	if a.New {
		return "not published yet; " + text
	}
	return text
}

func tally(n report.Counts) string {
	var parts []string
	for i, number := range []int{n.Removed, n.Moved, n.Changed, n.Added} {
		if number > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", number, actionOrder[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// Verdict sums up a whole diff.
func Verdict(d *report.Diff) string {
	changed := 0
	for _, a := range d.Artifacts {
		if a.Changed {
			changed++
		}
	}
	if changed == 0 {
		return "No difference."
	}
	return fmt.Sprintf("Artifacts that differ: %d of %d.", changed, len(d.Artifacts))
}
