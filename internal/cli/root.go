package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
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
	var limits []string
	var checking checkFlags
	root := &cobra.Command{
		Use:   "fluxpack",
		Short: "Build, check and publish OCI artifacts for Flux",
		Long: `fluxpack gathers files from Git, buckets, registries and the working directory,
arranges them as Flux wants them, proves that Flux can apply them, and publishes
them for an OCIRepository.

A flag that takes one value can be given only once.

Exit codes: 0 done; 1 diff or lock --check found a difference; 2 the command,
config or content is wrong, or a guard refused; 3 a remote could not be reached,
or denied or failed a request.`,
		SilenceErrors: true,
		SilenceUsage:  true,
		Version:       version(),
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.configGiven, a.started, a.pullOnly = cmd.Flags().Changed("config"), true, onlyPulls(cmd)
			if err := errors.Join(a.line.refuseRepeats(cmd.Flags()), a.job.Files.Claim()); err != nil {
				return err
			}
			if formats := formatsOf(cmd); !slices.Contains(formats, a.format) {
				return report.Usagef("--output cannot be %q here", a.format).Fix("use one of %s", strings.Join(formats, ", "))
			}
			if a.format == formatTerraform {
				if err := a.applyQuery(cmd); err != nil {
					return err
				}
			}
			var errChecks, errVersion error
			a.checks, errChecks = checking.checks(cmd.Flags())
			a.configVersion, errVersion = checking.version(cmd.Flags())
			return errors.Join(errChecks, errVersion, a.setLimits(limits))
		},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)

	flags, files := root.PersistentFlags(), &a.job.Files
	flags.StringVarP(&a.job.ConfigFile, "config", "c", config.DefaultFile, "config `file`")
	flags.StringVarP(&a.format, "output", "o", formatText, "`format` of the result: text, json or yaml")
	checking.register(root)
	flags.StringVar(&a.cacheDir, "cache-dir", "",
		"`directory` of the cache (default: $FLUXPACK_CACHE_DIR, else fluxpack in the user's cache directory)")
	flags.BoolVar(&a.offline, "offline", false, "make no network request")
	flags.DurationVar(&a.timeout, "timeout", 30*time.Minute, "give up after this long; 0 for never")
	flags.BoolVar(&a.debug, "debug", false, "log each registry request to stderr")
	flags.StringVar(&files.Report, "report", "", "also write the JSON report to this `file`")
	flags.StringVar(&files.Dotenv, "dotenv", "",
		"write FLUXPACK_DIGEST, FLUXPACK_URL, FLUXPACK_CHANGED and FLUXPACK_CONTENT_CHANGED to this `file`, for GitLab")
	flags.StringVar(&files.CodeQuality, "code-quality", "", "write the findings to this `file` as a GitLab Code Quality report")
	names := limit.Names()
	flags.StringArrayVar(&limits, "limit", nil,
		"set a limit as `NAME=VALUE`, over $"+limit.Variable+": "+strings.Join(names, ", ")+"; repeatable")
	for i := range names {
		names[i] += "="
	}
	const noFile = cobra.ShellCompDirectiveNoFileComp
	must(root.RegisterFlagCompletionFunc("limit", cobra.FixedCompletions(names, noFile|cobra.ShellCompDirectiveNoSpace)))
	must(root.MarkPersistentFlagFilename("config", "yaml", "yml"))
	must(root.RegisterFlagCompletionFunc("output", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return formatsOf(cmd), noFile
	}))

	judging := []*cobra.Command{
		a.buildCommand(), a.checkCommand(), a.objectsCommand(), a.diffCommand(), a.pushCommand(), a.promoteCommand(), a.rollbackCommand(),
	}
	checking.registerSeverities(judging...)
	root.AddCommand(a.initCommand(), a.importCommand(), a.schemaCommand(), a.lockCommand(), a.cacheCommand())
	root.AddCommand(judging...)
	root.AddCommand(a.cleanCommand())
	root.AddCommand(a.historyCommand(), a.resumeCommand())
	root.AddCommand(
		a.renderCommand(), a.pullCommand(), a.copyCommand(), a.inspectCommand(), a.listCommand(), a.verifyCommand(),
		a.waitCommand(), a.actionCommand(), a.versionCommand(),
	)
	return root
}

// setLimits applies the variable, and then the flags.
func (a *app) setLimits(flags []string) error {
	for _, given := range [][2]string{{limit.Variable, a.job.Env.Get(limit.Variable)}, {"--limit", strings.Join(flags, ",")}} {
		if err := a.limits.Set(given[1]); err != nil {
			return report.Usagef("%s: %w", given[0], err).
				Fix("write NAME=VALUE, as in source-size=8GiB; the names are %s", strings.Join(limit.Names(), ", "))
		}
	}
	return nil
}

// usageError gives a remedy to what cobra refuses. cmd is the last command that it recognised.
func usageError(cmd *cobra.Command, err error) error {
	help := "see " + cmd.CommandPath() + " --help"
	var typed string
	// cobra has no type for this error, and appends its suggestions as further lines.
	if _, other := fmt.Sscanf(err.Error(), "unknown command %q", &typed); other != nil {
		return report.Usagef("%w", err).Fix("%s", help)
	}
	if !cmd.HasSubCommands() {
		return report.Usagef("%s takes no arguments, but got %q", cmd.CommandPath(), typed).Fix("%s", help)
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
	return report.Usagef("%s has no command %q", cmd.CommandPath(), typed).Fix("%s", help)
}

func formatsOf(cmd *cobra.Command) []string {
	return append([]string{formatText, formatJSON, formatYAML}, strings.Fields(cmd.Annotations[extraFormats])...)
}

// action adapts a command's body to cobra, under --timeout and the limits of one run.
func (a *app) action(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, cancel := a.withTimeout(cmd.Context())
		defer cancel()
		var end context.CancelFunc
		a.limits, ctx, end = a.limits.StartRun(ctx)
		defer end()
		a.running = ctx
		defer func() { a.running = cmd.Context() }()
		err := body(ctx, args)
		if cause := context.Cause(ctx); err == nil && a.exitCode == exitOK && report.IsLimit(cause) {
			err = cause // for a command that has no report
		}
		if err != nil {
			a.finish(ctx, failure(err), nil)
		}
		return nil
	}
}

func (a *app) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if a.timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, a.timeout)
}

// must is for cobra's set-up calls, which fail only on a misspelt flag name.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// Flux runs a binary with the first name as the second.
const (
	pluginBinary  = "flux-pack"
	pluginCommand = "flux pack"
)

// nameAfter makes help, examples and completions speak of the Flux plugin when program is that.
func nameAfter(root *cobra.Command, program string) {
	if strings.TrimSuffix(filepath.Base(program), ".exe") != pluginBinary {
		return
	}
	examples := strings.NewReplacer(" "+root.Name()+" ", " "+pluginCommand+" ")
	root.Use = pluginBinary
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: pluginCommand}
	// Flux's own completion script asks the plugin, which therefore needs none.
	root.CompletionOptions.DisableDefaultCmd = true
	walkCommands(root, func(cmd *cobra.Command) { cmd.Example = examples.Replace(cmd.Example) })
}

// walkCommands visits cmd and every command below it, in the order of the help.
func walkCommands(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		walkCommands(sub, visit)
	}
}
