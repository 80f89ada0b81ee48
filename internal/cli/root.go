package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The values of --output.
const (
	formatText = "text"
	formatJSON = "json"
	formatYAML = "yaml"
)

// extraFormats is the annotation in which a command lists, with spaces between,
// the values of --output that it takes beyond the usual ones.
const extraFormats = "formats"

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fluxpack",
		Short: "Build, check and publish OCI artifacts for Flux",
		Long: `fluxpack gathers files from Git, buckets, registries and the working directory,
arranges them as Flux wants them, proves that Flux can apply them, and publishes
them for an OCIRepository.

Exit codes: 0 done; 1 diff found a difference; 2 the command, config or content
is wrong, or a guard refused; 3 a remote could not be reached, or denied or failed a request.`,
		SilenceErrors: true,
		SilenceUsage:  true,
		Version:       version(),
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.configGiven, a.ci.claimed = cmd.Flags().Changed("config"), true
			if err := a.ci.files.claim(); err != nil {
				return err
			}
			if formats := formatsOf(cmd); !slices.Contains(formats, a.format) {
				return usagef("--output cannot be %q here", a.format).Fix("use one of %s", strings.Join(formats, ", "))
			}
			for _, text := range a.skip {
				skip, err := config.ParseSkip(text)
				if err != nil {
					return err
				}
				a.checks.Skip = append(a.checks.Skip, skip)
			}
			return a.readLimits()
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	flags := root.PersistentFlags()
	flags.StringVarP(&a.configFile, "config", "c", config.DefaultFile, "config `file`")
	flags.StringVarP(&a.format, "output", "o", formatText, "`format` of the result: text, json or yaml")
	flags.BoolVar(&a.checks.Off, "no-check", false, "do not check that Flux can apply the artifacts")
	flags.StringSliceVar(&a.skip, "skip", nil, "switch off a `rule`, or RULE:GLOB for some files; repeatable")
	flags.StringVar(&a.cacheDir, "cache-dir", "", "`directory` of the cache (default: $FLUXPACK_CACHE_DIR, else fluxpack in the user's cache directory)")
	flags.BoolVar(&a.offline, "offline", false, "make no network request")
	flags.DurationVar(&a.timeout, "timeout", 30*time.Minute, "give up after this long; 0 for never")
	flags.BoolVar(&a.debug, "debug", false, "log each registry request to stderr")
	a.ci.files.register(flags)
	a.registerLimits(root)
	must(root.MarkPersistentFlagFilename("config", "yaml", "yml"))
	must(root.RegisterFlagCompletionFunc("output", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return formatsOf(cmd), cobra.ShellCompDirectiveNoFileComp
	}))

	must(root.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(config.SkippableRules, cobra.ShellCompDirectiveNoFileComp)))

	root.AddCommand(
		a.initCommand(), a.importCommand(), a.schemaCommand(), a.lockCommand(), a.cacheCommand(),
		a.buildCommand(), a.checkCommand(), a.diffCommand(), a.pushCommand(), a.promoteCommand(), a.renderCommand(),
		a.pullCommand(), a.copyCommand(), a.inspectCommand(), a.listCommand(), a.verifyCommand(),
		a.actionCommand(), a.versionCommand(),
	)
	return root
}

// usageError gives a remedy to what cobra refuses. cmd is the last command that it recognised.
func usageError(cmd *cobra.Command, err error) error {
	help := "see " + cmd.CommandPath() + " --help"
	var typed string
	// cobra has no type for this error, and appends its suggestions as further lines.
	if _, other := fmt.Sscanf(err.Error(), "unknown command %q", &typed); other != nil {
		return usagef("%w", err).Fix("%s", help)
	}
	if !cmd.HasSubCommands() {
		return usagef("%s takes no arguments, but got %q", cmd.CommandPath(), typed).Fix("%s", help)
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	near := report.Nearest(typed, names)
	if begun := cmd.SuggestionsFor(typed); near == "" && len(begun) == 1 {
		near = begun[0]
	}
	if near != "" {
		help = fmt.Sprintf("did you mean %q?", near)
	}
	return usagef("%s has no command %q", cmd.CommandPath(), typed).Fix("%s", help)
}

func formatsOf(cmd *cobra.Command) []string {
	return append([]string{formatText, formatJSON, formatYAML}, strings.Fields(cmd.Annotations[extraFormats])...)
}

// recoverFormat finds --output where flag parsing stopped before it, so that a
// mistyped flag still yields the document that a script is waiting for.
func (a *app) recoverFormat(args []string) {
	line := " " + strings.Join(args, " ") + " "
	for _, format := range []string{formatJSON, formatYAML} {
		for _, flag := range []string{"-o ", "-o", "-o=", "--output ", "--output="} {
			if strings.Contains(line, " "+flag+format+" ") {
				a.format = format
			}
		}
	}
}

// action adapts a command's body to cobra, under --timeout.
func (a *app) action(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if a.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, a.timeout)
			defer cancel()
		}
		if err := body(ctx, args); err != nil {
			a.finish(ctx, failure(err), nil)
		}
		return nil
	}
}

// must is for cobra's set-up calls, which fail only on a misspelt flag name.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
