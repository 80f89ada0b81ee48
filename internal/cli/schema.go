package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

func (a *app) schemaCommand() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the config, for editors",
		Args:  cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			if write {
				file, err := pipeline.WriteSchema(a.job.ConfigFile)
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
