package ci

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
)

// NoCommand is the value of the input command with which the Action only puts fluxpack on PATH.
const NoCommand = "none"

// Command is one that the Action can run. Its flags decide which inputs it takes.
type Command struct {
	// Name has the words after the program's name, such as "render sync".
	Name string
	// Flags has the long name of each flag, and Lists those of the flags that may be repeated.
	Flags, Lists []string
}

func (c Command) has(flag string) bool { return slices.Contains(c.Flags, flag) }

// Program is what the Action needs to know of the command line that it stands for.
type Program struct {
	Commands []Command
	// ConfigHosts returns the hosts that a config publishes to. The name "" is for the default config.
	ConfigHosts func(configFile string) ([]string, error)
}

// find returns the command that the input names, and the rest of args. Its last words may be the first of args.
func (p Program) find(input string, args []string) (Command, []string, error) {
	words := strings.Fields(cmp.Or(input, "push"))
	commands := append(slices.Clone(p.Commands), Command{Name: NoCommand})
	for taken := range len(args) + 1 {
		name := strings.Join(slices.Concat(words, args[:taken]), " ")
		if i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == name }); i >= 0 {
			return commands[i], args[taken:], nil
		}
	}
	// Further words may hold a password, so they are not quoted.
	if slices.ContainsFunc(commands, func(c Command) bool { return c.Name == words[0] }) {
		return Command{}, nil, report.Usagef("the input command has more than the name %s", words[0]).
			Fix("put flags and arguments in the input args, one per line")
	}
	return Command{}, nil, report.Usagef("the input command cannot be %q", words[0]).
		Fix("use one of %s, or %s", strings.Join(p.names(func(Command) bool { return true }), ", "), NoCommand)
}

// names returns those of the commands that match.
func (p Program) names(match func(Command) bool) []string {
	var names []string
	for _, c := range p.Commands {
		if match(c) {
			names = append(names, c.Name)
		}
	}
	return names
}
