package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/importer"
	"github.com/fluxpack/fluxpack/internal/config/scaffold"
	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/local"
)

var urlVariableRE = regexp.MustCompile(`\$\{\w+(:-[^{}@]*)?\}`)

// InitOptions are the settings of Init.
type InitOptions struct {
	// URL starts each artifact's address.
	URL           string
	Force, DryRun bool
}

// printInstead is the way around a checkout that cannot be written.
const printInstead = "print it instead: `fluxpack init --dry-run` prints a config, and `fluxpack schema` the schema"

// InitFile returns where the config named file goes. A config's paths start at its
// own directory, so it has to lie in the directory to look at, if one is given.
func InitFile(file string, given ...string) (string, error) {
	if len(given) > 0 {
		if !filepath.IsAbs(file) {
			file = filepath.Join(given[0], file)
		}
		dir, err := filepath.Abs(given[0])
		if err != nil {
			return "", err
		}
		if abs, err := filepath.Abs(file); err != nil || filepath.Dir(abs) != dir {
			return "", report.Usagef("the config must lie in %s, where its paths start", given[0]).Fix("give --config a file name alone")
		}
	}
	dir := filepath.Dir(file)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", report.Usagef("%s is not a directory", dir).Fix("name the directory that holds the manifests")
	}
	return file, nil
}

// Init proposes a config for the directory of file and, unless it is a dry run, writes it there with its schema.
func Init(ctx context.Context, file string, opts InitOptions, limits limit.Limits) (*scaffold.Proposal, error) {
	url := "oci://" + strings.TrimRight(strings.TrimPrefix(opts.URL, "oci://"), "/")
	// Variables get their values later. A digit fits a host, a port and a path.
	if _, err := ociref.Parse(urlVariableRE.ReplaceAllString(url, "0") + "/name"); err != nil {
		return nil, report.Usagef("--url is not the start of an address").
			Fix("use oci://HOST or oci://HOST/PATH, with a lower-case path and no tag or credentials")
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	source := local.New(config.Source{Path: dir}, limits)
	defer source.Close()
	files, err := source.Fetch(ctx, driver.Pin{})
	if err != nil {
		return nil, err
	}
	settings := scaffold.Options{Project: filepath.Base(dir), URL: url, Config: filepath.Base(file), Limits: limits}
	proposal, err := scaffold.Propose(files, settings)
	err = errors.Join(err, ctx.Err())
	if err != nil || opts.DryRun {
		return proposal, err
	}
	if _, err := os.Lstat(file); err == nil && !opts.Force {
		return nil, report.Usagef("%s already exists", file).Fix("use --dry-run to see what init would write, or --force to replace it")
	}
	if err := atomicfile.Write(file, []byte(proposal.Config), 0o644); err != nil {
		return nil, report.CannotWrite(file, err, printInstead)
	}
	_, err = WriteSchema(file)
	return proposal, err
}

// WriteSchema puts the schema where config.SchemaComment says it is, and returns that path.
func WriteSchema(configFile string) (string, error) {
	schema, err := config.Schema()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(configFile)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", report.Usagef("%s is not a directory", dir).Fix("check --config")
	}
	file := filepath.Join(dir, filepath.FromSlash(config.SchemaFile))
	err = os.MkdirAll(filepath.Dir(file), 0o755)
	if err == nil {
		err = atomicfile.Write(file, schema, 0o644)
	}
	if err != nil {
		return "", report.CannotWrite(file, err, printInstead)
	}
	return file, nil
}

// Import makes a config from the Flux objects in the named files and directories. The name "-" is stdin.
func Import(names []string, stdin io.Reader, urlPrefix string, limits limit.Limits) (importer.Result, error) {
	var files []importer.File
	var errs []error
	for _, name := range names {
		found, err := readObjectFiles(name, stdin, limits)
		if err != nil {
			errs = append(errs, report.Usagef("cannot read %s: %w", name, err).Fix("name a YAML file, a directory, or - for standard input"))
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
