package diff

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	arrow     = " → "
	staysText = "stays, with no owner"
	// maxFew is how many names a sentence lists.
	maxFew = 3
)

// Title says in a few words what a change is, such as "removed Deployment".
// Like Subject and Lines, it passes users' text on unescaped.
func Title(c report.Change) string {
	title := string(c.Action) + " " + cmp.Or(c.Kind, c.Type)
	if c.Stays {
		title = c.Kind + " " + staysText
	}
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
	text := path.Join(s.Namespace, s.Name) + " in " + s.Artifact + ", " + place(s.Path, strings.TrimSpace(s.OwnerKind+" "+s.Kustomization))
	if s.Cluster != "" {
		text += " of " + s.Cluster
	}
	if s.PinnedBy != "" {
		text += ", through " + s.PinnedBy
	}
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
	if a.Pinned != (report.Counts{}) {
		text += "; behind its pins: " + tally(a.Pinned)
	}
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

// Shown returns the changes for people to read. UpgradeLines stands for the others.
func Shown(d *report.Diff) []report.Change {
	return slices.DeleteFunc(slices.Clone(d.Changes), func(c report.Change) bool { return c.Upgrade })
}

// VersionLines returns a title and its details for each source, chart and release of Flux that moves.
func VersionLines(d *report.Diff) [][]string {
	var all [][]string
	for _, m := range d.Sources {
		all = append(all, []string{Move(m)})
	}
	for _, m := range d.Charts {
		all = append(all, chartLines(m))
	}
	for _, u := range d.Upgrades {
		all = append(all, UpgradeLines(u))
	}
	return all
}

// Move names the move of a source, as in "base 1.0.0 → 1.1.0". It adds hashes only where the refs do not tell.
func Move(m report.SourceMove) string {
	fromRef, fromHash := splitRevision(m.From)
	toRef, toHash := splitRevision(m.To)
	if fromRef == toRef || fromRef == "" || toRef == "" {
		fromRef, toRef = strings.TrimPrefix(fromRef+"@"+fromHash, "@"), strings.TrimPrefix(toRef+"@"+toHash, "@")
	}
	return m.Name + " " + fromRef + arrow + toRef + " in " + few(m.Artifacts)
}

// splitRevision takes Flux's form, [REF@]ALGORITHM:HASH.
func splitRevision(revision string) (ref, hash string) {
	i := strings.LastIndexByte(revision, '@')
	return strings.TrimPrefix(strings.TrimPrefix(revision[:max(i, 0)], "refs/tags/"), "refs/heads/"), shortHash(revision[i+1:])
}

func shortHash(digest string) string {
	return fmt.Sprintf("%.7s", digest[strings.IndexByte(digest, ':')+1:])
}

// few lists the first names, and counts the rest.
func few(names []string) string {
	if len(names) <= maxFew {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxFew], ", "), len(names)-maxFew)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
