package lock

import (
	"bytes"
	"cmp"
	"errors"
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
	at := report.Place{File: filepath.Base(file)}
	const remedy = "restore it from version control, or delete it and run `fluxpack lock`"
	data, err := limits.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		data, err = textfile.ToUTF8(data)
	}
	// A lock is written with no alias and three levels, and is read without a
	// second parse unless an edit may have changed that.
	if err == nil && bytes.ContainsAny(data, "*[{") {
		_, at.Line, err = limits.Parse(data)
	}
	var doc document
	if err == nil {
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		decoder.KnownFields(true)
		err = decoder.Decode(&doc)
	}
	switch {
	case report.IsLimit(err):
		return nil, report.Locate(err, at)
	case doc.Version > formatVersion:
		return nil, report.Errorf(report.RuleLock, at, "the lock has version %d, and this fluxpack reads version %d", doc.Version, formatVersion).Fix("upgrade fluxpack")
	case err != nil && bytes.Contains(data, []byte("\n<<<<<<< ")):
		return nil, report.Errorf(report.RuleLock, at, "the lock has merge conflict markers").Fix("keep either side, then run `fluxpack lock`")
	case err != nil:
		return nil, report.Errorf(report.RuleLock, at, "cannot read the lock: %s", strings.Join(strings.Fields(err.Error()), " ")).Fix(remedy)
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

// Write replaces file all at once. It leaves a file with the same entries untouched.
func Write(file string, entries []Entry) error {
	entries = slices.Clone(entries)
	slices.SortFunc(entries, compare)
	out := bytes.NewBufferString(header)
	enc := yaml.NewEncoder(out)
	enc.SetIndent(2)
	if err := errors.Join(enc.Encode(document{formatVersion, entries}), enc.Close()); err != nil {
		return err
	}
	if old, err := textfile.Read(os.ReadFile(file)); err == nil && bytes.Equal(old, out.Bytes()) {
		return nil
	}
	if err := atomicfile.Write(file, out.Bytes(), 0o644); err != nil {
		return report.CannotWrite(file, err, "run `fluxpack lock` in a checkout that can be written, and commit the result")
	}
	return nil
}

func compare(a, b Entry) int {
	return cmp.Or(strings.Compare(a.URL, b.URL), strings.Compare(a.Source, b.Source), strings.Compare(a.Selector, b.Selector))
}
