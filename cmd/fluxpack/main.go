// Command fluxpack builds, checks and publishes OCI artifacts for Flux.
package main

import (
	"os"

	"github.com/fluxpack/fluxpack/internal/cli"
	_ "github.com/fluxpack/fluxpack/internal/cli/gctune"
)

func main() { os.Exit(cli.Main()) }
