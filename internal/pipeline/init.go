package pipeline

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/scaffold"
	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/files/limit"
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
			return "", invalidUsage("the config must lie in %s, where its paths start", given[0]).Fix("give --config a file name alone")
		}
	}
	dir := filepath.Dir(file)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", invalidUsage("%s is not a directory", dir).Fix("name the directory that holds the manifests")
	}
	return file, nil
}

// Init proposes a config for the directory of file and, unless it is a dry run, writes it there with its schema.
func Init(ctx context.Context, file string, opts InitOptions, limits limit.Limits) (*scaffold.Proposal, error) {
	url := "oci://" + strings.TrimRight(strings.TrimPrefix(opts.URL, "oci://"), "/")
	// Variables get their values later. A digit fits a host, a port and a path.
	if _, err := ociref.Parse(urlVariableRE.ReplaceAllString(url, "0") + "/name"); err != nil {
		return nil, invalidUsage("--url is not the start of an address").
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
	proposal, err := scaffold.Propose(files, scaffold.Options{Project: filepath.Base(dir), URL: url, Config: filepath.Base(file), Limits: limits})
	err = errors.Join(err, ctx.Err())
	if err != nil || opts.DryRun {
		return proposal, err
	}
	if _, err := os.Lstat(file); err == nil && !opts.Force {
		return nil, invalidUsage("%s already exists", file).Fix("use --dry-run to see what init would write, or --force to replace it")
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
		return "", invalidUsage("%s is not a directory", dir).Fix("check --config")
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
