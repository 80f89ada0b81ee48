// Package output changes a directory on the local disk, all or nothing.
//
// Everything is first written to a staging directory inside the destination and
// then renamed into place. After an error or a cancelled context the earlier
// output is whole and nothing temporary is left. Files that fluxpack did not
// write are never replaced. Modes are 0644 and 0755, less the umask.
package output

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// OwnPrefix starts the name of every entry that fluxpack keeps for itself in a
// destination: the marker, the lock and staging directories.
const OwnPrefix = ".fluxpack-"

// OtherDirectory ends the remedy for a destination that cannot be written.
const OtherDirectory = "name another directory"

const (
	fileMode = 0o644
	execMode = 0o755
	dirMode  = 0o755
)

func errorf(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleOutput, report.Place{}, format, args...)
}

// Named is the files of one artifact.
type Named struct {
	Name  string
	Files *tree.Tree
}

// checkNames makes sure that each name can be a directory and a line of the marker.
func checkNames(artifacts []Named) error {
	var errs []error
	seen := map[string]bool{}
	for _, a := range artifacts {
		switch name := a.Name; {
		case tree.CheckPath(name) != nil, strings.Contains(name, "/"), name != strings.TrimSpace(name),
			strings.HasPrefix(name, "#"), strings.HasPrefix(name, OwnPrefix):
			errs = append(errs, errorf("%q cannot name an artifact on disk", name).Fix("use letters, digits and dashes"))
		case seen[name]:
			errs = append(errs, errorf("two artifacts are named %q", name).Fix("rename one"))
		}
		seen[a.Name] = true
	}
	return errors.Join(errs...)
}

// WriteDirs makes dir/<name> hold exactly the files of each artifact. It replaces
// only a directory that is empty or that the Marker records, and leaves the rest
// of dir alone.
func WriteDirs(ctx context.Context, dir string, artifacts []Named) error {
	if err := checkNames(artifacts); err != nil {
		return err
	}
	return Transact(ctx, dir, func(tx *Transaction) error {
		if err := tx.checkReplaceable(artifacts); err != nil {
			return err
		}
		var staged, names []string
		for _, a := range artifacts {
			at, err := tx.stageTree(ctx, a.Files)
			if err != nil {
				return err
			}
			staged, names = append(staged, at), append(names, a.Name)
		}
		if tx.createdDir {
			names = append(names, WholeDir)
		}
		if err := tx.Record(names...); err != nil {
			return err
		}
		// All the old directories go first. If two names are one to the file system,
		// the second move then fails instead of discarding the first.
		for _, a := range artifacts {
			if err := tx.Discard(a.Name); err != nil {
				return err
			}
		}
		for i, a := range artifacts {
			if err := tx.move(staged[i], a.Name); err != nil {
				return stageError(a.Name, err)
			}
		}
		return ctx.Err()
	})
}

func (tx *Transaction) checkReplaceable(artifacts []Named) error {
	recorded, err := tx.recorded()
	if err != nil {
		return err
	}
	slices.Sort(recorded)
	var errs []error
	for _, a := range artifacts {
		_, ours := slices.BinarySearch(recorded, a.Name)
		if ok, err := tx.replaceable(a.Name, ours); err != nil {
			return err
		} else if !ok {
			errs = append(errs, errorf("%s exists and fluxpack did not write it", filepath.Join(tx.root.Name(), a.Name)).
				Fix("choose another directory, or move this out of the way"))
		}
	}
	return errors.Join(errs...)
}

func (tx *Transaction) replaceable(name string, recorded bool) (bool, error) {
	info, err := tx.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, nil
	case err != nil || !info.IsDir():
		return false, err
	case recorded:
		return true, nil
	}
	entries, err := fs.ReadDir(tx.root.FS(), name)
	return len(entries) == 0, err
}

// Marker is the file that records what fluxpack wrote in a directory: one name
// per line, with # comments. A name is a sibling directory that a later build may
// replace and never ships. The name "." keeps the whole directory from shipping.
const Marker = tree.OutputMarker

// WholeDir is the name in a Marker that stands for the directory itself.
const WholeDir = "."

const markerHeader = "# Output of fluxpack. Builds replace what is named below, and never pack it.\n"

// recorded returns the names in the marker, if there is one.
func (tx *Transaction) recorded() ([]string, error) {
	data, err := tx.root.ReadFile(Marker)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for line := range strings.Lines(string(data)) {
		if name := strings.TrimSpace(line); name != "" && !strings.HasPrefix(name, "#") {
			names = append(names, name)
		}
	}
	return names, nil
}

// Record adds names to the marker. Callers do so before they move anything in,
// so that even a killed run leaves no output that is not recorded.
func (tx *Transaction) Record(names ...string) error {
	all, err := tx.recorded()
	if err != nil {
		return err
	}
	all = append(all, names...)
	slices.Sort(all)
	return tx.PutFile(Marker, []byte(markerHeader+strings.Join(slices.Compact(all), "\n")+"\n"))
}
