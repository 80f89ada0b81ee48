package config

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// DefaultFile is the config that commands read unless told otherwise.
const DefaultFile = "fluxpack.yaml"

// Load reads and validates a config. Its error joins every problem found.
// Places in it name the file alone, as a path in the config's own directory.
func Load(file string, env LookupEnv, limits limit.Limits) (*Config, error) {
	return LoadWith(limits.ReadFile, file, env, limits)
}

// LoadWith is Load for a file that is not on disk. read gets its absolute path.
func LoadWith(read func(string) ([]byte, error), file string, env LookupEnv, limits limit.Limits) (*Config, error) {
	c, d, root, err := open(read, file, env, limits)
	if err != nil {
		return nil, err
	}
	d.object(root, reflect.ValueOf(c).Elem(), field{key: "the config"})
	// Validating a value that did not decode would only add noise.
	if len(d.errs) == 0 {
		d.config(c)
	}
	if err := d.err(); err != nil {
		return nil, err
	}
	return c, nil
}

// LoadRegistries reads a config's `registries` alone, for commands that take an
// address and must work while the rest of the file is wrong or lacks a variable.
func LoadRegistries(file string, env LookupEnv, limits limit.Limits) (map[string]Registry, error) {
	c, d, root, err := open(limits.ReadFile, file, env, limits)
	if err != nil {
		return nil, err
	}
	for _, e := range d.entries(root) {
		if e.Key.Value == "registries" {
			d.value(e.Value, reflect.ValueOf(&c.Registries).Elem(), field{key: e.Key.Value})
		}
	}
	d.registries(c)
	return c.Registries, d.err()
}

func open(read func(string) ([]byte, error), file string, env LookupEnv, limits limit.Limits) (*Config, *decoder, *yaml.Node, error) {
	abs, err := filepath.Abs(file)
	if err != nil {
		return nil, nil, nil, err
	}
	data, err := read(abs)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil, report.Errorf(report.RuleConfig, report.Place{}, "there is no config at %s", file).
			Fix("write one, name another with --config, or do without: fluxpack push oci://HOST/REPO:TAG --path DIR")
	} else if err != nil {
		return nil, nil, nil, report.Errorf(report.RuleConfig, report.Place{}, "cannot read the config: %w", err)
	}
	d := &decoder{file: filepath.Base(abs), dir: filepath.Dir(abs), env: env}
	root, err := parse(d.file, data, yamldoc.NewParser(limits))
	if err != nil {
		return nil, nil, nil, err
	}
	if root.Kind != yaml.MappingNode {
		d.mismatch(root, field{key: "the config"}, "a mapping")
		return nil, nil, nil, d.err()
	}
	return &Config{File: abs, Dir: filepath.Dir(abs)}, d, root, nil
}

func (d *decoder) config(c *Config) {
	d.version(c)
	d.defaults.History = d.defaults.History.or(c.History)
	d.registries(c)
	d.mirrors(c)
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		s := c.Sources[name]
		s.Name = name
		d.source(&s)
		c.Sources[name] = s
	}
	if len(c.Artifacts) == 0 {
		d.failf(c.Of("artifacts"), "the config has no artifacts").Fix("list one under `artifacts`, with a name and an include")
	}
	for i := range c.Artifacts {
		d.template(&c.Artifacts[i], c)
	}
}

func (d *decoder) registries(c *Config) {
	byHost := map[string]Registry{}
	for _, host := range slices.Sorted(maps.Keys(c.Registries)) {
		r := c.Registries[host]
		if err := ociref.CheckHost(host); err != nil {
			d.failf(r.At, "a key of registries is a host alone, such as registry.example.com:5000").
				Fix("leave out the scheme, the credentials and the path")
		}
		if (r.CertFile == "") != (r.KeyFile == "") {
			d.failf(r.At, "certFile and keyFile go together").Fix("give both or neither")
		}
		d.absolute(&r.CAFile, &r.CertFile, &r.KeyFile)
		if _, twice := byHost[strings.ToLower(host)]; twice {
			d.failf(r.At, "registry %s is given twice", host).Fix("join the two entries")
		}
		byHost[strings.ToLower(host)] = r
	}
	c.Registries = byHost
}

// absolute resolves paths that are set, and relative, from the config's directory.
func (d *decoder) absolute(paths ...*string) {
	for _, p := range paths {
		if *p != "" && !filepath.IsAbs(*p) {
			*p = filepath.Join(d.dir, filepath.FromSlash(*p))
		}
	}
}
