package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/importer"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

func (a *app) importCommand() *cobra.Command {
	var urlPrefix string
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Print a config made from Flux objects",
		Long: `Print the fluxpack.yaml that gives the same files as an ArtifactGenerator, a
Bundle or a GitRepository with include. Give it those objects, the sources they
name and the Kustomizations that read them. FILE may be a directory, or - for
standard input. What cannot be carried over is a warning, and a comment in the config.`,
		Example: "  fluxpack import clusters/staging --url oci://registry.example.com/staging > fluxpack.yaml",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.action(func(_ context.Context, args []string) error {
			var files []importer.File
			var errs []error
			for _, arg := range args {
				found, err := a.readObjectFiles(arg)
				if err != nil {
					errs = append(errs, usagef("cannot read %s: %w", arg, err).Fix("name a YAML file, a directory, or - for standard input"))
				}
				files = append(files, found...)
			}
			if len(errs) > 0 {
				return errors.Join(errs...)
			}
			result, err := importer.Import(files, urlPrefix, a.limits)
			if err != nil {
				return err
			}
			a.printFindings(result.Findings)
			if a.format == formatText {
				_, err = io.WriteString(a.stdout, logSafe(result.Content, ci.DefuseYAML))
			} else {
				err = a.printDocument(result)
			}
			return stdoutFailure(err)
		}),
	}
	cmd.Flags().StringVar(&urlPrefix, "url", config.DefaultURLPrefix, "`prefix` of the artifacts' addresses")
	return cmd
}

// readObjectFiles returns standard input, one file, or the YAML files below a directory.
func (a *app) readObjectFiles(arg string) ([]importer.File, error) {
	if arg == "-" {
		data, err := a.limits.ReadAll(a.stdin, "the input")
		return []importer.File{{Name: "stdin", Data: data}}, err
	}
	if info, err := os.Stat(arg); err != nil || !info.IsDir() {
		data, err := a.limits.ReadFile(arg)
		return []importer.File{{Name: filepath.ToSlash(arg), Data: data}}, err
	}
	var files []importer.File
	entries, size := a.limits.Meter(limit.Files, "the directory"), a.limits.Meter(limit.UnpackedSize, "the YAML in the directory")
	err := fs.WalkDir(os.DirFS(arg), ".", func(name string, entry fs.DirEntry, err error) error {
		switch err = cmp.Or(err, entries.Take(1), a.limits.CheckDepth(name)); {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() || !kustomize.IsYAML(name):
			return nil
		}
		name = filepath.Join(arg, name)
		data, err := a.limits.ReadFile(name)
		files = append(files, importer.File{Name: filepath.ToSlash(name), Data: data})
		return cmp.Or(err, size.Take(int64(len(data))))
	})
	return files, err
}
