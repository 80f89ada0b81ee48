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
	off                     bool
	skips, errors, warnings []string
	kubernetes              string
	configVersion           string
}

func (f *checkFlags) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&f.off, "no-check", false, "do not check that Flux can apply the artifacts")
	flags.StringSliceVar(&f.skips, "skip", nil, "switch off a `rule`, or RULE:GLOB for some files; repeatable")
	flags.StringVar(&f.kubernetes, "kubernetes", "", "the cluster's `version` of Kubernetes, such as 1.34, over check.kubernetes")
	flags.StringVar(&f.configVersion, "config-version", "",
		"with no config: the `version` whose defaults apply, 1 or the stricter 2 (default 1)")
	must(root.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(config.SkippableRules, cobra.ShellCompDirectiveNoFileComp)))
}

// registerSeverities gives --error and --warn to the commands that can stop for a warning before they write.
func (f *checkFlags) registerSeverities(commands ...*cobra.Command) {
	const noFile = cobra.ShellCompDirectiveNoFileComp
	for _, cmd := range commands {
		cmd.Flags().StringSliceVar(&f.errors, "error", nil, "fail on the warnings of a `rule`, of RULE:GLOB, or of all; repeatable")
		cmd.Flags().StringSliceVar(&f.warnings, "warn", nil, "only warn of the errors of a `rule`, or of RULE:GLOB; repeatable")
		must(cmd.RegisterFlagCompletionFunc("error", cobra.FixedCompletions(config.RaisableRules, noFile)))
		must(cmd.RegisterFlagCompletionFunc("warn", cobra.FixedCompletions(config.LowerableRules, noFile)))
	}
}

// checks returns the settings that the flags ask for. An empty value, as from an unset variable, is an error.
func (f checkFlags) checks(parsed *pflag.FlagSet) (pipeline.Checks, error) {
	checks := pipeline.Checks{Off: f.off}
	var errSkip, errError, errWarn, errKubernetes error
	checks.Skip, errSkip = parseEach(f.skips, config.ParseSkip)
	checks.Severities.Error, errError = parseEach(f.errors, config.ParseRaise)
	checks.Severities.Warn, errWarn = parseEach(f.warnings, config.ParseLower)
	if parsed.Changed("kubernetes") {
		checks.Kubernetes, errKubernetes = config.ParseKubernetes(f.kubernetes)
	}
	return checks, errors.Join(errSkip, errError, errWarn, errKubernetes, checks.Severities.Validate())
}

// version returns the value of --config-version, or 0 without that flag.
func (f checkFlags) version(parsed *pflag.FlagSet) (int, error) {
	if !parsed.Changed("config-version") {
		return 0, nil
	}
	version, err := strconv.Atoi(f.configVersion)
	if _, exists := config.DefaultsOf(version); err != nil || !exists {
		return 0, report.Usagef("--config-version cannot be %q", f.configVersion).Fix("give a number from 1 to %d", config.NewestVersion)
	}
	return version, nil
}

// refuseOtherVersion keeps --config-version from being ignored in silence beside a config, which has its own version.
func (a *app) refuseOtherVersion(cfg *config.Config) error {
	if a.configVersion == 0 || a.configVersion == cfg.Version {
		return nil
	}
	return report.Errorf(report.RuleUsage, cfg.Of("version"),
		"--config-version is %d, but the config has version %d", a.configVersion, cfg.Version).
		Fix("leave out the flag, which is for runs with no config, or write `version: %d`", a.configVersion)
}

func parseEach[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	var values []T
	var errs []error
	for _, text := range texts {
		if value, err := parse(text); err != nil {
			errs = append(errs, err)
		} else {
			values = append(values, value)
		}
	}
	return values, errors.Join(errs...)
}
