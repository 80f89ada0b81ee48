package cli

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (a *app) schemaCommand() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the config, for editors",
		Args:  cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			if write {
				file, err := writeSchema(a.configFile)
				if err != nil {
					return err
				}
				return a.result(struct {
					File string `json:"file"`
				}{file}, func(p *printer) { p.linef("Wrote %s", plain(file)) })
			}
			schema, err := config.Schema()
			if err != nil {
				return err
			}
			return a.result(json.RawMessage(schema), func(p *printer) { p.linef("%s", schema[:len(schema)-1]) })
		}),
	}
	cmd.Flags().BoolVar(&write, "write", false, "write it to "+config.SchemaFile+" beside the config")
	return cmd
}

// writeSchema puts the schema where config.SchemaComment says it is, and returns that path.
func writeSchema(configFile string) (string, error) {
	schema, err := config.Schema()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(configFile)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", usagef("%s is not a directory", dir).Fix("check --config")
	}
	file := filepath.Join(dir, filepath.FromSlash(config.SchemaFile))
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return "", report.CannotWrite(file, err, printInstead)
	}
	return file, writeConfig(file, string(schema), true)
}
