package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// formatTerraform is the flat map of strings that Terraform's external data source reads.
const formatTerraform = "terraform"

func (a *app) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print Flux's own manifests",
		Long: `Print the manifests that install Flux and point it at a source. No command
here needs a cluster or makes a commit.`,
		Args: cobra.NoArgs,
		// A script that redirects stdout must not take the help text for manifests.
		RunE: func(*cobra.Command, []string) error {
			return usagef("render needs to know what to print").Fix("add install, sync, bootstrap or secret")
		},
	}
	cmd.AddCommand(a.renderInstallCommand(), a.renderSyncCommand(), a.renderBootstrapCommand(), a.renderSecretCommand())
	return cmd
}

// flatFields returns r in the form of formatTerraform.
func flatFields(r pipeline.Manifests) map[string]string {
	fields := map[string]string{
		"id":      fmt.Sprintf("%x", sha256.Sum256([]byte(r.Path+r.Content))),
		"path":    r.Path,
		"content": r.Content,
	}
	if r.KustomizePath != "" {
		fields["kustomize_path"], fields["kustomize_content"] = r.KustomizePath, r.KustomizeContent
	}
	for name, file := range r.PatchPaths {
		fields["patch_file_paths."+name] = file
	}
	return fields
}

// emit prints r, and nothing else, on stdout. If there is an error, in err or
// among r's findings, the command fails and none of r is printed.
func (a *app) emit(ctx context.Context, r pipeline.Manifests, err error) error {
	if err != nil {
		return err
	}
	rep := report.New()
	rep.Add("", r.Findings...)
	if rep.Failed() {
		a.finish(ctx, rep, nil)
		return nil
	}
	a.progress.stop()
	findings := report.Tidy(rep.Findings)
	a.printFindings(findings)

	switch a.format {
	case formatText:
		_, err = fmt.Fprint(a.Out, a.job.Env.LogSafe(r.Content, ci.DefuseYAML))
	case formatTerraform:
		var line []byte
		if line, err = json.Marshal(flatFields(r)); err == nil {
			_, err = fmt.Fprintln(a.Out, a.job.Env.LogSafe(string(line), ci.DefuseJSON))
		}
	default:
		document := map[string]any{"findings": findings}
		for key, value := range flatFields(r) {
			document[key] = value
		}
		err = a.printDocument(document)
	}
	return stdoutFailure(err)
}
