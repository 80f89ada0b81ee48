package cli

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/local"
)

// stdinFile is fixed, so that the same input gives the same digest.
const stdinFile = "stdin.yaml"

// targetFlags choose what to publish: artifacts of the config, or one that an
// address and these flags describe.
type targetFlags struct {
	registry registryFlags

	path        string
	split       bool
	ignore      []string
	addIgnore   []string
	followLinks bool
}

func (f *targetFlags) register(flags *pflag.FlagSet) {
	f.registry.register(flags)
	flags.StringVarP(&f.path, "path", "f", "", "with an address: the `directory` or file to pack, or - for stdin")
	flags.BoolVar(&f.split, "split", false, "with an address: give each manifest file a directory of its own")
	flags.StringSliceVar(&f.ignore, "ignore-paths", nil, "with an address: gitignore `patterns` to add to the defaults")
	flags.StringSliceVar(&f.addIgnore, "add-ignore-paths", nil, "the same `patterns` as --ignore-paths")
	flags.BoolVar(&f.followLinks, "resolve-symlinks", false, "with an address: also follow links that lead out of --path")
}

func (f targetFlags) describesFiles() bool {
	return f.path != "" || f.split || f.followLinks || len(f.ignore)+len(f.addIgnore) > 0
}

// isAddress tells a reference, even a mistyped one, from an artifact's name.
func isAddress(arg string) bool { return strings.Contains(arg, "/") }

// withoutFluxNoun lets the arguments of `flux push artifact oci://…` and of
// `flux diff artifact oci://…` run unedited.
func withoutFluxNoun(args []string) []string {
	if len(args) == 2 && args[0] == "artifact" && isAddress(args[1]) {
		return args[1:]
	}
	return args
}

// targetRequest returns the request for args, which are names or one address.
func (a *app) targetRequest(args []string, f targetFlags) (pipeline.Request, error) {
	var (
		cfg   *config.Config
		files tree.Reader
		err   error
	)
	switch hasAddress := slices.ContainsFunc(args, isAddress); {
	case hasAddress && len(args) > 1:
		err = usagef("an address stands alone, but there are %d arguments", len(args)).Fix("give the directory with --path")
	case hasAddress:
		cfg, files, err = a.configFromFlags(args[0], f)
		args = nil
	case f.describesFiles():
		err = usagef("--path, --split, --ignore-paths and --resolve-symlinks need an address").
			Fix("add oci://HOST/REPO:TAG, or set them in the config's includes")
	default:
		cfg, err = a.loadConfig()
	}
	if err != nil {
		return pipeline.Request{}, err
	}
	client, err := a.client(cfg.Registries, f.registry, artifactHosts(cfg)...)
	req := a.request(cfg, args, client)
	req.Files = files
	return req, err
}

// configFromFlags returns a config of one artifact, whose tags are those in the
// address. The reader is nil unless it stands in for the config's directory.
func (a *app) configFromFlags(address string, f targetFlags) (*config.Config, tree.Reader, error) {
	ref, err := ociref.Parse(address)
	switch {
	case err != nil:
		return nil, nil, usagef("%w", err)
	case ref.Digest != "":
		return nil, nil, usagef("a digest cannot be chosen: it follows from the content").Fix("use %s:TAG", ref.Repository.URL())
	case f.path == "":
		return nil, nil, usagef("an address needs --path").Fix("add --path with a directory, a file, or - for stdin")
	}
	cfg := &config.Config{}
	if a.configGiven {
		if cfg.Registries, err = a.loadRegistries(); err != nil {
			return nil, nil, err
		}
	}
	include := config.Include{
		FromPath: ".", ToPath: ".", Split: config.Split{Enabled: f.split},
		Ignore: slices.DeleteFunc(slices.Concat(f.ignore, f.addIgnore), func(p string) bool { return p == "" }),
	}
	files, err := a.openPath(f, cfg, &include)
	artifact := config.Artifact{
		Name: path.Base(ref.Path), URL: ref.Repository.URL(), Repository: ref.Repository,
		Include: []config.Include{include}, ContentTag: new(false),
		Flux: config.Flux{Name: path.Base(ref.Path), Namespace: config.DefaultNamespace},
	}
	if ref.Tag != "" {
		artifact.Tags = []string{ref.Tag}
	}
	cfg.Artifacts = []config.Template{{Artifact: artifact, NamePattern: artifact.Name}}
	return cfg, files, err
}

// openPath points cfg and its include at --path.
func (a *app) openPath(f targetFlags, cfg *config.Config, include *config.Include) (tree.Reader, error) {
	var err error
	if cfg.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if f.path == "-" {
		return readStream("stdin", func() ([]byte, error) { return a.limits.ReadAll(a.stdin, "the input") })
	}
	info, err := os.Stat(f.path)
	if err != nil {
		return nil, report.Errorf(report.RuleMissingPath, report.Place{}, "cannot read --path: %w", err).Fix("name a directory, a file, or - for stdin")
	}
	if info.Mode()&os.ModeNamedPipe != 0 {
		return readStream(f.path, func() ([]byte, error) { return a.limits.ReadFile(f.path) })
	}
	dir := f.path
	if !info.IsDir() {
		dir, include.FromPath = filepath.Dir(f.path), pattern.Escape(filepath.Base(f.path))
	}
	a.sourceDirs = map[string]string{"": dir}
	if cfg.Dir, err = filepath.Abs(dir); err != nil || !f.followLinks {
		return nil, err
	}
	return local.Following(cfg.Dir, a.limits), nil
}

func readStream(name string, read func() ([]byte, error)) (tree.Reader, error) {
	data, err := read()
	if err != nil {
		return nil, usagef("cannot read %s: %w", name, err)
	}
	if strings.TrimSpace(string(data)) == "" {
		return nil, report.Errorf(report.RuleEmpty, report.Place{}, "%s is empty, and an empty artifact would make Flux prune everything", name).
			Fix("check the command before the pipe")
	}
	return tree.New([]tree.File{{Path: stdinFile, Data: data}})
}
