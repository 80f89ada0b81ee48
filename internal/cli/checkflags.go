package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkFlags are the flags that tune the checks, as they were typed.
type checkFlags struct {
	off           bool
	skips         []string
	kubernetes    string
	configVersion string
}

func (f *checkFlags) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&f.off, "no-check", false, "do not check that Flux can apply the artifacts")
	flags.StringSliceVar(&f.skips, "skip", nil, "switch off a `rule`, or RULE:GLOB for some files; repeatable")
	flags.StringVar(&f.kubernetes, "kubernetes", "", "the cluster's `version` of Kubernetes, such as 1.34, over check.kubernetes")
	flags.StringVar(&f.configVersion, "config-version", "", "with no config: the `version` whose defaults apply, 1 or the stricter 2 (default 1)")
	must(root.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(config.SkippableRules, cobra.ShellCompDirectiveNoFileComp)))
}

// checks returns the settings that the flags ask for. An empty value, as from an unset variable, is an error.
func (f checkFlags) checks(parsed *pflag.FlagSet) (pipeline.Checks, error) {
	checks := pipeline.Checks{Off: f.off}
	var errSkip, errKubernetes error
	checks.Skip, errSkip = parseEach(f.skips, config.ParseSkip)
	if parsed.Changed("kubernetes") {
		checks.Kubernetes, errKubernetes = config.ParseKubernetes(f.kubernetes)
	}
	return checks, errors.Join(errSkip, errKubernetes)
}

// version returns the value of --config-version, or 0 without that flag.
func (f checkFlags) version(parsed *pflag.FlagSet) (int, error) {
	if !parsed.Changed("config-version") {
		return 0, nil
	}
	version, err := strconv.Atoi(f.configVersion)
	if _, exists := config.DefaultsOf(version); err != nil || !exists {
		return 0, usagef("--config-version cannot be %q", f.configVersion).Fix("give a number from 1 to %d", config.NewestVersion)
	}
	return version, nil
}

// refuseOtherVersion keeps --config-version from being ignored in silence beside a config, which has its own version.
func (a *app) refuseOtherVersion(cfg *config.Config) error {
	if a.configVersion == 0 || a.configVersion == cfg.Version {
		return nil
	}
	return report.Errorf(report.RuleUsage, cfg.Of("version"), "--config-version is %d, but the config has version %d", a.configVersion, cfg.Version).
		Fix("leave out the flag, which is for runs with no config, or write `version: %d`", a.configVersion)
}

func parseEach[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	values, errs := make([]T, len(texts)), make([]error, len(texts))
	for i, text := range texts {
		values[i], errs[i] = parse(text)
	}
	return values, errors.Join(errs...)
}
