package output

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/fluxpack/fluxpack/internal/report"
)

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
			errs = append(errs, report.Errorf(report.RuleOutput, report.Place{}, "%s exists and fluxpack did not write it", filepath.Join(tx.root.Name(), a.Name)).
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
