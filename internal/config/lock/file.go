package lock

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// formatVersion changes only with a migration from every earlier one.
const formatVersion = 1

const header = "# Written by `fluxpack lock`. Commit it, and move a pin with `fluxpack lock --update NAME`.\n"

type document struct {
	Version int     `yaml:"version"`
	Pins    []Entry `yaml:"pins"`
}

// Entry is one pinned input.
type Entry struct {
	Key        `yaml:",inline"`
	driver.Pin `yaml:",inline"`
}

// PathFor returns the lock of a config: fluxpack.lock for fluxpack.yaml, and
// NAME.lock for any other, so that two configs in one directory keep their own.
func PathFor(configFile string) string {
	return strings.TrimSuffix(configFile, filepath.Ext(configFile)) + ".lock"
}

var commitRE = regexp.MustCompile(`^([0-9a-f]{40})?$`)

// Read returns the lock in file, or nil when there is none.
func Read(file string, limits limit.Limits) (*Lock, error) {
	return ReadWith(limits.ReadFile, file, limits)
}

// ReadWith is Read for a file that is not on disk.
func ReadWith(read func(string) ([]byte, error), file string, limits limit.Limits) (*Lock, error) {
	at := report.Place{File: filepath.Base(file)}
	const remedy = "restore it from version control, or delete it and run `fluxpack lock`"
	text, err := textfile.Read(read(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var doc document
	if err == nil {
		doc, err = decode(yamldoc.NewParser(limits).Parse(text))
	}
	if fault, ok := errors.AsType[*yamldoc.Fault](err); ok && fault.Hazard != nil {
		at.Line, err = fault.Line, fault.Hazard
	}
	switch {
	case report.IsLimit(err):
		return nil, report.Locate(err, at)
	case doc.Version > formatVersion:
		return nil, report.Errorf(report.RuleLock, at,
			"the lock has version %d, and this fluxpack reads version %d", doc.Version, formatVersion).
			Fix("upgrade fluxpack")
	case err != nil && bytes.Contains(text, []byte("\n<<<<<<< ")):
		return nil, report.Errorf(report.RuleLock, at, "the lock has merge conflict markers").
			Fix("keep either side, then run `fluxpack lock`")
	case err != nil:
		return nil, report.Errorf(report.RuleLock, at, "cannot read the lock: %s", strings.Join(strings.Fields(err.Error()), " ")).
			Fix(remedy)
	case doc.Version != formatVersion:
		return nil, report.Errorf(report.RuleLock, at, "the lock has no version").Fix(remedy)
	}
	l := &Lock{at: at, pinned: map[Key]driver.Pin{}}
	for _, e := range doc.Pins {
		if _, twice := l.pinned[e.Key]; twice {
			return nil, report.Errorf(report.RuleLock, at, "%s is pinned twice", e.Key).Fix("remove one of the two entries")
		}
		if e.Commit+e.Digest == "" || !commitRE.MatchString(e.Commit) || e.Digest != "" && ociref.CheckDigest(e.Digest) != nil {
			return nil, report.Errorf(report.RuleLock, at, "the pin of %s has no whole commit or digest", e.Key).Fix(remedy)
		}
		l.pinned[e.Key] = e.Pin
	}
	return l, nil
}

// knownKeys has the keys of each map in a lock, by the key of the list that holds the map.
var knownKeys = map[string][]string{
	"":        {"version", "pins"},
	"pins":    {"url", "source", "selector", "ref", "commit", "digest", "objects"},
	"objects": {"key", "etag", "size", "version", "digest"},
}

// decode reads a lock's one document. Even with an error, it returns the version if that can be read.
func decode(file *yamldoc.File) (doc document, err error) {
	if err := file.Err(); err != nil || len(file.Documents) == 0 {
		return doc, err
	}
	root := file.Documents[0].Root
	if err := root.Decode(&doc); err != nil {
		return doc, err
	}
	if len(file.Documents) > 1 {
		return doc, fmt.Errorf("line %d: a second YAML document starts here", file.Documents[1].Node.Line)
	}
	return doc, checkKeys(root, "")
}

func checkKeys(m *yaml.Node, list string) error {
	for _, e := range yamldoc.Entries(m) {
		if !slices.Contains(knownKeys[list], e.Key.Value) {
			return fmt.Errorf("line %d: unknown key %q", e.Key.Line, e.Key.Value)
		}
		for _, item := range yamldoc.Items(e.Value) {
			if err := checkKeys(item, e.Key.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Write replaces file all at once. It leaves a file with the same entries untouched.
func Write(file string, entries []Entry) error {
	entries = slices.Clone(entries)
	slices.SortFunc(entries, compare)
	body, err := yamldoc.Encode(document{formatVersion, entries})
	if err != nil {
		return err
	}
	out := append([]byte(header), body...)
	if old, err := textfile.Read(os.ReadFile(file)); err == nil && bytes.Equal(old, out) {
		return nil
	}
	if err := atomicfile.Write(file, out, 0o644); err != nil {
		return report.CannotWrite(file, err, "run `fluxpack lock` in a checkout that can be written, and commit the result")
	}
	return nil
}

func compare(a, b Entry) int {
	return cmp.Or(strings.Compare(a.URL, b.URL), strings.Compare(a.Source, b.Source), strings.Compare(a.Selector, b.Selector))
}
