package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

func (a *app) registerLimits(root *cobra.Command) {
	names := limit.Names()
	root.PersistentFlags().StringArrayVar(&a.limitFlags, "limit", nil,
		"set a limit as `NAME=VALUE`, over $"+limit.Variable+": "+strings.Join(names, ", ")+"; repeatable")
	for i := range names {
		names[i] += "="
	}
	must(root.RegisterFlagCompletionFunc("limit", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace)))
}

// readLimits applies the variable, and then the flags.
func (a *app) readLimits() error {
	for _, given := range [][2]string{{limit.Variable, os.Getenv(limit.Variable)}, {"--limit", strings.Join(a.limitFlags, ",")}} {
		if err := a.limits.Set(given[1]); err != nil {
			return usagef("%s: %w", given[0], err).
				Fix("write NAME=VALUE, as in source-size=8GiB; the names are %s", strings.Join(limit.Names(), ", "))
		}
	}
	return nil
}
