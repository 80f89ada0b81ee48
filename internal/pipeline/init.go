package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/importer"
	"github.com/fluxpack/fluxpack/internal/config/scaffold"
	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/local"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
)

var urlVariableRE = regexp.MustCompile(`\$\{\w+(:-[^{}@]*)?\}`)

// InitOptions are the settings of Init.
type InitOptions struct {
	// URL starts each artifact's address.
	URL string
	// CI names the system to write a pipeline for, or is "".
	CI            string
	Force, DryRun bool
}

// Initial is what Init has written, or would write.
type Initial struct {
	*scaffold.Proposal
	// Pipeline is nil unless one was asked for.
	Pipeline *scaffold.Pipeline `json:"pipeline,omitempty"`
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
func Init(ctx context.Context, file string, opts InitOptions, limits limit.Limits) (*Initial, error) {
	if opts.CI != "" && opts.CI != scaffold.GitHub && opts.CI != scaffold.GitLab {
		return nil, report.Usagef("there is no pipeline for %q", opts.CI).Fix("use --ci github or --ci gitlab")
	}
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
	res := &Initial{}
	res.Proposal, err = memo.Abandonable(ctx, func() (*scaffold.Proposal, error) { return scaffold.Propose(ctx, files, settings) })
	if err != nil {
		return nil, err
	}
	if opts.CI != "" {
		if res.Pipeline, err = pipelineFor(file, opts.CI, url); err != nil {
			return nil, err
		}
	}
	if opts.DryRun {
		return res, nil
	}
	return res, res.write(file, opts.Force)
}

// pipelineFor places the pipeline at the top of the checkout that holds a config, or beside the config if none does.
func pipelineFor(configFile, system, url string) (*scaffold.Pipeline, error) {
	dir := filepath.Dir(configFile)
	top, below := provenance.Top(dir)
	pipeline, err := scaffold.NewPipeline(system, path.Join(below, filepath.Base(configFile)), url)
	if err != nil {
		return nil, err
	}
	pipeline.File = filepath.Join(top, filepath.FromSlash(pipeline.File))
	return pipeline, nil
}

// write writes nothing if it would have to replace a file without leave.
func (res *Initial) write(configFile string, force bool) error {
	names, texts := []string{configFile}, []string{res.Config}
	if res.Pipeline != nil {
		// A pipeline can be added to a config that is still as init wrote it.
		if old, err := os.ReadFile(configFile); err == nil && string(old) == res.Config {
			names, texts = nil, nil
		}
		names, texts = append(names, res.Pipeline.File), append(texts, res.Pipeline.Content)
	}
	for _, name := range names {
		if _, err := os.Lstat(name); err == nil && !force {
			return report.Usagef("%s already exists", name).Fix("use --dry-run to see what init would write, or --force to replace it")
		}
	}
	for i, name := range names {
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if err == nil {
			err = atomicfile.Write(name, []byte(texts[i]), 0o644)
		}
		if err != nil {
			return report.CannotWrite(name, err, printInstead)
		}
	}
	_, err := WriteSchema(configFile)
	return err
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
	output.HideFromGit(file)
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
