package cli

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// writeBootstrap writes b's files below root, and leaves every other file alone.
func writeBootstrap(root string, b render.Bootstrap) ([]report.Finding, error) {
	var old []tree.File
	for _, name := range append(kustomize.KustomizationNames(), render.SyncFile) {
		name = path.Join(b.Dir, name)
		onDisk := filepath.Join(root, filepath.FromSlash(name))
		if data, err := os.ReadFile(onDisk); err == nil {
			old = append(old, tree.File{Path: name, Data: data, Origin: tree.Origin{Path: filepath.ToSlash(onDisk)}})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, report.Errorf(report.RuleOutput, report.Place{}, "cannot use --dir: %w", err)
		}
	}
	existing, err := tree.New(old)
	if err != nil {
		return nil, usagef("cannot use --target-path: %w", err).Fix("choose a directory that Flux can unpack")
	}
	files, warnings, err := b.Files(existing)
	if err != nil {
		return nil, err
	}
	if err := replaceFiles(filepath.Join(root, filepath.FromSlash(b.Dir)), files); err != nil {
		return nil, dirFailure(err)
	}
	return warnings, nil
}

func dirFailure(err error) error {
	return report.Errorf(report.RuleOutput, report.Place{}, "cannot write to --dir: %w", err).Fix("%s", report.WriteRemedy(err, output.OtherDirectory))
}

// replaceFiles writes all of the files in full before it renames the first into dir.
func replaceFiles(dir string, files []tree.File) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(dir, output.OwnPrefix)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	for _, f := range files {
		name := path.Base(f.Path)
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.Mode().IsRegular() {
			return errors.New(filepath.Join(dir, name) + " is not a regular file")
		}
		if err := os.WriteFile(filepath.Join(stage, name), f.Data, 0o644); err != nil {
			return err
		}
	}
	for _, f := range files {
		name := path.Base(f.Path)
		if err := os.Rename(filepath.Join(stage, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
