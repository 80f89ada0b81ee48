package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/source"
)

func (a *app) loadConfig() (*config.Config, error) {
	a.job.SourceDirs = map[string]string{"": filepath.Dir(a.job.ConfigFile)}
	cfg, err := untilStopped(a, func() (*config.Config, error) {
		return config.Load(a.job.ConfigFile, config.LookupEnv(a.job.Env), a.limits)
	})
	if err != nil {
		return nil, err
	}
	if err := a.refuseOtherVersion(cfg); err != nil {
		return nil, err
	}
	for name, s := range cfg.Sources {
		if s.Path != "" {
			a.job.SourceDirs[name] = s.Path
		}
	}
	a.lock, err = untilStopped(a, func() (*lock.Lock, error) { return lock.Read(lock.PathFor(cfg.File), a.limits) })
	return cfg, err
}

// hasConfig reports whether a command that can do without a config has one.
func (a *app) hasConfig() bool {
	_, err := os.Stat(a.job.ConfigFile)
	return a.configGiven || !errors.Is(err, fs.ErrNotExist)
}

// loadRegistries returns the config's registries for a command that can do without a config.
func (a *app) loadRegistries() (map[string]config.Registry, error) {
	if !a.hasConfig() {
		return nil, nil
	}
	a.job.SourceDirs = map[string]string{"": filepath.Dir(a.job.ConfigFile)}
	return untilStopped(a, func() (map[string]config.Registry, error) {
		return config.LoadRegistries(a.job.ConfigFile, config.LookupEnv(a.job.Env), a.limits)
	})
}

func (a *app) request(cfg *config.Config, names []string, client *registry.Client) pipeline.Request {
	a.checks.Program = buildIdentity()
	return pipeline.Request{
		Config: cfg,
		Names:  names,
		Remotes: source.Options{
			Registry: client, Getenv: a.job.Env.Get, Offline: a.offline, Cache: a.cache(), Lock: a.lock, Dir: cfg.Dir, Limits: a.limits,
			Mirrors: cfg.Mirrors,
		},
		Checks:   a.checks,
		Progress: a.progress,
		Warnings: a.outsideWarnings,
		Reports:  a.job.Files.Paths(),
	}
}

// configRequest is for a command that reads the config and takes no registry flags.
func (a *app) configRequest(names []string) (pipeline.Request, error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return pipeline.Request{}, err
	}
	client, err := a.client(cfg.Registries, registryFlags{})
	return a.request(cfg, names, client), err
}

// completeNames offers the artifact names that are known without fetching a source.
func (a *app) completeNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if cfg, err := a.loadConfig(); err == nil {
		for _, t := range cfg.Artifacts {
			if !strings.Contains(t.NamePattern, "{") {
				names = append(names, t.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
