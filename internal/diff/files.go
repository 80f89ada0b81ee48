package diff

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// filePair is a file that differs. A side that lacks it is the zero File.
type filePair struct {
	name          string
	action        report.Action
	before, after tree.File
}

func (c *comparison) differingFiles() []filePair {
	var files []filePair
	for before := range c.before.files.Files() {
		switch after, kept := c.after.files.File(before.Path); {
		case !kept:
			files = append(files, filePair{before.Path, report.ActionRemoved, before, after})
		case before.Executable != after.Executable || !bytes.Equal(before.Data, after.Data):
			files = append(files, filePair{before.Path, report.ActionChanged, before, after})
		}
	}
	for after := range c.after.files.Files() {
		if before, was := c.before.files.File(after.Path); !was {
			files = append(files, filePair{after.Path, report.ActionAdded, before, after})
		}
	}
	return files
}

// use is what the paths make of a file.
type use struct {
	// unbuilt is a path that reads it and does not build, or "".
	unbuilt string
	// read and affected say that a path reads it, and one whose objects change.
	read, affected bool
}

func (c *comparison) uses() map[string]use {
	uses := map[string]use{}
	for _, v := range []version{c.before, c.after} {
		for _, p := range v.own() {
			if c.stopped() {
				return nil
			}
			read := p.Reads()
			if c.unbuilt[p.id] { // the walk may have stopped at the fault
				for f := range v.files.Below(p.DirInArtifact()) {
					read = append(read, f.Path)
				}
			}
			for _, name := range read {
				u := uses[name]
				u.read, u.affected = true, u.affected || c.affected[p.id]
				if c.unbuilt[p.id] {
					u.unbuilt = p.Dir
				}
				uses[name] = u
			}
		}
	}
	return uses
}

// compareFiles reports the files for which no change to an object stands.
func (c *comparison) compareFiles(files []filePair) {
	uses := c.uses()
	for _, f := range files {
		if c.stopped() {
			return
		}
		count(&c.summary.Files, f.action)
		change, u := report.Change{Action: f.action, Type: typeFile}, uses[f.name]
		showContent := f.action != report.ActionChanged || !bytes.Equal(f.before.Data, f.after.Data)
		switch {
		case !showContent:
		case u.unbuilt != "":
			change.Notes = []string{fmt.Sprintf("path %q does not build on both sides, so its objects are not compared", u.unbuilt)}
		case u.read && (!u.affected || c.sameYAML(f)):
			change.Notes = []string{"this changes no object"}
		case u.read:
			showContent = false
		}
		if f.action == report.ActionChanged && f.before.Executable != f.after.Executable {
			change.Notes = append(change.Notes, "the mode changes from "+mode(f.before)+" to "+mode(f.after))
		}
		if showContent {
			c.showContent(&change, f)
		} else if len(change.Notes) == 0 {
			continue
		}
		c.add(change, report.Subject{Path: f.name})
	}
}

// showContent adds the lines that differ to a change, or a note on why it does not.
func (c *comparison) showContent(change *report.Change, f filePair) {
	before, after := c.secrets().maskFile(c.name, f.before), c.secrets().maskFile(c.name, f.after)
	switch {
	case isMasked(before) || isMasked(after):
		change.Notes = append(change.Notes, "the content is masked: it may hold or feed a secret")
	case isBinary(f.before.Data) || isBinary(f.after.Data):
		change.Notes = append(change.Notes, fmt.Sprintf("binary, from %d to %d bytes", len(f.before.Data), len(f.after.Data)))
	default:
		a, b, hidesChange := align(asRedacted(before), asRedacted(after))
		if change.Diff = hunks(a, b); hidesChange {
			change.Notes = append(change.Notes, "a masked value changes")
		}
	}
}

// compareEmptyDirs covers what no file shows: Flux prunes for an empty path, and fails for a missing one.
func (c *comparison) compareEmptyDirs() {
	only := func(action report.Action, in, other *tree.Tree) {
		for dir := range in.Dirs() {
			if other.IsDir(dir) {
				continue
			}
			if entries, err := in.List(dir); err == nil && len(entries) == 0 {
				c.add(report.Change{Action: action, Type: typeDirectory}, report.Subject{Path: dir})
			}
		}
	}
	only(report.ActionRemoved, c.before.files, c.after.files)
	only(report.ActionAdded, c.after.files, c.before.files)
}

// sameYAML reports whether a manifest differs only in comments and layout.
// Other files may be a generator's input, where each byte counts.
func (c *comparison) sameYAML(f filePair) bool {
	before, wholeA := documents(f.before.Data, c.parser)
	after, wholeB := documents(f.after.Data, c.parser)
	return wholeA && wholeB && areManifests(before) && reflect.DeepEqual(before, after)
}

func areManifests(docs []any) bool {
	return len(docs) > 0 && !slices.ContainsFunc(docs, func(doc any) bool {
		m, _ := doc.(map[string]any)
		return m["apiVersion"] == nil
	})
}

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 || !utf8.Valid(data) }

func mode(f tree.File) string {
	if f.Executable {
		return "0755"
	}
	return "0644"
}
