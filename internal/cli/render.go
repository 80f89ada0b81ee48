package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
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

// rendered is the result of a render command. Its paths say where the texts
// belong in a repository.
type rendered struct {
	Path, Content                   string
	KustomizePath, KustomizeContent string
	// PatchPaths maps a name to a file that the kustomization lists and the user writes.
	PatchPaths map[string]string
	Warnings   []report.Finding
}

func (r rendered) flat() map[string]string {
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

// emit prints r, and nothing else, on stdout. When r.Warnings holds an error,
// the command fails and none of r is printed.
func (a *app) emit(ctx context.Context, r rendered) error {
	rep := report.New()
	if rep.Add("", r.Warnings...); rep.Failed() {
		a.finish(ctx, rep, nil)
		return nil
	}
	a.progress.stop()
	findings := report.Tidy(rep.Findings)
	a.printFindings(findings)

	var err error
	switch a.format {
	case formatText:
		_, err = fmt.Fprint(a.stdout, logSafe(r.Content, ci.DefuseYAML))
	case formatTerraform:
		var line []byte
		if line, err = json.Marshal(r.flat()); err == nil {
			_, err = fmt.Fprintln(a.stdout, logSafe(string(line), ci.DefuseJSON))
		}
	default:
		document := map[string]any{"findings": findings}
		for key, value := range r.flat() {
			document[key] = value
		}
		err = a.printDocument(document)
	}
	return stdoutFailure(err)
}
