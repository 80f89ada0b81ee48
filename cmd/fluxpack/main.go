// Command fluxpack builds, checks and publishes OCI artifacts for Flux.
package main

import (
	"os"

	"github.com/fluxpack/fluxpack/internal/cli"
)

func main() { os.Exit(cli.Main()) }
