package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/report"
)

// unknownFlag is the name under which scan files every flag that the command lacks.
const unknownFlag = "?"

// credentialFlags are masked in a CI log, even after a command that does not take them.
var credentialFlags = []string{"creds", "src-creds", "dst-creds"}

// commandLine is all that was typed. Cobra keeps only a flag's last value and stops at the first
// mistake, but a run that fails there must still mask credentials and write the reports it was asked for.
type commandLine struct {
	cmd *cobra.Command
	// values has each value of each flag, by the flag's long name.
	values map[string][]string
	// words are the arguments that are no flags, the command's names included.
	words []string
}

// scan parses args as cmd would, but sets no flag and passes over mistakes.
func scan(cmd *cobra.Command, args []string) commandLine {
	line := commandLine{cmd: cmd, values: map[string][]string{}}
	flags := lenientFlags(cmd)
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		line.values[flag.Name] = append(line.values[flag.Name], value)
		return nil
	})
	if bad, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		return scan(cmd, slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == bad.GetSpecifiedFlag() }))
	}
	line.words = flags.Args()
	return line
}

// lenientFlags returns flags that are spelt as those of cmd. Any other flag is
// taken for a switch, so that the argument after it is still read.
func lenientFlags(cmd *cobra.Command) *pflag.FlagSet {
	own, flags := cmd.Flags(), pflag.NewFlagSet("", pflag.ContinueOnError)
	own.AddFlagSet(cmd.InheritedFlags())
	own.VisitAll(func(flag *pflag.Flag) {
		flags.AddFlag(&pflag.Flag{Name: flag.Name, Shorthand: flag.Shorthand, NoOptDefVal: flag.NoOptDefVal})
	})
	for _, name := range credentialFlags {
		if own.Lookup(name) == nil {
			flags.String(name, "", "")
		}
	}
	for letter := '!'; letter <= '~'; letter++ {
		if own.ShorthandLookup(string(letter)) == nil {
			flags.BoolP(unknownFlag+string(letter), string(letter), false, "")
		}
	}
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if flag := own.Lookup(name); flag != nil {
			name = flag.Name // the name that was typed may be an alias
		} else if !slices.Contains(credentialFlags, name) {
			name = unknownFlag
		}
		return pflag.NormalizedName(name)
	})
	return flags
}

// last returns the value that a flag ends up with, or "".
func (l commandLine) last(name string) string {
	if values := l.values[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// takesOneValue is false for a list, and for a switch such as --dry-run.
func takesOneValue(flag *pflag.Flag) bool {
	_, isList := flag.Value.(pflag.SliceValue)
	return !isList && flag.NoOptDefVal == ""
}

// refuseRepeats returns an error for each of the parsed flags whose earlier values
// would be dropped. It quotes no value, since one may be a password.
func (l commandLine) refuseRepeats(parsed *pflag.FlagSet) error {
	var errs []error
	parsed.Visit(func(flag *pflag.Flag) {
		if n := len(l.values[flag.Name]); n > 1 && takesOneValue(flag) {
			errs = append(errs, report.Usagef("--%s takes one value, but was given %d times", flag.Name, n).Fix("give it once"))
		}
	})
	return errors.Join(errs...)
}

// overriding returns a warning for each input of the Action that a flag of l gives another value.
func (l commandLine) overriding(inputs commandLine) []report.Finding {
	var warnings []report.Finding
	l.cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		name := flag.Name
		if takesOneValue(flag) && l.values[name] != nil && inputs.values[name] != nil && l.last(name) != inputs.last(name) {
			warnings = append(warnings, report.Warningf(report.RuleUsage, report.Place{},
				"--%s in the input args replaces the value of another input", name).Fix("leave out one of the two"))
		}
	})
	return warnings
}
