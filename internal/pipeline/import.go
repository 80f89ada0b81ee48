package pipeline

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fluxpack/fluxpack/internal/config/importer"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// Import makes a config from the Flux objects in the named files and directories. The name "-" is stdin.
func Import(names []string, stdin io.Reader, urlPrefix string, limits limit.Limits) (importer.Result, error) {
	var files []importer.File
	var errs []error
	for _, name := range names {
		found, err := readObjectFiles(name, stdin, limits)
		if err != nil {
			errs = append(errs, invalidUsage("cannot read %s: %w", name, err).Fix("name a YAML file, a directory, or - for standard input"))
		}
		files = append(files, found...)
	}
	if len(errs) > 0 {
		return importer.Result{}, errors.Join(errs...)
	}
	return importer.Import(files, urlPrefix, limits)
}

// readObjectFiles returns standard input, one file, or the YAML files below a directory.
func readObjectFiles(arg string, stdin io.Reader, limits limit.Limits) ([]importer.File, error) {
	if arg == "-" {
		data, err := limits.ReadAll(stdin, "the input")
		return []importer.File{{Name: "stdin", Data: data}}, err
	}
	if info, err := os.Stat(arg); err != nil || !info.IsDir() {
		data, err := limits.ReadFile(arg)
		return []importer.File{{Name: filepath.ToSlash(arg), Data: data}}, err
	}
	var files []importer.File
	entries, size := limits.Meter(limit.Files, "the directory"), limits.Meter(limit.UnpackedSize, "the YAML in the directory")
	err := fs.WalkDir(os.DirFS(arg), ".", func(name string, entry fs.DirEntry, err error) error {
		switch err = cmp.Or(err, entries.Take(1), limits.CheckDepth(name)); {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() || !kustomize.IsYAML(name):
			return nil
		}
		name = filepath.Join(arg, name)
		data, err := limits.ReadFile(name)
		files = append(files, importer.File{Name: filepath.ToSlash(name), Data: data})
		return cmp.Or(err, size.Take(int64(len(data))))
	})
	return files, err
}
