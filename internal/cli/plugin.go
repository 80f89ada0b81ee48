package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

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
